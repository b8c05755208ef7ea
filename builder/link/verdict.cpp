#include "link/verdict.hpp"

namespace gpuenv::link {

void Verdict::report(const Package& package, Finding finding, const Package* partner) {
    const auto headline = [](const Finding& each) { return cut(each.message, "\n").first; };
    const auto same = std::ranges::find(findings, headline(finding), headline);
    if (same != findings.end() && same->severity <= finding.severity) {
        return;
    }
    if (same != findings.end()) {
        findings.erase(same);
    }
    if (finding.severity == Severity::error) {
        lessons.clashes.push_back({package.title(),
                                   partner != nullptr ? std::optional(partner->pin.artifact) : std::nullopt,
                                   finding});
    }
    findings.push_back(std::move(finding));
}

void Verdict::require(const Package& package, const resolve::Need& need, const Node* user) {
    add_once(lessons.needs[package.title()], need);
    add_once(findings,
             {Severity::error, "missing-library",
              fmt::format("{} needs {}, which no package provides", package.title(),
                          need.soname.empty() ? need.library : need.soname),
              user != nullptr ? user->path : "", "run `gpuenv lock RECIPE --upgrade` to add its provider"});
}

} // namespace gpuenv::link
