#include "lock/edge.hpp"

#include <fmt/format.h>

namespace gpuenv::lock {
namespace {

const Strings verbs{"asks for ",           "needs ", "imports ", "opens ", "needs ", "runs ", "provides ",
                    "has its headers in ", ""};

} // namespace

std::optional<pypi::Requirement> Edge::requirement() const {
    try {
        return has(std::array{Relation::asks, Relation::needs, Relation::imports}, relation)
                   ? std::optional(pypi::Requirement::parse_published(what))
                   : std::nullopt;
    } catch (const Error&) {
        return std::nullopt;
    }
}

std::string Edge::predicate() const {
    return verbs.at(static_cast<std::size_t>(relation)) + (soname.empty() ? "" : soname + ", from ") + what +
           (stand_in.empty() ? "" : fmt::format(", which {} stands in for", stand_in));
}

std::string Edge::sentence() const {
    return fmt::format("{}{} {}", from ? from->name : "recipe", extra.empty() ? "" : "[" + extra + "]",
                       predicate());
}

Edge edge_from_sentence(std::string_view sentence) {
    const auto [subject, predicate] = cut(sentence, " ");
    const auto verb =
        std::ranges::find_if(verbs, [text = predicate](const auto& each) { return text.starts_with(each); });
    const auto [object, stand_in] = cut(predicate.substr(verb->size()), ", which ");
    Edge edge{static_cast<Relation>(verb - verbs.begin()),
              std::string(object),
              {},
              std::string(cut(stand_in, " ").first)};
    if (const auto [soname, package] = cut(object, ", from "); !package.empty()) {
        edge = {Relation::links, std::string(package), std::string(soname)};
    }
    if (edge.predicate() != predicate) {
        edge = {Relation::other, std::string(predicate)};
    }
    // Only the recipe asks, so a package that is named `recipe` is not taken for it.
    if (const auto [name, extra] = cut(subject, "[");
        edge.relation != Relation::asks || subject != "recipe") {
        edge.from = {std::string(name), Ecosystem::pypi};
        edge.extra = cut(extra, "]").first;
    }
    return edge;
}

} // namespace gpuenv::lock
