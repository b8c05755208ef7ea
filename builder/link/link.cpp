#include "link/link.hpp"

namespace gpuenv::link {
namespace {

std::vector<UsedLibrary> used_libraries(const Survey& survey) {
    std::vector<UsedLibrary> used;
    for (const auto& package : survey.environment.packages) {
        for (const auto* binary : package.binaries) {
            const auto* library = survey.environment.knowledge.cuda.library_of(binary->facts->soname);
            const bool in_use = survey.reach(*binary) == Reach::certain ||
                                (package.is_provider() && survey.reach(*binary) == Reach::possible);
            if (library != nullptr && in_use && !any_glob_matches(library->parts, binary->facts->soname)) {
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
