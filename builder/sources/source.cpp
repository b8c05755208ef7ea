#include "sources/source.hpp"

namespace gpuenv::sources {
bool is_python_path(std::string_view text) {
    return !text.empty() && std::ranges::all_of(text, [](char c) {
        return is_alnum(c) || c == '_' || c == '.' || static_cast<unsigned char>(c) > 0x7f;
    });
}

Ecosystem Artifact::ecosystem() const {
    return from<OnDisk>()        ? from<OnDisk>()->ecosystem
           : from<FromChannel>() ? Ecosystem::conda
           : from<FromNvidia>()  ? Ecosystem::redist
                                 : Ecosystem::pypi;
}

std::string Artifact::reference() const {
    return from<FromAddress>()  ? from<FromAddress>()->url
           : from<FromGit>()    ? from<FromGit>()->url
           : from<FromFolder>() ? from<FromFolder>()->url
                                : "";
}

EntryPoint parse_entry_point(std::string_view name, std::string_view target) {
    const auto [module, attribute] = cut(cut(target, "[").first, ":");
    EntryPoint point{RelativePath::parse(trim(name)).str(), std::string(trim(module)),
                     std::string(trim(attribute))};
    if (!is_python_path(point.module) || !is_python_path(point.attribute)) {
        throw archive_error(
            fmt::format("the entry point {} is not of the form module:function", double_quote(target)));
    }
    return point;
}

} // namespace gpuenv::sources
