#include "sources/pypi/remote_metadata.hpp"

#include "archive/zip.hpp"
#include "sources/pypi/wheel.hpp"

namespace gpuenv::pypi {
namespace {

constexpr std::uint64_t max_bytes = 64'000'000;
/// Enough for the directory and the .dist-info folder of most wheels, which come last.
constexpr std::uint64_t tail_bytes = 128 << 10;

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

std::optional<std::string> from_whole_wheel(fetch::Response& response, const Wanted& wanted) {
    response.require_success();
    std::optional<std::string> text;
    archive::stream_zip(response, [&](const std::string& name, Stream& contents) {
        if (!text && wanted(name)) {
            text = contents.read_all(max_bytes);
        }
    });
    return text;
}

std::optional<std::string> from_wheel(fetch::Client& client, const fetch::Url& url, std::uint64_t known_size,
                                      const Wanted& wanted) {
    const auto first = known_size - std::min(known_size, tail_bytes);
    auto response = client.open(
        {.url = url, .range = known_size != 0 ? fmt::format("{}-", first) : fmt::format("-{}", tail_bytes)});
    if (response->status == 200) {
        return from_whole_wheel(*response, wanted);
    }
    const auto size = parse_number(cut(response->headers["content-range"], "/").second);
    if (response->status != 206 || !size) {
        return from_whole_wheel(*client.open({url}), wanted);
    }

    const auto tail = response->read_all(max_bytes);
    const auto tail_offset = *size - std::min<std::uint64_t>(*size, tail.size());
    const auto final_url = response->url;
    response.reset();
    const auto read = [&](std::uint64_t offset, std::uint64_t count) {
        if (count == 0 || offset > *size || count > *size - offset) {
            throw archive_error("the zip directory points outside the file");
        }
        if (offset >= tail_offset) {
            return tail.substr(offset - tail_offset, count);
        }
        const auto part =
            client.open({.url = final_url, .range = fmt::format("{}-{}", offset, offset + count - 1)});
        part->require_success();
        if (part->status != 206) {
            throw RangeIgnored();
        }
        return part->read_all(count);
    };
    try {
        return archive::read_zip_member(*size, read, wanted, max_bytes);
    } catch (const RangeIgnored&) {
        return from_whole_wheel(*client.open({url}), wanted);
    }
}

} // namespace

std::string fetch_metadata(fetch::Client& client, const fetch::Url& url, const Link& wheel) {
    auto text = wheel.has_metadata ? from_own_file(client, url, wheel) : std::nullopt;
    if (!text) {
        text = from_wheel(client, url, wheel.size, is_metadata);
    }
    if (!text) {
        throw archive_error("the wheel has no METADATA file");
    }
    return std::string(cut(*text, "\n\n").first) + "\n";
}

Strings fetch_top_names(fetch::Client& client, const fetch::Url& url, const Link& wheel) {
    Strings names;
    from_wheel(client, url, wheel.size, [&](std::string_view path) {
        if (const auto top = cut(path, "/").first; !top.ends_with(".dist-info") && !top.ends_with(".data")) {
            add_once(names, std::string(cut(top, ".").first));
        }
        return false;
    });
    return names;
}

} // namespace gpuenv::pypi
