#include "resolve/requirement_rules.hpp"

#include "resolve/library_slot.hpp"
#include "resolve/python_package.hpp"

#include <fmt/format.h>

namespace gpuenv::resolve {
namespace {

/// A project's early releases often lack wheels, and no longer build. So a source archive that is older than
/// a wheel which would do is passed over.
CandidateSet candidates_for(const pypi::Requirement& requirement, const PythonPackage& project,
                            const Universe& universe) {
    const bool is_python_fixed = universe.problem.spec.python.value.size() > 1;
    const auto would_do = [&](std::size_t i) {
        const auto& release = project.release(i);
        const bool has_left_python = is_python_fixed && release.wheel != nullptr && release.unusable &&
                                     release.unusable->blames_python;
        return !release.is_source() && !release.built_for && !release.too_late &&
               !release.version.is_prerelease() && !has_left_python;
    };
    auto candidates = CandidateSet::none(project.size());
    bool has_wheel = false;
    for (const auto i : project.matching(requirement.specifiers).members()) {
        if (!has_wheel || !project.release(i).is_source() || universe.releases.is_named(project.release(i))) {
            candidates.add(i);
        }
        has_wheel = has_wheel || would_do(i);
    }
    return candidates;
}

Reason unsatisfiable(Reason reason, const pypi::Specifiers& wanted, PythonPackage& package,
                     const Universe& universe) {
    const auto system = about(universe.problem.spec.target.platform).title();
    if (package.size() == 0) {
        reason.text += fmt::format(", but no index has a release of {} for {}", package.project(), system);
        reason.code = Code::unknown_package;
        reason.hint = "check the spelling, or name an index that has it under `indexes`";
    } else {
        const auto& bound = wanted.empty() ? std::nullopt : wanted.clauses().front().version();
        std::size_t below = 0;
        while (below < package.size() && package.release(below).version > bound) {
            ++below;
        }
        Strings nearest;
        if (below < package.size()) {
            nearest.push_back(package.release(below).version.str());
        }
        if (below > 0) {
            nearest.push_back(package.release(below - 1).version.str());
        }
        reason.text += fmt::format(", but the index has no such release for {}; the nearest {} {}", system,
                                   nearest.size() == 1 ? "is" : "are", prose_list(nearest));
        reason.code = Code::unknown_version;
    }
    if (const auto hint = universe.catalog.knowledge.facts(package.project()).hint; !hint.empty()) {
        reason.hint = hint;
    }
    return reason;
}

} // namespace

const recipe::Build* oldest_build(const recipe::Cuda& cuda, const pypi::Requirement& requirement) {
    Dotted floor;
    for (const auto& clause : requirement.specifiers.clauses()) {
        if (clause.version() && clause.op() != pypi::Specifier::Op::less &&
            clause.op() != pypi::Specifier::Op::at_most && clause.op() != pypi::Specifier::Op::not_equal) {
            floor = std::max(floor, Dotted::leading(clause.version()->str()));
        }
    }
    for (const auto* build : cuda.builds_of(Ecosystem::pypi, requirement.name)) {
        if (floor < build->below) {
            return build;
        }
    }
    return nullptr;
}

std::vector<Rule> requirement_rules(Universe& universe, Package& owner, const CandidateSet& when,
                                    Relation relation, const pypi::Requirement& requirement) {
    lock::Edge edge{relation, requirement.str()};
    if (!requirement.url.empty() && !universe.problem.direct.contains(requirement.name)) {
        auto reason = Reason::of(edge).but(
            ", and a package from an index may not name another by its address", Code::unsupported,
            fmt::format("if you trust it, add `{}` to `packages`", requirement.str()));
        reason.missing = requirement.name;
        return {{when, reason}};
    }
    // When the recipe forces another source, a dependency on NVIDIA's wheel means the library in it.
    const auto source = universe.problem.spec.cuda.source.value_or(Ecosystem::pypi);
    if (const auto* build = oldest_build(universe.catalog.knowledge.cuda, requirement);
        build != nullptr && source != Ecosystem::pypi &&
        std::ranges::any_of(universe.catalog.knowledge.cuda.builds(), [&](const auto& other) {
            return other.ecosystem == source && other.slot() == build->slot();
        })) {
        const auto own = build->library->versions.empty() ? Dotted() : build->from;
        return need_rules(universe, owner, when,
                          {build->library->name, build->sonames.empty() ? "" : build->sonames.front(),
                           build->cuda, own, !own.empty()});
    }

    auto& project = universe.python(requirement.name);
    edge.stand_in = project.project() == requirement.name ? "" : project.project();
    auto reason = Reason::of(edge);
    const bool is_waived = !edge.stand_in.empty() && universe.assumptions.twins_may_differ &&
                           universe.catalog.knowledge.facts(edge.stand_in).twins_may_differ;
    if (is_waived) {
        universe.waived.push_back(requirement);
    }
    const auto allowed =
        candidates_for(is_waived ? pypi::Requirement{requirement.name} : requirement, project, universe);
    if (std::ranges::all_of(allowed.members(), [&](std::size_t i) {
            return project.release(i).unusable && project.release(i).unusable->code != Code::none;
        })) {
        reason.missing = requirement.name + requirement.specifiers.str();
    }
    if (!allowed.empty() && std::ranges::all_of(allowed.members(), [&](std::size_t i) {
            return project.release(i).version.is_prerelease() || project.release(i).too_late;
        })) {
        universe.only_prereleases.insert(project.project());
    }
    if (allowed.empty()) {
        return {{when, unsatisfiable(reason, requirement.specifiers, project, universe), &project, allowed}};
    }
    if (const auto* user = dynamic_cast<PythonPackage*>(&owner); user == nullptr || !user->is_provider()) {
        universe.declared_providers.insert(requirement.name);
    }

    std::vector<Rule> rules{{when, reason, &project, allowed}};
    for (const auto& extra : requirement.extras) {
        rules.push_back({when, reason, &universe.python(requirement.name, extra), allowed});
    }
    return rules;
}

} // namespace gpuenv::resolve
