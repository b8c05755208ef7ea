#include "resolve/review.hpp"

#include "resolve/conda_package.hpp"
#include "resolve/python_package.hpp"
#include "sources/pypi/name.hpp"

namespace gpuenv::resolve {
namespace {

/// The newest release that the recipe's own line for a chosen package allows, when it is not the chosen one.
const Release* passed_over(const Universe& universe, const Outcome& outcome, PythonPackage& package,
                           std::size_t chosen) {
    for (const auto& [owner, rule] : outcome.rules) {
        if (owner != &universe || rule.other != &package) {
            continue;
        }
        for (const auto i : rule.allowed.members()) {
            if (const auto& release = package.release(i);
                release.version.without_local() > package.release(chosen).version.without_local() &&
                !release.version.is_prerelease() &&
                (!release.unusable || release.unusable->code == Code::no_wheel ||
                 release.unusable->awaits_prebuilt)) {
                return &release;
            }
        }
    }
    return nullptr;
}

void review_extension(Universe& universe, const Release& release, const Lock& lock,
                      std::vector<Finding>& findings) {
    const auto& name = release.project->name;
    if (release.built_for || !universe.assumptions.without_prebuilt.contains(name)) {
        return;
    }
    const auto places = universe.releases.places(name);
    const auto place = std::ranges::find_if(places, [&](const auto* each) {
        return !each->when_needed && each->versions.contains(release.version);
    });
    if (place == places.end()) {
        return;
    }
    const auto& leader = (*place)->leader;
    const auto* pin = lock.find(Ecosystem::pypi, leader);
    const auto chosen = pin != nullptr ? pypi::Version::try_parse(pin->artifact.version) : std::nullopt;
    const auto nearest = universe.releases.nearest_with_prebuilt(name, chosen);
    findings.push_back(Finding::warning(
        Code::no_prebuilt,
        fmt::format("the makers of {} have no wheel for Python {}{}, so {}", name, lock.python(),
                    pin != nullptr ? " and " + pin->title() : " and this target",
                    release.is_source()
                        ? fmt::format("{} is compiled from source", release.version.str())
                        : fmt::format("the default index's {} is taken", release.version.str())),
        nearest          ? fmt::format("the nearest {} that has one is {}", leader, nearest->str())
        : leader.empty() ? "another `python` or `cuda` may have one"
                         : fmt::format("no {} has one for this Python", leader)));
}

void review_python(Universe& universe, const Outcome& outcome, PythonPackage& package, std::size_t chosen,
                   std::vector<Finding>& findings) {
    const auto& release = package.release(chosen);
    const auto title = package.project() + " " + release.version.str();
    if (!package.extra().empty()) {
        const auto& extras = universe.releases.metadata(release).extras;
        const bool asked = std::ranges::any_of(outcome.rules, [&](const OwnedRule& entry) {
            return entry.owner == &universe && entry.rule.other == &package;
        });
        const auto meant = nearest(package.extra(), extras);
        if (!has(extras, package.extra())) {
            findings.push_back({asked ? Severity::warning : Severity::note,
                                Code::unknown_extra,
                                fmt::format("{} has no extra `{}`", title, package.extra()),
                                {},
                                meant ? fmt::format("did you mean `{}`?", *meant) : ""});
        }
        return;
    }
    if (package.lacks_cuda_here(chosen)) {
        findings.push_back(Finding::warning(Code::cpu_build,
                                            fmt::format("{} is built without CUDA for {}", title,
                                                        to_string(universe.problem.spec.target.platform)),
                                            "name a `cuda` in the recipe to get a build that has it"));
    }
    if (const auto& yanked = release.wheel->yanked) {
        findings.push_back(Finding::warning(
            Code::yanked, fmt::format("{} was yanked{}", title, yanked->empty() ? "" : ": " + *yanked),
            "move to another release when you can"));
    }
    if (universe.problem.spec.as_of && !release.wheel->uploaded && !release.project->is_direct()) {
        findings.push_back(Finding::warning(
            Code::no_upload_time,
            fmt::format("`as-of` cannot apply to {}: its index gives no upload times", title),
            "pin its version in the recipe"));
    }
}

void refuse_twins(const Universe& universe, const CondaPackage& package, const conda::Record& record,
                  const Lock& lock) {
    if (std::ranges::none_of(record.depends,
                             [](const std::string& match) { return cut(match, " ").first == "python"; })) {
        return;
    }
    for (const auto& pin : lock.pins) {
        const auto& name = pin.artifact.name;
        if (pin.artifact.ecosystem() != Ecosystem::pypi ||
            (name != pypi::normal_name(package.name()) &&
             !has(universe.catalog.knowledge.facts(name).conda_names, package.name()))) {
            continue;
        }
        throw Error(Code::two_ecosystems,
                    fmt::format("{} would come from both PyPI and conda-forge\nPyPI: {}\nconda-forge: {}",
                                name, join(lock.chain_to(pin), "; "),
                                join(lock.chain_to(*lock.find(Ecosystem::conda, package.name())), "; ")),
                    pin.is_direct() ? fmt::format("take {} out of `packages` to keep conda-forge's, or take "
                                                  "what brings that out of `system`",
                                                  name)
                                    : fmt::format("ask for Python packages under `packages` alone, or keep "
                                                  "conda-forge's with `exclude: [{}]`",
                                                  name));
    }
}

void review_twins(const Universe& universe, const Lock& lock, std::vector<Finding>& findings) {
    for (const auto& requirement : universe.waived) {
        const auto* pin = lock.find(Ecosystem::pypi, universe.assumptions.stand_ins.at(requirement.name));
        if (pin == nullptr || requirement.specifiers.contains(pypi::Version::parse(pin->artifact.version)) ||
            std::ranges::count(pin->because, requirement.str(), &lock::Edge::what) == 0) {
            continue;
        }
        add_once(findings,
                 Finding::warning(
                     Code::twins_differ,
                     fmt::format("{} was installed in place of {}\nthe two have the same files, and no "
                                 "release suits what is asked of both",
                                 pin->title(), requirement.str()),
                     "ask for only one of them"));
    }
}

bool has_strayed(const PythonPackage& package, std::size_t chosen) {
    return chosen < package.favourite() && package.extra().empty() &&
           !package.release(chosen).project->is_direct();
}

/// Says which packages are newer than the recipe leans to, and what rules the older releases out.
void review_dates(const Universe& universe, const Outcome& outcome, std::vector<Finding>& findings) {
    const auto& problem = universe.problem;
    Strings lines;
    for (const auto& [node, chosen] : outcome.chosen) {
        const auto* package = dynamic_cast<const PythonPackage*>(node);
        if (package == nullptr || !problem.near.empty() || !has_strayed(*package, chosen) ||
            package->favourite() == package->size()) {
            continue;
        }
        const auto favourite = package->favourite();
        const auto& older = package->release(favourite);
        auto cause = older.unusable                                ? older.unusable->text
                     : universe.unfit.contains(package->project()) ? "does not fit the target or `cuda`"
                                                                   : "";
        bool is_pinned = false;
        for (const auto& [owner, rule] : outcome.rules) {
            if (rule.other == package && !has(rule.allowed.members(), favourite) &&
                !rule.reason.text.empty()) {
                is_pinned |= owner == &universe;
                cause = older.is_source()
                            ? "has no wheel"
                            : fmt::format("will not do, since {} {}", owner->name(), rule.reason.text);
            }
        }
        if (!is_pinned && !cause.empty()) {
            lines.push_back(fmt::format("{} {}: {} {}", package->project(),
                                        package->release(chosen).version.str(), older.version.str(), cause));
        }
    }
    std::ranges::sort(lines);
    if (!lines.empty()) {
        findings.push_back(Finding::warning(
            Code::moved_forward, "these are newer than the project's own time\n" + join(lines, "\n")));
    }
}

void review_build_settings(const recipe::Spec& spec, const Lock& lock, std::vector<Finding>& findings) {
    auto names = mapped(lock.pins, [](const auto& pin) { return pin.artifact.name; });
    for (const auto& entry : spec.builds) {
        if (const auto meant = has(names, entry.first) ? std::nullopt : nearest(entry.first, names)) {
            findings.push_back(Finding::warning(
                Code::not_in_environment,
                fmt::format("`build` names {}, which is not in the environment", entry.first),
                fmt::format("did you mean `{}`?", *meant)));
        }
    }
}

} // namespace

std::vector<Finding> review(Universe& universe, const Outcome& outcome, const Lock& lock) {
    std::vector<Finding> findings;
    for (const auto& [package, candidate] : outcome.chosen) {
        if (auto* python = dynamic_cast<PythonPackage*>(package)) {
            review_python(universe, outcome, *python, candidate, findings);
            if (python->extra().empty()) {
                review_extension(universe, python->release(candidate), lock, findings);
            }
        }
        if (const auto* conda = dynamic_cast<CondaPackage*>(package)) {
            refuse_twins(universe, *conda, conda->record(candidate), lock);
        }
    }
    review_twins(universe, lock, findings);
    review_dates(universe, outcome, findings);
    review_build_settings(universe.problem.spec, lock, findings);
    for (const auto& name : dodged_frameworks(universe, lock)) {
        findings.push_back(Finding::warning(
            Code::held_back,
            fmt::format("old releases were chosen that do without {}, since none of its releases fits\n{}",
                        name, universe.unfit.at(name)),
            fmt::format("add {} to `packages` to see the ways out", name)));
    }
    return findings;
}

Strings dodged_frameworks(const Universe& universe, const Lock& lock) {
    Strings names;
    for (const auto& entry : universe.unfit) {
        if (lock.find(Ecosystem::pypi, entry.first) == nullptr) {
            names.push_back(entry.first);
        }
    }
    return names;
}

std::size_t count_strays(const Outcome& outcome) {
    return std::ranges::count_if(outcome.chosen, [](const auto& choice) {
        const auto* package = dynamic_cast<const PythonPackage*>(choice.first);
        return package != nullptr &&
               (has_strayed(*package, choice.second) || package->release(choice.second).is_source());
    });
}

bool is_held_back(Universe& universe, const Outcome& outcome) {
    return std::ranges::any_of(outcome.chosen, [&](const auto& choice) {
        auto* python = dynamic_cast<PythonPackage*>(choice.first);
        return python != nullptr && passed_over(universe, outcome, *python, choice.second) != nullptr;
    });
}

} // namespace gpuenv::resolve
