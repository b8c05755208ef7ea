#include "common/relative_path.hpp"

#include "common/error.hpp"
#include "common/text.hpp"

namespace gpuenv {

std::optional<RelativePath> RelativePath::try_parse(std::string_view text) {
    const bool control =
        std::ranges::any_of(text, [](char c) { return static_cast<unsigned char>(c) < 0x20; });
    if (control || text.starts_with('/') || (contains(text, "..") && has(split(text, '/'), ".."))) {
        return std::nullopt;
    }
    auto normal = normal_path(text);
    if (normal.empty()) {
        return std::nullopt;
    }
    return RelativePath(std::move(normal));
}

RelativePath RelativePath::parse(std::string_view text) {
    if (auto path = try_parse(text)) {
        return *path;
    }
    throw archive_error(
        fmt::format("the path {} does not name a file inside its folder", double_quote(text)));
}

std::string_view base_name(std::string_view path) {
    return path.substr(path.rfind('/') + 1);
}

std::string_view dir_name(std::string_view path) {
    const auto slash = path.rfind('/');
    return slash == std::string_view::npos ? "" : path.substr(0, std::max<std::size_t>(slash, 1));
}

std::string join_path(std::string_view folder, std::string_view name) {
    std::string path(folder);
    if (!path.empty() && !name.empty() && !path.ends_with('/')) {
        path += '/';
    }
    return path.append(name);
}

std::string normal_path(std::string_view path) {
    const bool absolute = path.starts_with('/');
    std::string result = absolute ? "/" : "";
    while (!path.empty()) {
        const auto [part, rest] = cut(path, "/");
        path = rest;
        if (part == ".." && (absolute || (!result.empty() && base_name(result) != ".."))) {
            result.resize(dir_name(result).size());
        } else if (!part.empty() && part != ".") {
            result.append(result.empty() || result == "/" ? "" : "/").append(part);
        }
    }
    return result;
}

bool escapes(std::string_view path) {
    return path == ".." || path.starts_with("../") || path.starts_with('/');
}

std::string path_from(std::string_view folder, std::string_view target) {
    const auto from = folder.empty() ? Strings{} : split(folder, '/');
    const auto to = target.empty() ? Strings{} : split(target, '/');
    const auto [up, down] = std::ranges::mismatch(from, to);
    Strings parts(from.end() - up, "..");
    parts.insert(parts.end(), down, to.end());
    return join(parts, "/");
}

} // namespace gpuenv
