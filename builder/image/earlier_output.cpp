#include "image/earlier_output.hpp"

#include "image/entry.hpp"
#include "image/windows_pack.hpp"
#include "support/json.hpp"

#include <archive.h>
#include <archive_entry.h>

namespace gpuenv::image {
namespace {

/// Unlike a stream, it seeks past the members that are not read.
class TarFile {
public:
    explicit TarFile(const fs::path& file) {
        for (const auto enable : {archive_read_support_filter_gzip, archive_read_support_filter_zstd,
                                  archive_read_support_format_tar}) {
            enable(handle_.get());
        }
        open_ = archive_read_open_filename(handle_.get(), file.c_str(), 1 << 16) == ARCHIVE_OK;
    }

    /// Empty at the end, and for a member with an owner's name, which tar writes and gpuenv does not.
    std::string next() {
        archive_entry* entry = nullptr;
        if (!open_ || archive_read_next_header(handle_.get(), &entry) != ARCHIVE_OK) {
            return {};
        }
        const char* owner = archive_entry_uname(entry);
        const char* path = archive_entry_pathname(entry);
        return (owner != nullptr && *owner != '\0') || path == nullptr ? "" : path;
    }

    std::string start_of_member() {
        std::string bytes(1 << 18, '\0');
        bytes.resize(std::max<la_ssize_t>(archive_read_data(handle_.get(), bytes.data(), bytes.size()), 0));
        return bytes;
    }

private:
    std::unique_ptr<::archive, int (*)(::archive*)> handle_{archive_read_new(), archive_read_free};
    bool open_ = false;
};

bool is_own_image(const fs::path& file) {
    TarFile tar(file);
    std::size_t manifests = 0;
    auto path = tar.next();
    for (; path.starts_with("blobs/"); path = tar.next()) {
        manifests += is_own_manifest(tar.start_of_member()) ? 1 : 0;
    }
    return manifests > 0 && path == "index.json" && tar.next() == "manifest.json" &&
           tar.next() == "oci-layout" && tar.next().empty();
}

bool is_own_layer(const fs::path& file) {
    TarFile tar(file);
    const auto root = fmt::format("{}/", environment_folder);
    auto path = tar.next();
    while (!path.empty() && (root.starts_with(path) || path.starts_with(root + "."))) {
        if (path == root + ".gpuenv/sbom.cdx.json") {
            return true;
        }
        path = tar.next();
    }
    return false;
}

bool is_own_pack(const fs::path& file) {
    constexpr std::size_t name_in_zip = 30;
    const auto start = File::open(file).read_at(0, 64);
    return start.starts_with("#!/bin/sh\n# A gpuenv pack") ||
           (start.starts_with("PK\3\4") && start.find(windows_pack_mark) == name_in_zip);
}

bool is_own(const fs::path& file, OutputKind kind) {
    return kind == OutputKind::pack    ? is_own_pack(file)
           : kind == OutputKind::layer ? is_own_layer(file)
                                       : is_own_image(file);
}

} // namespace

std::string index_of_own_archive(const fs::path& file) {
    if (!fs::is_regular_file(file) || !is_own_image(file)) {
        return {};
    }
    TarFile tar(file);
    while (tar.next().starts_with("blobs/")) {
    }
    return tar.start_of_member();
}

bool is_own_manifest(std::string_view text) {
    const auto json = Json::parse(text, nullptr, false);
    return (json.contains("layers") || json.contains("manifests")) && json.contains("annotations") &&
           json.at("annotations").contains("gpuenv.version");
}

void claim_file(const fs::path& file, OutputKind kind, bool force) {
    if (!path_exists(file)) {
        return;
    }
    if (!fs::is_regular_file(file)) {
        throw Error(Code::bad_output, fmt::format("{} is in the way, and is not a file", file.string()),
                    "name a file");
    }
    if (!force && !fs::is_empty(file) && !is_own(file, kind)) {
        throw Error(Code::bad_output,
                    fmt::format("{} is in the way, and is not {} that gpuenv wrote", file.string(),
                                kind == OutputKind::pack    ? "a pack"
                                : kind == OutputKind::layer ? "a layer"
                                                            : "an image"),
                    "name another file, or replace that one with --force");
    }
}

} // namespace gpuenv::image
