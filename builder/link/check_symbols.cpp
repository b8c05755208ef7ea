#include "link/verdict.hpp"

namespace gpuenv::link {
namespace {

/// Who loads which copy of each soname.
using Uses = std::map<std::string, std::map<const Node*, std::set<const Node*>>>;

Uses uses_of(const Survey& survey) {
    Uses uses;
    for (const auto& root : survey.roots) {
        if (root.reach == Reach::unused || root.object->node->facts->program) {
            continue;
        }
        uses[root.object->node->facts->soname][root.object->node];
        for (const auto* object : Process::closure(*root.object)) {
            for (const auto& [name, library] : object->needed) {
                if (library != nullptr) {
                    uses[library->node->facts->soname][library->node].insert(object->node);
                }
            }
        }
    }
    uses.erase("");
    return uses;
}

/// The first library loaded under a soname serves the whole process, so what one package finds
/// depends on the order of imports.
void check_twins(Survey& survey, const Node& library, const std::set<const Node*>& users, const Node& twin,
                 Verdict& verdict) {
    const auto& soname = library.facts->soname;
    const auto* cuda_library = survey.environment.knowledge.cuda.library_of(soname);
    const auto both_certain = [&](const Node& node) {
        return std::min(survey.reach(node), survey.reach(twin)) == Reach::certain;
    };
    const auto files = fmt::format("{} and {}", Environment::describe(library), Environment::describe(twin));
    for (const auto* user : users) {
        const auto lacking = survey.binder.lacking_in_twin(*user, library, twin);
        if (lacking.empty()) {
            continue;
        }
        verdict.report(*user->package,
                       {both_certain(*user) ? Severity::error : Severity::note, Code::duplicate_library,
                        fmt::format("{} fails when {} is imported first\nboth {} are {}\nthe second lacks {}",
                                    user->package->title(), twin.package->title(), files, soname, lacking),
                        user->path},
                       twin.package);
        return;
    }
    if (cuda_library != nullptr && library.path < twin.path &&
        library.placement->member->size != twin.placement->member->size && !contains(soname, "-") &&
        // Wheels for Windows keep the front's name, and whichever front comes first opens the same parts.
        !(library.is_dll() &&
          (is_front_only(library, *cuda_library) || is_front_only(twin, *cuda_library)))) {
        // A package that is built for exactly one release of another has been tested with its copy.
        const auto& one = library.package->pin;
        const auto& other = twin.package->pin;
        const bool is_built_on_it = !cuda_library->single && library.package->facts.family &&
                                    twin.package->facts.family &&
                                    (one.is_wanted_by(other) || other.is_wanted_by(one));
        verdict.report(
            *library.package,
            {!both_certain(library) || is_built_on_it ? Severity::note
             : cuda_library->single                   ? Severity::error
                                                      : Severity::warning,
             Code::duplicate_library,
             fmt::format("{} and {} each bring their own copy of {}\n{} differ, and whichever is loaded "
                         "first serves both",
                         library.package->title(), twin.package->title(), cuda_library->title, files),
             library.path, "use releases that take it from NVIDIA's wheels"},
            twin.package);
    }
}

} // namespace

void check_symbols(Survey& survey, Verdict& verdict) {
    for (const auto& [finding, package, partner] : survey.obstacles) {
        verdict.report(*package, finding, partner);
    }
    for (const auto& root : survey.roots) {
        for (const auto& each : root.breaks) {
            if (each.code == Code::missing_library) {
                continue;
            }
            const auto& package = *each.object->package;
            const bool certain = root.reach == Reach::certain;
            verdict.report(package,
                           {certain ? Severity::error : Severity::note, each.code,
                            fmt::format("{} {}\nin {}{}", package.title(), each.detail,
                                        Environment::own_path(*each.object),
                                        certain ? "" : ", which the package can do without"),
                            each.object->path, each.hint},
                           each.partner);
        }
    }
    for (const auto& [soname, copies] : uses_of(survey)) {
        for (const auto& [library, users] : copies) {
            for (const auto& other : copies) {
                // Which of the host's copies is found is for `doctor` to judge.
                if (library->package != other.first->package && !library->package->is_unowned() &&
                    !other.first->package->is_unowned()) {
                    check_twins(survey, *library, users, *other.first, verdict);
                }
            }
        }
    }
}

} // namespace gpuenv::link
