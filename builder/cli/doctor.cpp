#include "cli/command.hpp"
#include "cli/render.hpp"
#include "cli/settings.hpp"
#include "driver/remedy.hpp"
#include "recipe/knowledge_reader.hpp"
#include "recipe/recipe_reader.hpp"
#include "support/json.hpp"

#include <fmt/format.h>

namespace gpuenv::cli {
namespace {

recipe::Target target_of(const std::string& text, const recipe::Knowledge& knowledge) {
    const auto node = Yaml::parse("target: " + text, "--target", Code::bad_usage)["target"];
    auto target = recipe::read_target(node, knowledge);
    if (node.is_map() && node["glibc"].is_null()) {
        target.glibc = recipe::detect_host().glibc;
    }
    return target.host == "host" ? recipe::detect_host() : target;
}

std::string describe(const doctor::Installed& installed, const std::vector<Finding>& findings) {
    const auto& lock = installed.environment().lock;
    auto gpus = mapped(lock.target.gpus, [](const auto& gpu) { return gpu.str(); });
    const auto errors = std::ranges::count(findings, Severity::error, &Finding::severity);
    const auto warnings = std::ranges::count(findings, Severity::warning, &Finding::severity);
    return fmt::format(
        "Examined {}\n  holds:     {} packages{}\n  against:   {}, {}\n  found:     {} error{}, {} "
        "warning{}\n",
        installed.place.root.string(), installed.environment().packages.size(),
        installed.place.python.empty() ? "" : ", Python " + installed.place.python,
        installed.is_windows() ? "Windows" : "glibc " + lock.target.glibc.str(),
        lock.target.driver.empty() && gpus.empty()
            ? "no driver or GPU (--target names some)"
            : fmt::format("driver {}, {}", lock.target.driver.empty() ? "unknown" : lock.target.driver.str(),
                          gpus.empty() ? "any GPU" : prose_list(gpus)),
        errors, errors == 1 ? "" : "s", warnings, warnings == 1 ? "" : "s");
}

Report run_doctor(const Context& context) {
    const auto& arguments = context.arguments;
    const fs::path recipe_file = arguments.one("--write-recipe");
    if (path_exists(recipe_file)) {
        throw Error(Code::bad_output, fmt::format("{} exists already", recipe_file.string()),
                    "name another file");
    }
    const auto caller = all_variables();
    const auto place = doctor::find_place(arguments.one("path"), caller);
    const bool is_windows = about(place.platform).is_windows();
    if (is_windows && arguments.has("--probe")) {
        throw Error(Code::bad_usage, "--probe runs no programs for Windows", "leave it out");
    }
    const auto knowledge = recipe::load_knowledge(knowledge_folders(), place.platform);
    if (is_windows) {
        doctor::assume_unseen_parts(caller, *knowledge);
    }
    const auto target = arguments.has("--target") ? arguments.one("--target") : "host";
    auto hosts = target_of(target, *knowledge);
    hosts.platform = place.platform;
    const doctor::Installed installed(place, *knowledge, hosts, caller);
    const auto diagnosis = doctor::diagnose(installed, caller);

    auto findings = diagnosis.findings;
    std::optional<certify::Certificate> certificate;
    if (arguments.has("--probe")) {
        certificate = driver::probe_installed(installed, own_probe(), caller);
        append(findings, certificate->findings);
    }
    Report report{(certificate ? render_checks(*certificate) : "") + describe(installed, findings),
                  {},
                  findings,
                  std::ranges::count(findings, Severity::error, &Finding::severity) == 0
                      ? 0
                      : static_cast<int>(Fault::environment)};
    if (!recipe_file.empty()) {
        try {
            auto settings = context.settings();
            settings.platform = place.platform;
            auto draft = driver::nearest_recipe(installed, diagnosis, settings, context.console);
            draft.target = target;
            make_folders(recipe_file.parent_path());
            write_new_file(recipe_file, project::to_text(draft));
            report.text += fmt::format(
                "Wrote {}\n  next:      gpuenv build {}{}\n", recipe_file.string(),
                shell_word(recipe_file.string()),
                is_windows ? fmt::format(" --platform {} --pack env.zip", to_string(place.platform)) : "");
        } catch (Error& error) { // the diagnosis is still worth having
            error.add_context("so no recipe was written");
            append(report.findings, error.findings());
            report.status = static_cast<int>(error.fault());
        }
    }
    auto artifacts = mapped<sources::Artifact>(installed.environment().packages,
                                               [](const auto& package) { return package.pin.artifact; });
    report.add_fields = [artifacts, place, certificate](Json& json) {
        json.update({{"environment", place.root.string()},
                     {"python", place.python.empty() ? Json() : Json(place.python)}});
        auto& packages = json["packages"] = Json::array();
        for (const auto& artifact : artifacts) {
            packages.push_back({{"name", artifact.name},
                                {"version", artifact.version},
                                {"source", to_string(artifact.ecosystem())}});
        }
        if (certificate) {
            add_certificate_fields(certificate, json);
        }
    };
    return report;
}

} // namespace

Command doctor_command() {
    return {"doctor",
            "Diagnose an environment that pip, uv or conda made",
            "gpuenv doctor ~/venvs/asr --write-recipe recipe.yaml",
            {{"path", "A venv, conda environment, interpreter or site-packages; by default the active one",
              Option::Takes::optional, "[PATH]"},
             {"--target", "Judge for other hosts: colab, kaggle, or a map as in a recipe", Option::Takes::one,
              "TARGET"},
             {"--probe", "Also import its packages and try the GPU, which runs its code"},
             {"--write-recipe", "Write the nearest recipe that resolves", Option::Takes::one, "FILE"},
             offline_option},
            run_doctor};
}

} // namespace gpuenv::cli
