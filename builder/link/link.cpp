#include "link/link.hpp"

namespace gpuenv::link {
namespace {

/// conda-forge's cuda-cudart is only links to a file of the package that it depends on.
bool holds_asked_library(const Package& package, const recipe::Library& library,
                         const Environment& environment) {
    return environment.lock.has_parent(package.pin, [&](const lock::Pin& parent) {
        return parent.is_direct() && has(parent.provides, library.name);
    });
}

std::vector<UsedLibrary> used_libraries(const Survey& survey) {
    std::vector<UsedLibrary> used;
    for (const auto& package : survey.environment.packages) {
        for (const auto* binary : package.binaries) {
            const auto* library = survey.environment.knowledge.cuda.library_of(binary->facts->soname);
            if (library == nullptr || any_glob_matches(library->parts, binary->facts->soname)) {
                continue;
            }
            if (survey.reach(*binary) == Reach::certain ||
                (package.is_provider() && survey.reach(*binary) == Reach::possible) ||
                (holds_asked_library(package, *library, survey.environment) &&
                 !contains(binary->path, "/stubs/"))) {
                used.push_back({library->name, binary});
            }
        }
    }
    return used;
}

} // namespace

Linked link(Environment& environment, const recipe::CudaChoice& cuda, recipe::RunPathMode mode) {
    Linked result;
    auto& verdict = result.verdict;
    check_platform(environment, verdict);
    if (about(environment.lock.target.platform).is_macos()) {
        return result; // no prefix is made for it
    }
    result.plan = plan_cuda(environment);
    Survey survey(environment, {environment.scheme().is_windows() ? result.plan.folders : Strings(), {}});
    complete_plan(environment, survey, mode, result.plan);
    check_needs(survey, verdict);
    check_python(environment, cuda.version, verdict);
    check_symbols(survey, verdict);
    check_gpus(survey, cuda, verdict);
    check_files(survey, result.plan.folders, verdict);
    result.libraries = used_libraries(survey);
    for (const auto& root : survey.roots) {
        if (root.object->node->facts->python_extension && root.reach != Reach::unused &&
            root.breaks.empty()) {
            add_once(result.extensions, root.object->node);
        }
    }
    return result;
}

} // namespace gpuenv::link
