#include "image/blob.hpp"

#include "store/cache.hpp"
#include "support/json.hpp"

#include <sys/stat.h>

namespace gpuenv::image {
namespace {

std::string size_and_time(const fs::path& file) {
    struct stat status{};
    return ::stat(file.c_str(), &status) != 0
               ? "absent"
               : fmt::format("{} {}.{}\n", status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

} // namespace

Json Blob::descriptor() const {
    return {{"mediaType", media_type}, {"digest", oci_digest(digest)}, {"size", size}};
}

Blob Blob::from_descriptor(const Json& json) {
    return {string_at(json, "mediaType"), parse_oci_digest(string_at(json, "digest")), json.at("size")};
}

std::string oci_digest(const Sha256& digest) {
    return "sha256:" + digest.hex();
}

Sha256 parse_oci_digest(std::string_view text) {
    const auto digest = text.starts_with("sha256:") ? Sha256::try_parse(text.substr(7)) : std::nullopt;
    if (!digest) {
        throw syntax_error(fmt::format("`{}` is not a digest", text),
                           "a digest is sha256: and 64 hex digits");
    }
    return *digest;
}

void seal(const fs::path& file) {
    auto opened = File::open(file);
    opened.set_mode(0444);
    opened.set_modified(1); // no write can leave this time behind
    replace_file(file.string() + ".seal", size_and_time(file));
}

bool is_sealed(const fs::path& file) {
    return try_read_file(file.string() + ".seal") == size_and_time(file);
}

std::optional<fs::path> BlobStore::find(const Sha256& digest) const {
    store::mark_used(root_ / digest.hex());
    auto file = root_ / digest.hex() / "blob";
    return is_sealed(file) ? std::optional(std::move(file)) : std::nullopt;
}

Blob BlobStore::add(std::string media_type, Stream& contents, const std::optional<Blob>& expected,
                    std::string_view what) const {
    const auto mismatch = [&](const std::string& received) {
        return Error(Code::checksum_mismatch,
                     fmt::format("{} does not match its digest\nexpected {}\nreceived {}", what,
                                 oci_digest(expected->digest), received),
                     "nothing of it was kept; try again, and if it fails again get the image anew");
    };
    const TempFolder staging(root_ / "partial", "");
    const auto entry = staging.path() / "entry";
    make_folders(entry);
    auto file = File::create(entry / "blob", 0644);
    Hasher hasher;
    std::uint64_t size = 0;
    for (auto chunk = contents.next(); !chunk.empty(); chunk = contents.next()) {
        size += chunk.size();
        if (expected && size > expected->size) {
            throw mismatch(fmt::format("more than its {} bytes", expected->size));
        }
        hasher.update(chunk);
        file.write(chunk);
    }
    const auto digest = hasher.finish();
    if (expected && digest != expected->digest) {
        throw mismatch(oci_digest(digest));
    }
    seal(entry / "blob");
    try {
        if (!find(digest)) {
            swap_into_place(entry, root_ / digest.hex());
        }
    } catch (const Error&) {
        if (!find(digest)) { // else another build was quicker
            throw;
        }
    }
    return {std::move(media_type), digest, size, root_ / digest.hex() / "blob"};
}

Blob BlobStore::add(std::string media_type, std::string_view bytes) const {
    MemoryStream stream(bytes);
    return add(std::move(media_type), stream);
}

} // namespace gpuenv::image
