#include "recipe/mac.hpp"

namespace gpuenv::recipe {
namespace {

bool is_for_cuda(const fetch::Url& index) {
    const auto address = index.shown();
    return std::ranges::any_of(words(address, "/+."),
                               [](const auto& part) { return cuda_of_label(part).has_value(); });
}

} // namespace

bool fit_to_platform(const Knowledge& knowledge, pypi::Requirement& requirement) {
    if (const auto other = knowledge.instead.find(requirement.name); other != knowledge.instead.end()) {
        requirement.name = other->second;
    }
    if (const auto pinned =
            about(knowledge.platform).is_macos() ? requirement.specifiers.exact() : std::nullopt;
        pinned && (cuda_of_label(pinned->local()) || pinned->local() == "cpu")) {
        requirement.specifiers = pypi::Specifiers::parse("==" + pinned->without_local().str());
    }
    return !knowledge.is_absent(requirement.name);
}

std::vector<Finding> fit_to_mac(const Knowledge& knowledge, Spec& spec) {
    auto& target = spec.target;
    if (about(target.platform).cpu == "aarch64") {
        target.macos = std::max(target.macos, Dotted{11}); // the first for these processors
    }
    target.gpus = {};
    target.driver = {};
    spec.cuda = {};
    std::erase_if(spec.indexes, [](const auto& index) { return is_for_cuda(index.url); });
    std::erase_if(spec.extra_indexes, is_for_cuda);
    std::erase_if(spec.find_links,
                  [](const auto& links) { return !links.url.is_file() && is_for_cuda(links.url); });
    if (spec.default_index && is_for_cuda(*spec.default_index)) {
        spec.default_index.reset();
    }

    Strings left_out;
    const auto markers = pypi::environment_for(spec.python.value.str(), target.platform);
    std::erase_if(spec.packages, [&](auto& package) {
        const bool is_absent = !fit_to_platform(knowledge, package.value);
        if (is_absent && package.value.marker.holds(markers)) {
            add_once(left_out, package.value.name);
        }
        return is_absent;
    });
    std::erase_if(spec.system, [&](const auto& match) {
        const bool is_absent = knowledge.is_absent(match.value.name());
        if (is_absent) {
            add_once(left_out, match.value.name());
        }
        return is_absent;
    });
    for (auto& requirement : spec.overrides) {
        fit_to_platform(knowledge, requirement);
    }
    for (auto& constraint : spec.constraints) {
        fit_to_platform(knowledge, constraint.value);
    }
    if (left_out.empty()) {
        return {};
    }
    return {Finding::warning(
        Code::left_out, fmt::format("a Mac has no CUDA, so its lock leaves out {}", prose_list(left_out)),
        "add `; sys_platform != \"darwin\"` to such a line, and import it only where it is there")};
}

} // namespace gpuenv::recipe
