#include "binary/run_path.hpp"

#include "common/relative_path.hpp"

namespace gpuenv::binary {

std::string RunPath::str() const {
    return entries.empty() ? "none" : (tag == Tag::rpath ? "RPATH=" : "RUNPATH=") + join(entries, ":");
}

RunPath RunPath::parse(std::string_view text) {
    const auto [tag, entries] = cut(text, "=");
    return tag == "none" ? RunPath{}
                         : RunPath{tag == "RPATH" ? Tag::rpath : Tag::runpath, split(entries, ':')};
}

RunPath RunPath::confined(std::string_view folder) const {
    RunPath result{tag};
    for (const auto& entry : entries) {
        if (const auto target = expand_entry(entry, folder); target && !escapes(*target)) {
            add_once(result.entries, entry);
        }
    }
    return result.entries.empty() ? RunPath{} : result;
}

std::optional<std::string> expand_entry(std::string_view entry, std::string_view origin) {
    const auto [first, rest] = cut(entry, "/");
    if (contains(rest, "$")) {
        return std::nullopt;
    }
    if (first == "$ORIGIN" || first == "${ORIGIN}") {
        return normal_path(
            join_path(origin, rest.substr(std::min(rest.size(), rest.find_first_not_of('/')))));
    }
    return entry.starts_with('/') ? std::optional(normal_path(entry)) : std::nullopt;
}

std::string origin_entry(std::string_view origin, std::string_view folder) {
    return join_path("$ORIGIN", path_from(origin, folder));
}

} // namespace gpuenv::binary
