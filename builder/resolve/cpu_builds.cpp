#include "resolve/cpu_builds.hpp"

namespace gpuenv::resolve {
namespace {

/// The name that recipes/ knows a conda package by.
std::string index_name_of(const std::string& conda_name, const recipe::Knowledge& knowledge) {
    for (const auto& rule : knowledge.rules) {
        for (const auto& name : rule.names) {
            if (has(knowledge.facts(name).conda_names, conda_name)) {
                return name;
            }
        }
    }
    return conda_name;
}

/// What to ask for in its place; empty for a package that is no framework's CPU build.
std::string gpu_build_of(const Pin& pin, const Lock& lock, const recipe::Knowledge& knowledge) {
    const auto& artifact = pin.artifact;
    const bool is_conda = artifact.ecosystem() == Ecosystem::conda;
    const bool says_cpu = is_conda ? contains(cut(artifact.file, artifact.version).second, "cpu")
                                   : contains(artifact.version, "+cpu");
    const auto name = is_conda && says_cpu ? index_name_of(artifact.name, knowledge) : artifact.name;
    const auto facts = knowledge.facts(name, pypi::Version::try_parse(artifact.version));
    if (std::ranges::any_of(lock.pins, [&](const Pin& other) {
            return any_glob_matches(facts.gpu_through, other.artifact.file);
        })) {
        return "";
    }
    return facts.gpu_build.empty() && says_cpu && !facts.gpu_check.empty() ? name : facts.gpu_build;
}

} // namespace

std::vector<Finding> cpu_builds(const Lock& lock, const recipe::Spec& spec,
                                const recipe::Knowledge& knowledge) {
    std::vector<Finding> findings;
    if (lock.target.gpus.empty() && lock.target.driver.empty() && spec.cuda.version.empty()) {
        return findings;
    }
    for (const auto& pin : lock.pins) {
        // A dependency's CPU build is there on purpose when something else uses the GPU.
        const auto instead = pin.is_direct() || lock.cuda().empty() ? gpu_build_of(pin, lock, knowledge) : "";
        if (!instead.empty()) {
            findings.push_back(Finding::warning(
                Code::cpu_build,
                fmt::format("{} runs only on the CPU, and the environment is for a GPU\nits GPU build is {}",
                            pin.title(), instead),
                fmt::format("ask for `{}` under `packages`{}", instead,
                            pin.artifact.ecosystem() == Ecosystem::conda ? ", in place of conda-forge's build"
                            : contains(pin.artifact.version, "+cpu")     ? ", without `+cpu`"
                                                                         : "")));
        }
    }
    return findings;
}

} // namespace gpuenv::resolve
