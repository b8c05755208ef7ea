// Each address has a folder holding `head`, a few `name: value` lines, and the body in a file named
// by its digest. Replacing `head` is the one atomic step, so builds can share the cache unlocked.
#include "fetch/documents.hpp"

#include "support/dotted.hpp"
#include "support/ini.hpp"
#include "support/timestamp.hpp"

namespace gpuenv::fetch {
namespace {

using Head = std::map<std::string, std::string>;

Head read_head(const fs::path& folder) {
    auto head = parse_ini(try_read_file(folder / "head").value_or(""), ":")[""];
    const bool whole = head.contains("url") && (head["body"].empty() || path_exists(folder / head["body"]));
    return whole ? head : Head{};
}

void write_head(const fs::path& folder, const Head& head) {
    std::string text;
    for (const auto& [name, value] : head) {
        text += fmt::format("{}: {}\n", name, value);
    }
    replace_file(folder / "head", text);
}

/// What is left of the lifetime, part of which may have passed in a cache on the way.
Timestamp freshness(Response& response) {
    const auto directives = lower(response.headers["cache-control"]);
    if (contains(directives, "no-cache") || contains(directives, "no-store")) {
        return 0;
    }
    const auto lifetime = Dotted::leading(cut(directives, "max-age=").second)[0];
    return lifetime - std::min(lifetime, Dotted::leading(response.headers["age"])[0]);
}

std::string save_body(Response& response, const fs::path& folder, std::uint64_t max_bytes) {
    const TempFolder staging(folder, "part-");
    auto file = File::create(staging.path() / "body", 0644);
    Hasher hasher;
    std::uint64_t size = 0;
    for (auto chunk = response.next(); !chunk.empty(); chunk = response.next()) {
        size += chunk.size();
        if (size > max_bytes) {
            throw Error(Code::too_large,
                        fmt::format("{} is larger than the limit of {}", response.url.shown(),
                                    format_bytes(max_bytes)),
                        "check that the address is that of a package index");
        }
        hasher.update(chunk);
        file.write(chunk);
    }
    auto digest = hasher.finish().hex();
    rename_path(staging.path() / "body", folder / digest);
    return digest;
}

/// Drops older bodies and what was derived from them. Another build may be about to open the
/// previous one, so that is kept until the next change.
void remove_outdated(const fs::path& folder, const std::string& current, const std::string& previous) {
    std::error_code ignored;
    for (const auto& entry : fs::directory_iterator(folder, ignored)) {
        const auto digest = entry.path().filename().string().substr(0, 64);
        if (Sha256::try_parse(digest) && digest != current && digest != previous) {
            fs::remove_all(entry.path(), ignored);
        }
    }
}

} // namespace

std::optional<Document> Documents::get(const Url& wanted, const std::string& accept, bool forbidden_is_absent,
                                       std::uint64_t max_bytes) {
    const auto url = client_.mirrors().apply(wanted);
    const auto folder = folder_ / "documents" / Sha256::of(url.str()).hex().substr(0, 32);
    auto head = read_head(folder);
    const bool fresh = !revalidate_ && head.contains("expires") &&
                       std::cmp_less(now(), parse_number(head["expires"]).value_or(0));
    if (head.empty() || url.is_file() || !(fresh || client_.offline())) {
        Request request{.url = url, .headers = {"Accept: " + accept}, .allow_compression = true};
        if (!head["etag"].empty()) {
            request.headers.push_back("If-None-Match: " + head["etag"]);
        }
        const auto response = client_.open(request);
        if (response->not_found() ||
            (response->status == 403 && forbidden_is_absent && url.credentials().empty())) {
            head = {};
        } else if (response->status != 304) {
            response->require_success();
            const auto previous = head["body"];
            head = {{"body", save_body(*response, folder, max_bytes)}, {"etag", response->headers["etag"]}};
            if (head["body"] != previous) {
                remove_outdated(folder, head["body"], previous);
            }
        }
        head["url"] = response->url.str();
        head["expires"] = std::to_string(now() + freshness(*response));
        write_head(folder, head);
    }
    if (head["body"].empty()) {
        return std::nullopt;
    }
    return Document{folder / head["body"], url.resolve(head["url"]), head["body"]};
}

std::string Documents::remember(const std::string& key, bool may_change,
                                const std::function<std::string()>& compute) {
    const auto file = folder_ / "metadata" / key;
    if (auto known = try_read_file(file); known && !known->empty() && (!may_change || client_.offline())) {
        return *known;
    }
    auto value = compute();
    replace_file(file, value);
    return value;
}

} // namespace gpuenv::fetch
