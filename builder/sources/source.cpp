#include "sources/source.hpp"

#include "support/error.hpp"

namespace gpuenv::sources {
namespace {

bool is_python_path(std::string_view text) {
    return !text.empty() && std::ranges::all_of(text, [](char c) {
        return is_alnum(c) || c == '_' || c == '.' || static_cast<unsigned char>(c) > 0x7f;
    });
}

} // namespace

std::string_view to_string(Ecosystem ecosystem) {
    return ecosystem == Ecosystem::conda ? "conda" : ecosystem == Ecosystem::pypi ? "pypi" : "redist";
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

std::string site_packages(const std::string& python) {
    return fmt::format("lib/python{}/site-packages", python);
}

} // namespace gpuenv::sources
