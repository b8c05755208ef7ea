#include "link/verdict.hpp"

namespace gpuenv::link {

std::vector<unsigned> Support::fitting(std::initializer_list<binary::Fit> fits) const {
    std::vector<unsigned> found;
    for (const auto& [arch, fit] : gpus) {
        if (has(fits, fit)) {
            found.push_back(arch);
        }
    }
    return found;
}

std::vector<Finding> Verdict::findings(Severity least) const {
    std::vector<Finding> all;
    for (const auto& charge : charges) {
        if (charge.finding.severity <= least) {
            add_once(all, charge.finding);
        }
    }
    std::ranges::stable_sort(all, {}, &Finding::severity);
    return all;
}

void Verdict::report(const Package& package, Finding finding, const Package* partner) {
    const auto same = std::ranges::find(charges, finding.headline(),
                                        [](const Charge& each) { return each.finding.headline(); });
    if (same != charges.end() && same->finding.severity <= finding.severity) {
        return;
    }
    if (same != charges.end()) {
        charges.erase(same);
    }
    if (finding.severity == Severity::error) {
        lessons.clashes.push_back({package.pin.artifact,
                                   partner != nullptr ? std::optional(partner->pin.artifact) : std::nullopt,
                                   finding});
    }
    charges.push_back({std::move(finding), &package, partner});
}

void Verdict::require(const Package& package, const lock::Need& need, const Node* user, Severity severity) {
    add_once(lessons.needs[lock::release_of(package.pin.artifact)], need);
    charges.push_back({{severity, Code::missing_library,
                        fmt::format("{} needs {}, which no package provides", package.title(),
                                    need.soname.empty() ? need.library : need.soname),
                        user != nullptr ? user->path : "", "run `gpuenv lock RECIPE` to add its provider"},
                       &package});
}

} // namespace gpuenv::link
