#include "doctor/diagnose.hpp"

#include "doctor/symptom.hpp"
#include "link/verdict.hpp"

#include <fmt/format.h>

namespace gpuenv::doctor {
namespace {

const std::string general_cure =
    "use releases that go together: `gpuenv doctor --write-recipe recipe.yaml` finds the nearest";

void check_ownership(const Installed& installed, Symptoms& symptoms) {
    for (const auto& [kept, lost, paths, breaks_code] : installed.environment().overlaps) {
        const auto& first = kept->pin.artifact.name;
        const auto& second = lost->pin.artifact.name;
        const auto better = has(kept->facts.stands_in_for, second)  ? first
                            : has(lost->facts.stands_in_for, first) ? second
                                                                    : "ONE";
        if (breaks_code || better != "ONE") {
            symptoms.push_back(
                {Finding::error(
                     Code::file_conflict,
                     fmt::format("{} and {} have overwritten each other's files\n{}{}", kept->title(),
                                 lost->title(), paths.front(),
                                 paths.size() > 1 ? fmt::format(" and {} more", paths.size() - 1) : ""),
                     fmt::format("pip uninstall {} {} && pip install {}", first, second, better),
                     paths.front()),
                 {first, second}});
        }
    }
    for (const auto& [name, paths] : installed.lost_files) {
        symptoms.push_back(
            {{installed.declared.contains(name) ? Severity::error : Severity::note, Code::missing_file,
              fmt::format("{} has lost {}\nuninstalling a package that shared its files does that", name,
                          prose_list(paths, "and", 3)),
              paths.front(), "pip install --force-reinstall --no-deps " + name},
             {name}});
    }
}

void check_system_libraries(const link::Survey& survey, Symptoms& symptoms) {
    const auto& knowledge = survey.environment.knowledge;
    std::map<std::string, std::set<const link::Package*>> users;
    for (const auto& root : survey.roots) {
        for (const auto& each : root.breaks) {
            if (each.code != Code::missing_library || knowledge.cuda.library_of(each.subject) != nullptr) {
                continue;
            }
            if (root.reach == link::Reach::certain) {
                users[each.subject].insert(root.user);
            } else if (root.reach == link::Reach::possible && root.is_named) {
                const auto message =
                    fmt::format("{} may open {}, which needs the absent {}", root.user->title(),
                                base_name(root.object->node->path), each.subject);
                symptoms.push_back(
                    {Finding::warning(each.code, message,
                                      "if you use that part, install the system's package for it"),
                     {}});
            }
        }
    }
    std::map<std::set<const link::Package*>, Strings> by_users;
    for (const auto& [soname, packages] : users) {
        by_users[packages].push_back(soname);
    }
    for (const auto& [packages, sonames] : by_users) {
        Strings titles;
        std::set<std::string> names;
        for (const auto* package : packages) {
            titles.push_back(package->title());
            names.insert(package->pin.artifact.name);
        }
        std::ranges::sort(titles);
        const auto known = knowledge.system_libraries.find(sonames.front());
        symptoms.push_back(
            {Finding::error(
                 Code::missing_library,
                 fmt::format("{} {} {}, which neither the environment nor the host has", prose_list(titles),
                             titles.size() == 1 ? "needs" : "need", prose_list(sonames)),
                 "install the system's package for it" + (known == knowledge.system_libraries.end()
                                                              ? ""
                                                              : ", or conda-forge's " + known->second)),
             names});
    }
}

/// The survey finds a library anywhere in an environment, since a build would put its folder on the run path.
void check_stray_libraries(const link::Survey& survey, Symptoms& symptoms) {
    std::map<const link::Node*, std::set<const link::Package*>> loaders;
    std::map<const link::Node*, const link::Root*> strays;
    for (const auto& root : survey.roots) {
        for (const auto* object : link::Process::closure(*root.object)) {
            const auto& node = *object->node;
            if (root.reach == link::Reach::certain && !object->found_elsewhere) {
                loaders[&node].insert(root.user->facts.loads.empty() ? root.user : nullptr);
            } else if (root.reach == link::Reach::certain && !is_unowned(node) &&
                       survey.environment.knowledge.cuda.library_of(node.facts->soname) == nullptr) {
                strays.emplace(&node, &root);
            }
        }
    }
    for (const auto& [library, root] : strays) {
        // A framework, which is null here, is imported before its extensions.
        if (!loaders[library].contains(nullptr) && !loaders[library].contains(root->user)) {
            const auto message = fmt::format(
                "{} needs {}, which is installed and not found\nit loads only if {} was loaded first",
                root->user->title(), base_name(library->path), library->path);
            symptoms.push_back(
                {Finding::warning(Code::not_on_path, message,
                                  fmt::format("add {} to LD_LIBRARY_PATH", dir_name(library->path))),
                 {}});
        }
    }
}

/// What a build checks too, with cures that need no recipe.
void check_links(const Installed& installed, link::Survey& survey, Symptoms& symptoms) {
    link::Verdict verdict;
    check_symbols(survey, verdict);
    check_gpus(survey, {}, verdict);
    check_platform(survey.environment, verdict);
    for (auto [finding, package, partner] : verdict.charges) {
        // A target has system libraries of its own.
        if (finding.code == Code::glibc_too_old && package->is_unowned()) {
            continue;
        }
        partner = finding.severity == Severity::error ? partner : nullptr;
        const bool by_variable = partner != nullptr && partner->is_unowned();
        if (by_variable) {
            finding.hint = fmt::format("take {} out of {}, or update what it holds",
                                       partner->pin.artifact.version, installed.search_variable());
        } else if (finding.code == Code::driver_too_old) {
            finding.hint = "update the driver, or " + general_cure;
        } else if (has(std::array{Code::duplicate_library, Code::glibc_too_old, Code::no_kernel},
                       finding.code)) {
            finding.hint = general_cure;
        }
        symptoms.push_back(
            {finding,
             {package->pin.artifact.name, (partner != nullptr ? partner : package)->pin.artifact.name},
             by_variable});
    }
}

/// The earlier of the two is the more telling.
bool has_same_cause(const Symptom& earlier, const Symptom& later) {
    const auto shared = std::ranges::count_if(
        later.packages, [&](const std::string& name) { return earlier.packages.contains(name); });
    const auto& code = earlier.finding.code;
    const bool by_variable = later.finding.code == Code::host_library && earlier.blames_library_path;
    const bool by_files =
        (code == Code::file_conflict || code == Code::missing_file) &&
        !has(std::array{Code::missing_library, Code::unmet_requirement}, later.finding.code);
    const bool by_hardware = code == later.finding.code &&
                             has(std::array{Code::driver_too_old, Code::no_kernel, Code::false_link}, code);
    return earlier.finding.severity == Severity::error &&
           (by_variable || by_hardware || shared >= (by_files ? 1 : 2) ||
            (shared == 1 && code == Code::missing_library && later.finding.code == Code::library_conflict));
}

} // namespace

Diagnosis diagnose(const Installed& installed, const Variables& caller) {
    link::Survey survey(installed.environment(), installed.host_search());
    Symptoms symptoms;
    check_ownership(installed, symptoms);
    check_links(installed, survey, symptoms);
    check_system_libraries(survey, symptoms);
    if (!installed.is_windows()) { // there each package adds its own folders as it is imported
        check_stray_libraries(survey, symptoms);
    }
    check_cuda_search(installed, survey, symptoms);
    check_requirements(installed, symptoms);
    if (!installed.is_windows()) {
        check_host(installed, survey, caller, symptoms);
    }
    std::ranges::stable_sort(symptoms, {}, [](const Symptom& symptom) { return symptom.finding.severity; });

    Symptoms causes;
    Diagnosis diagnosis;
    for (auto& symptom : symptoms) {
        if (symptom.finding.severity == Severity::error) {
            diagnosis.blamed.insert(symptom.packages.begin(), symptom.packages.end());
        }
        const auto cause = std::ranges::find_if(
            causes, [&](const Symptom& earlier) { return has_same_cause(earlier, symptom); });
        if (cause == causes.end()) {
            causes.push_back(std::move(symptom));
        } else if (symptom.finding.severity == Severity::error) {
            cause->finding.message += fmt::format("\nalso: {}", symptom.finding.headline());
        }
    }
    for (auto& [finding, packages, blames_library_path] : causes) {
        finding.hint = finding.hint.empty() ? general_cure : finding.hint;
        diagnosis.findings.push_back(finding);
    }
    return diagnosis;
}

} // namespace gpuenv::doctor
