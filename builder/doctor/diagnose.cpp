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
                {{Severity::error, "file-conflict",
                  fmt::format("{} and {} have overwritten each other's files\n{}{}", kept->title(),
                              lost->title(), paths.front(),
                              paths.size() > 1 ? fmt::format(" and {} more", paths.size() - 1) : ""),
                  paths.front(), fmt::format("pip uninstall {} {} && pip install {}", first, second, better)},
                 {first, second}});
        }
    }
    for (const auto& [name, paths] : installed.lost_files) {
        symptoms.push_back(
            {{installed.declared.contains(name) ? Severity::error : Severity::note, "missing-file",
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
        for (const auto& each :
             root.reach == link::Reach::certain ? root.breaks : std::vector<link::Break>()) {
            if (each.code == "missing-library" && knowledge.cuda.library_of(each.subject) == nullptr) {
                users[each.subject].insert(root.user);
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
            {{Severity::error,
              "missing-library",
              fmt::format("{} {} {}, which neither the environment nor the host has", prose_list(titles),
                          titles.size() == 1 ? "needs" : "need", prose_list(sonames)),
              {},
              "install the system's package for it" +
                  (known == knowledge.system_libraries.end() ? "" : ", or conda-forge's " + known->second)},
             names});
    }
}

/// What a build checks too, with cures that need no recipe.
void check_links(link::Survey& survey, Symptoms& symptoms) {
    link::Verdict verdict;
    for (const auto& [package, partner, finding] : survey.obstacles) {
        verdict.report(*package, finding, partner);
    }
    check_symbols(survey, verdict);
    recipe::Recipe recipe;
    recipe.target = survey.environment.lock.target;
    check_gpus(survey, recipe, verdict);
    for (auto finding : verdict.findings) {
        // Which copy is found is judged elsewhere, and a target has system libraries of its own.
        if (has(Strings{"duplicate-library", "glibc-too-old"}, finding.code) &&
            contains(finding.message, unowned_name)) {
            continue;
        }

        std::set<std::string> packages{std::string(cut(finding.message, " ").first)};
        const auto clash = std::ranges::find(verdict.lessons.clashes, finding, &resolve::Clash::finding);
        const auto partner = clash == verdict.lessons.clashes.end() ? std::nullopt : clash->beside;
        if (partner && partner->version.starts_with('/')) {
            finding.hint =
                fmt::format("take {} out of LD_LIBRARY_PATH, or update what it holds", partner->version);
        } else if (finding.code == "driver-too-old") {
            finding.hint = "update the driver, or " + general_cure;
        } else if (finding.hint.empty() || contains(finding.hint, "`") ||
                   finding.code == "duplicate-library") {
            finding.hint = general_cure;
        }
        if (partner) {
            packages.insert(partner->name);
        }
        symptoms.push_back({finding, packages});
    }
}

/// The earlier of the two is the more telling.
bool has_same_cause(const Symptom& earlier, const Symptom& later) {
    const auto shared = std::ranges::count_if(
        later.packages, [&](const std::string& name) { return earlier.packages.contains(name); });
    const auto& code = earlier.finding.code;
    const bool by_variable =
        later.finding.code == "host-library" && contains(earlier.finding.hint, "LD_LIBRARY_PATH");
    const bool by_files = (code == "file-conflict" || code == "missing-file") &&
                          !has(Strings{"missing-library", "unmet-requirement"}, later.finding.code);
    const bool by_hardware =
        code == later.finding.code && has(Strings{"driver-too-old", "no-kernel", "false-link"}, code);
    return earlier.finding.severity == Severity::error &&
           (by_variable || by_hardware || shared >= (by_files ? 1 : 2) ||
            (shared == 1 && code == "missing-library" && later.finding.code == "library-conflict"));
}

} // namespace

Diagnosis diagnose(const Installed& installed, const Variables& caller) {
    link::Survey survey(installed.environment(), installed.host_search());
    Symptoms symptoms;
    check_ownership(installed, symptoms);
    check_links(survey, symptoms);
    check_system_libraries(survey, symptoms);
    check_cuda_search(installed, survey, symptoms);
    check_requirements(installed, symptoms);
    check_host(installed, survey, caller, symptoms);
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
            cause->finding.message += fmt::format("\nalso: {}", cut(symptom.finding.message, "\n").first);
        }
    }
    for (auto& [finding, packages] : causes) {
        finding.hint = finding.hint.empty() ? general_cure : finding.hint;
        diagnosis.findings.push_back(finding);
    }
    return diagnosis;
}

} // namespace gpuenv::doctor
