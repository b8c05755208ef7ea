#include "driver/outdated.hpp"

#include "resolve/python_releases.hpp"

namespace gpuenv::driver {
namespace {

/// The requirements and repairs of a lock that rule a version out.
Strings objections(const lock::Lock& lock, const lock::Pin& pin, const pypi::Version& version) {
    Strings found;
    for (const auto& edge : pin.because) {
        if (const auto wanted = edge.requirement(); wanted && !wanted->specifiers.contains(version)) {
            add_once(found, edge.sentence());
        }
    }
    for (const auto& repair : lock.repairs) {
        const auto* hold = std::get_if<lock::Hold>(&repair.change);
        if (hold != nullptr && hold->bound.name == pin.artifact.name &&
            !hold->bound.specifiers.contains(version)) {
            found.push_back(fmt::format("a repair: {}", repair.finding(Severity::note).headline()));
        }
    }
    return found;
}

/// Asks the solver for that very release.
Strings refusal_of(const resolve::Catalog& catalog, resolve::Problem problem, const std::string& name,
                   const pypi::Version& version) {
    problem.spec.packages.push_back(
        {{name, {}, pypi::Specifiers::parse("==" + version.str())}, "as a trial"});
    const auto answer = resolve::resolve(catalog, problem);
    if (const auto* refusal = std::get_if<resolve::Refusal>(&answer)) {
        return {refusal->finding.message};
    }
    auto findings = std::get<resolve::Resolution>(answer).findings;
    std::erase_if(findings, [](const Finding& finding) { return finding.code != Code::no_prebuilt; });
    return mapped(findings, &Finding::message);
}

} // namespace

std::vector<Outdated> outdated(Supplies& supplies, const recipe::Recipe& recipe) {
    const auto& catalog = supplies.catalog();
    const auto lock = preview(supplies, recipe).lock;
    auto course = plan_course(supplies, recipe, {.upgrade_all = true, .is_preview = true});
    const auto upgraded = choose_pins(supplies, course).lock;
    const auto* python = lock.find(Ecosystem::conda, "python");
    const resolve::Assumptions assumptions{python != nullptr ? python->artifact.version : ""};
    resolve::PythonReleases releases(catalog, course.problem, assumptions);

    std::vector<Outdated> rows;
    for (const auto& pin : lock.pins) {
        const auto& artifact = pin.artifact;
        if (!artifact.from<sources::FromIndex>()) {
            continue;
        }
        const auto& all = releases.of(artifact.name);
        const auto newest = std::ranges::find_if(all, [](const resolve::Release& release) {
            return !release.version.is_prerelease() && (release.wheel == nullptr || !release.wheel->yanked);
        });
        if (newest == all.end() ||
            newest->version.without_local() <= pypi::Version::parse(artifact.version).without_local()) {
            continue;
        }
        const auto* moved = upgraded.find(Ecosystem::pypi, artifact.name);
        Outdated row{artifact, newest->version.str(), moved != nullptr ? moved->artifact.version : "",
                     objections(lock, pin, newest->version)};
        if (row.held_by.empty() && newest->unusable) {
            row.held_by = {fmt::format("{} {} {}", artifact.name, row.newest, newest->unusable->text)};
        } else if (row.held_by.empty() && row.reachable != row.newest) {
            auto problem = course.problem;
            for (const auto& target :
                 recipe.targets.empty() ? std::vector{problem.spec.target} : recipe.targets) {
                problem.spec.target =
                    target.name == course.problem.spec.target.name ? course.problem.spec.target : target;
                for (const auto& refusal : refusal_of(catalog, problem, artifact.name, newest->version)) {
                    row.held_by.push_back(
                        (target.name.empty() ? "" : "for the target " + target.name + ": ") + refusal);
                }
            }
        }
        rows.push_back(std::move(row));
    }
    return rows;
}

} // namespace gpuenv::driver
