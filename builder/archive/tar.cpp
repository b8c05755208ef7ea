#include "archive/tar.hpp"

#include "archive/decoders.hpp"

#include <archive.h>
#include <archive_entry.h>

#include <memory>

namespace gpuenv::archive {
namespace {

/// Decodes the two slow formats, which libarchive would do on one thread, and passes on the rest.
class Predecoded final : public Stream {
public:
    explicit Predecoded(Stream& input) : input_(input) {
        const auto head = input_.peek(10);
        if (head.starts_with("BZh") && head.size() >= 10 && head.substr(4, 6) == "1AY&SY") {
            decoder_ = decode_bzip2(input_);
        } else if (head.starts_with("\xFD"
                                    "7zXZ")) {
            decoder_ = decode_xz(input_);
        }
    }

    std::string_view next() override {
        return decoder_ ? decoder_->next() : input_.take(input_.peek().size());
    }

private:
    StreamReader input_;
    std::unique_ptr<Stream> decoder_;
};

/// libarchive reading from a Stream. As a Stream itself, it gives the current entry's contents.
class Reader final : public Stream {
public:
    Reader(Stream& input, int (*enable_format)(::archive*)) : input_(input) {
        for (const auto enable :
             {archive_read_support_filter_zstd, archive_read_support_filter_gzip, enable_format}) {
            enable(handle_.get());
        }
        check(archive_read_open(handle_.get(), this, nullptr, &Reader::feed, nullptr));
    }

    archive_entry* next_entry() {
        archive_entry* entry = nullptr;
        return check(archive_read_next_header(handle_.get(), &entry)) == ARCHIVE_EOF ? nullptr : entry;
    }

    std::string_view next() override {
        const auto size = archive_read_data(handle_.get(), buffer_.data(), buffer_.size());
        check(size < 0 ? ARCHIVE_FATAL : ARCHIVE_OK);
        return {buffer_.data(), static_cast<std::size_t>(size)};
    }

private:
    /// An exception must not cross libarchive's C frames, so it waits here for check().
    static la_ssize_t feed(::archive* /*handle*/, void* self, const void** data) {
        auto& reader = *static_cast<Reader*>(self);
        try {
            const auto chunk = reader.input_.next();
            *data = chunk.data();
            return static_cast<la_ssize_t>(chunk.size());
        } catch (...) {
            reader.input_failure_ = std::current_exception();
            return ARCHIVE_FATAL;
        }
    }

    /// A warning only says that a name is not in the C locale; its bytes are kept.
    int check(int status) const {
        if (input_failure_) {
            std::rethrow_exception(input_failure_);
        }
        if (status < ARCHIVE_WARN || status == ARCHIVE_RETRY) {
            const char* reason = archive_error_string(handle_.get());
            throw archive_error(reason != nullptr ? reason : "the archive is damaged");
        }
        return status;
    }

    Predecoded input_;
    std::exception_ptr input_failure_;
    std::string buffer_ = std::string(1 << 18, '\0');
    std::unique_ptr<::archive, decltype(&archive_read_free)> handle_{archive_read_new(), archive_read_free};
};

RelativePath path_of(const char* name) {
    return RelativePath::parse(name != nullptr ? name : "");
}

} // namespace

void unpack_tar(Stream& archive, TreeWriter& tree, const std::function<bool(const std::string&)>& keep) {
    Reader reader(archive, archive_read_support_format_tar);
    while (auto* entry = reader.next_entry()) {
        const auto type = archive_entry_filetype(entry);
        const char* name = archive_entry_pathname(entry);
        if (type == AE_IFDIR || (keep && !keep(path_of(name).str()))) {
            tree.skip(archive_entry_size(entry));
            continue;
        }
        const auto path = path_of(name);
        if (const char* original = archive_entry_hardlink(entry)) {
            tree.add_hard_link(path, path_of(original));
        } else if (const char* target = archive_entry_symlink(entry)) {
            tree.add_symlink(path, target);
        }
        // The time is kept because the bytecode in conda packages is valid only beside it.
        else if (type == AE_IFREG) {
            tree.add_file(path, reader, (archive_entry_perm(entry) & 0111) != 0, archive_entry_mtime(entry));
        } else {
            throw archive_error(fmt::format("{} is a device or a pipe", path.str()));
        }
    }
}

void walk_tar(Stream& archive, const std::function<void(const TarMember&, Stream&)>& visit) {
    const auto text = [](const char* name) { return std::string(name != nullptr ? name : ""); };
    Reader reader(archive, archive_read_support_format_tar);
    while (auto* entry = reader.next_entry()) {
        const auto original = text(archive_entry_hardlink(entry));
        visit({text(archive_entry_pathname(entry)),
               original.empty() ? text(archive_entry_symlink(entry)) : "/" + original,
               archive_entry_filetype(entry) == AE_IFDIR, archive_entry_perm(entry),
               static_cast<unsigned>(archive_entry_uid(entry)),
               static_cast<unsigned>(archive_entry_gid(entry))},
              reader);
    }
}

void decompress(Stream& compressed, const std::function<void(Stream&)>& read) {
    Reader reader(compressed, archive_read_support_format_raw);
    reader.next_entry();
    read(reader);
}

} // namespace gpuenv::archive
