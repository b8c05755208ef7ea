#include "recipe/places.hpp"

#include "sources/pypi/indexes.hpp"
#include "sources/pypi/name.hpp"

#include <fmt/format.h>

namespace gpuenv::recipe {
namespace {

std::string checked_pattern(const std::string& pattern) {
    if (contains(Variant{}.fill(pattern), "{")) {
        throw syntax_error(
            fmt::format("`{}` has an unknown placeholder", pattern),
            "use {name}, {version}, {python}, {tags}, {series}, {release}, {digits}, {short}, {cu}, {major}, "
            "{label} and {abi}");
    }
    return pattern;
}

} // namespace

std::string Variant::fill(std::string pattern) const {
    const auto cu = fmt::format("{}{}", cuda[0], cuda[1]);
    const std::map<std::string, std::string> values{
        {"{name}", replace_all(name, "-", "_")},
        {"{version}", version},
        {"{python}", fmt::format("{}{}", python[0], python[1])},
        {"{series}", fmt::format("{}.{}", leader[0], leader[1])},
        {"{release}", fmt::format("{}.{}.{}", leader[0], leader[1], leader[2])},
        {"{digits}", fmt::format("{}{}{}", leader[0], leader[1], leader[2])},
        {"{short}", fmt::format("{}{}", leader[0], leader[1])},
        {"{cu}", cu},
        {"{major}", std::to_string(cuda[0])},
        {"{label}", cuda.empty() ? "cpu" : "cu" + cu},
        {"{abi}", cxx11_abi ? "TRUE" : "FALSE"},
        {"{tags}",
         fmt::format("cp{0}{1}-cp{0}{1}{2}", python[0], python[1], python < Dotted{3, 8} ? "m" : "")}};
    for (const auto& [placeholder, value] : values) {
        pattern = replace_all(pattern, placeholder, value);
    }
    return pattern;
}

bool Place::mentions(const std::string& placeholder) const {
    return contains(join(indexes, "") + file + label, placeholder);
}

Place read_place(const Yaml& node, const Strings& known_indexes) {
    node.allow_keys(
        {"names", "versions", "for", "index", "page", "folder", "file", "label", "cudas", "when-needed"});
    Place place{mapped(node.require("names").texts(), pypi::normal_name),
                node["versions"].maybe(pypi::Specifiers::parse).value_or(pypi::Specifiers()),
                pypi::normal_name(node["for"].text_or("")),
                {},
                node["folder"].is_null() ? "" : node.require("file").as(checked_pattern),
                node["label"].maybe(checked_pattern).value_or(""),
                mapped<Dotted>((node["for"].is_null() ? node.require("cudas") : node["cudas"]).items(),
                               [](const Yaml& item) { return item.as(Dotted::parse); }),
                node["when-needed"].flag()};
    for (const auto& [key, kind] : {std::pair<std::string, std::string>("index", ""),
                                    {"page", pypi::flat_index},
                                    {"folder", pypi::unlisted_index}}) {
        for (const auto& item : node[key].items()) {
            const auto pattern = item.as(checked_pattern);
            if (!has(known_indexes, cut(pattern, "/").first)) {
                throw item.error(fmt::format("`{}` does not begin with the name of an index", pattern),
                                 "name its address under `indexes`");
            }
            place.indexes.push_back(kind + pattern);
        }
    }
    if (place.indexes.empty() ||
        (!place.file.empty() && (!node["index"].is_null() || !node["page"].is_null()))) {
        throw node.error("a place has an `index` or a `page`, or else a `folder` and a `file`");
    }
    return place;
}

} // namespace gpuenv::recipe
