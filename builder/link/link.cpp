#include "link/link.hpp"

namespace gpuenv::link {
namespace {

/// conda-forge's cuda-cudart is only links to a file of the package that it depends on.
bool holds_asked_library(const Package& package, const recipe::Library& library,
                         const Environment& environment) {
    return std::ranges::any_of(package.pin.wanted_by(), [&](const std::string& name) {
        const auto* parent = environment.package(name);
        return parent != nullptr && parent->pin.is_direct() && has(parent->pin.provides, library.name);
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

Linked link(Environment& environment, const recipe::Recipe& recipe) {
    Linked result{plan_cuda(environment), {}, {}};
    Survey survey(environment);
    complete_plan(environment, survey, recipe.run_path, result.plan);

    auto& verdict = result.verdict;
    for (const auto& [package, partner, finding] : survey.obstacles) {
        verdict.report(*package, finding, partner);
    }
    check_needs(survey, verdict);
    check_symbols(survey, verdict);
    check_gpus(survey, recipe, verdict);
    check_files(survey, result.plan.folders, verdict);
    std::ranges::stable_sort(verdict.findings, {}, &Finding::severity);
    result.libraries = used_libraries(survey);
    return result;
}

} // namespace gpuenv::link
