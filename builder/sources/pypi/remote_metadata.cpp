#include "sources/pypi/remote_metadata.hpp"

#include "archive/zip.hpp"
#include "sources/pypi/file_digest.hpp"
#include "sources/pypi/wheel.hpp"

namespace gpuenv::pypi {
namespace {

constexpr std::uint64_t max_bytes = 64'000'000;
/// Enough for the directory and the .dist-info folder of most wheels, which come last.
constexpr std::uint64_t tail_bytes = 128 << 10;
/// Asked for to learn the size, since many servers misread a range that counts from the end. A small wheel
/// comes whole.
constexpr std::uint64_t head_bytes = 32 << 10;

/// One address may be answered by several caches, of which only some honour ranges.
struct RangeIgnored : std::exception {};

using Wanted = std::function<bool(std::string_view)>;

bool is_metadata(std::string_view path) {
    return is_dist_info_file(path, "METADATA");
}

std::optional<std::string> from_own_file(fetch::Client& client, const fetch::Url& url, const Link& wheel) {
    const auto response = client.open({.url = url.with_suffix(".metadata"), .allow_compression = true});
    if (response->status != 200) {
        return std::nullopt; // mirrors copy the attribute and not the file
    }
    auto text = response->read_all(max_bytes);
    if (wheel.metadata_sha256 && Sha256::of(text) != *wheel.metadata_sha256) {
        throw Error(Code::checksum_mismatch,
                    fmt::format("{}.metadata does not match the SHA-256 that the index gives", wheel.file),
                    "try again, or use another mirror");
    }
    return text;
}

std::optional<std::string> from_stream(Stream& wheel, const Wanted& wanted) {
    std::optional<std::string> text;
    archive::stream_zip(wheel, [&](const std::string& name, Stream& contents) {
        if (!text && wanted(name)) {
            text = contents.read_all(max_bytes);
        }
    });
    return text;
}

std::optional<std::string> from_whole_wheel(const RemoteWheel& wheel, fetch::Response& response,
                                            const Wanted& wanted) {
    response.require_success();
    if (wheel.url.is_file()) {
        return from_stream(response, wanted);
    }
    const TempFolder staging(wheel.copy.parent_path() / "partial", "");
    auto file = File::create(staging.path() / "wheel", 0644);
    for (auto chunk = response.next(); !chunk.empty(); chunk = response.next()) {
        file.write(chunk);
    }
    FileStream saved(staging.path() / "wheel");
    auto text = from_stream(saved, wanted);
    rename_path(staging.path() / "wheel", wheel.copy);
    return text;
}

/// Reads ranges of a wheel, and keeps the last one.
class Ranges {
public:
    explicit Ranges(const RemoteWheel& wheel) : wheel_(wheel), url_(wheel.url), size_(wheel.link.size) {}

    std::uint64_t size() const { return size_; }

    /// `directory` stays empty when the server has no ranges.
    std::optional<std::string> find(const Wanted& wanted,
                                    std::vector<archive::ZipEntry>* directory = nullptr) {
        try {
            if (size_ == 0) {
                load(0, head_bytes);
            }
            if (const auto count = std::min(size_, tail_bytes); bytes_.size() < size_) {
                load(size_ - count, count);
            }
            return archive::read_zip_member(
                size_, [this](std::uint64_t offset, std::uint64_t count) { return read(offset, count); },
                wanted, max_bytes, directory);
        } catch (const RangeIgnored&) {
            if (!response_ || response_->status != 200) {
                response_ = wheel_.client.open({wheel_.url});
            }
            return from_whole_wheel(wheel_, *response_, wanted);
        }
    }

private:
    std::string ask(std::uint64_t offset, std::uint64_t count) {
        try {
            response_ =
                wheel_.client.open({.url = url_, .range = fmt::format("{}-{}", offset, offset + count - 1)});
        } catch (const Error& error) {
            if (error.code() != Code::network) {
                throw;
            }
            throw RangeIgnored(); // some servers fail on a range
        }
        const auto [range, total] = cut(response_->headers["content-range"], "/");
        const auto size = parse_number(total).value_or(0);
        if (response_->status != 206 || size <= offset || (size_ != 0 && size != size_) ||
            range != fmt::format("bytes {}-{}", offset, std::min(offset + count, size) - 1)) {
            throw RangeIgnored();
        }
        size_ = size;
        url_ = response_->url;
        return std::exchange(response_, nullptr)->read_all(count);
    }

    void load(std::uint64_t offset, std::uint64_t count) {
        bytes_ = ask(offset, count);
        offset_ = offset;
    }

    std::string read(std::uint64_t offset, std::uint64_t count) {
        if (count == 0 || offset > size_ || count > size_ - offset) {
            throw archive_error("the zip directory points outside the file");
        }
        return offset >= offset_ && offset + count <= offset_ + bytes_.size()
                   ? bytes_.substr(offset - offset_, count)
                   : ask(offset, count);
    }

    const RemoteWheel& wheel_;
    fetch::Url url_; ///< after redirects
    std::uint64_t size_;
    std::uint64_t offset_ = 0;
    std::string bytes_;
    std::unique_ptr<fetch::Response> response_;
};

} // namespace

std::string fetch_metadata(const RemoteWheel& wheel) {
    auto text = wheel.link.has_metadata ? from_own_file(wheel.client, wheel.url, wheel.link) : std::nullopt;
    if (!text) {
        text = Ranges(wheel).find(is_metadata);
    }
    if (!text) {
        throw archive_error("the wheel has no METADATA file");
    }
    return std::string(cut(*text, "\n\n").first) + "\n";
}

std::pair<std::optional<Sha256>, std::uint64_t> fetch_digest_of_files(const RemoteWheel& wheel) {
    Ranges ranges(wheel);
    std::vector<archive::ZipEntry> directory;
    const auto record =
        ranges.find([](std::string_view path) { return is_dist_info_file(path, "RECORD"); }, &directory);
    std::erase_if(directory, [](const auto& entry) { return entry.is_folder(); });
    const auto members = mapped<archive::Member>(directory, [](const archive::ZipEntry& entry) {
        return archive::Member{
            .path = entry.name, .size = entry.size, .executable = entry.is_executable(), .crc = entry.crc};
    });
    return {record && !members.empty() ? digest_of_files(members, *record) : std::nullopt, ranges.size()};
}

Strings fetch_top_names(const RemoteWheel& wheel) {
    Strings names;
    Ranges(wheel).find([&](std::string_view path) {
        if (const auto top = cut(path, "/").first; !top.ends_with(".dist-info") && !top.ends_with(".data")) {
            add_once(names, std::string(cut(top, ".").first));
        }
        return false;
    });
    return names;
}

} // namespace gpuenv::pypi
