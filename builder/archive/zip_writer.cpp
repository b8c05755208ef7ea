#include "archive/zip_writer.hpp"

#include "support/stream.hpp"

#include <archive.h>
#include <archive_entry.h>

#include <clocale>
#include <memory>

namespace gpuenv::archive {
namespace {

/// libarchive marks names as UTF-8 only under such a locale, and Windows reads any others in an old code
/// page.
class InUtf8 {
public:
    InUtf8() : own_(::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr)), before_(::uselocale(own_)) {}
    InUtf8(const InUtf8&) = delete;
    InUtf8& operator=(const InUtf8&) = delete;
    ~InUtf8() {
        ::uselocale(before_);
        if (own_ != nullptr) {
            ::freelocale(own_);
        }
    }

private:
    locale_t own_;
    locale_t before_;
};

} // namespace

void write_zip(const std::vector<ZipMember>& members, const std::function<void(std::string_view)>& output) {
    const InUtf8 names;
    std::string pending; // so that nothing is thrown through libarchive
    const std::unique_ptr<::archive, int (*)(::archive*)> zip(archive_write_new(), archive_write_free);
    const auto pass_on = [&](la_ssize_t status) {
        if (status < ARCHIVE_WARN) {
            throw Error(Code::internal,
                        fmt::format("cannot write a zip file: {}", archive_error_string(zip.get())));
        }
        output(std::exchange(pending, {}));
    };
    pass_on(archive_write_set_format_zip(zip.get()));
    pass_on(archive_write_set_options(zip.get(), "compression-level=2"));
    pass_on(archive_write_set_bytes_in_last_block(zip.get(), 1));
    pass_on(archive_write_open(
        zip.get(), &pending, nullptr,
        [](::archive* /*zip*/, void* text, const void* bytes, std::size_t size) {
            static_cast<std::string*>(text)->append(static_cast<const char*>(bytes), size);
            return static_cast<la_ssize_t>(size);
        },
        nullptr));
    for (const auto& [path, bytes, source] : members) {
        const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(),
                                                                             archive_entry_free);
        archive_entry_set_pathname(entry.get(), path.c_str());
        archive_entry_set_mode(entry.get(), AE_IFREG | 0755U); // WSL runs only what is marked so
        archive_entry_set_size(
            entry.get(), static_cast<la_int64_t>(source.empty() ? bytes.size() : fs::file_size(source)));
        pass_on(archive_write_header(zip.get(), entry.get()));
        if (source.empty()) {
            pass_on(archive_write_data(zip.get(), bytes.data(), bytes.size()));
            continue;
        }
        FileStream stream(source);
        for (auto chunk = stream.next(); !chunk.empty(); chunk = stream.next()) {
            pass_on(archive_write_data(zip.get(), chunk.data(), chunk.size()));
        }
    }
    pass_on(archive_write_close(zip.get()));
}

std::string zip_of(const std::vector<ZipMember>& members) {
    std::string zip;
    write_zip(members, [&](std::string_view bytes) { zip += bytes; });
    return zip;
}

} // namespace gpuenv::archive
