#include "sources/pypi/file_digest.hpp"

#include "sources/pypi/metadata.hpp"
#include "sources/pypi/wheel.hpp"

#include <fmt/format.h>

#include <unordered_map>

namespace gpuenv::pypi {

bool is_installers_file(std::string_view path) {
    static const Strings names{"RECORD", "INSTALLER", "REQUESTED", "direct_url.json", "uv_cache.json"};
    return std::ranges::any_of(names, [&](const auto& name) { return is_dist_info_file(path, name); });
}

std::optional<Sha256> digest_of_files(std::vector<archive::Member> members, std::string_view record) {
    const auto rows = parse_record(record);
    const std::unordered_map<std::string_view, std::string_view> stated(rows.begin(), rows.end());
    std::ranges::sort(members, {}, &archive::Member::path);
    Hasher hasher;
    for (const auto& member : members) {
        if (is_installers_file(member.path)) {
            continue;
        }
        const auto row = stated.find(member.path);
        if (row == stated.end() || !row->second.starts_with("sha256=")) {
            return std::nullopt;
        }
        hasher.update(fmt::format("{} {} {} {} {}\n", cut(row->second, ",").first, member.crc, member.size,
                                  member.executable ? 'x' : '-', member.path));
    }
    return hasher.finish();
}

} // namespace gpuenv::pypi
