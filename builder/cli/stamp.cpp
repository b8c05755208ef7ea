#include "cli/stamp.hpp"

#include "prefix/contents.hpp"
#include "prefix/record.hpp"
#include "recipe/requirements_file.hpp"
#include "support/json.hpp"

#include <fmt/format.h>

namespace gpuenv::cli {
namespace {

fs::path prefix_of(const driver::Workspace& workspace, const driver::BuildRequest& request) {
    std::error_code ignored;
    return fs::canonical(request.prefix.empty() ? driver::default_prefix(workspace.recipe()) : request.prefix,
                         ignored);
}

/// pip changes these names whatever it installs or removes.
std::string installed_packages(const fs::path& prefix) {
    std::set<std::string> names;
    std::error_code ignored;
    for (const auto& python : fs::directory_iterator(prefix / "lib", ignored)) {
        for (const auto& entry : python.path().filename().string().starts_with("python")
                                     ? fs::directory_iterator(python.path() / "site-packages", ignored)
                                     : fs::directory_iterator()) {
            if (entry.path().extension() == ".dist-info") {
                names.insert(entry.path().filename().string());
            }
        }
    }
    return join({names.begin(), names.end()}, " ");
}

/// Empty when the build depends on what no digest covers: the user's code and knowledge, or a run on the GPU.
std::string key_of(const driver::Workspace& workspace, const driver::BuildRequest& request) {
    const auto& recipe = workspace.recipe();
    const bool has_folder = std::ranges::any_of(recipe.packages, [](const auto& package) {
        return recipe::local_path(package.value.url, {}) && recipe::archive_name(package.value.url).empty();
    });
    const auto folder = prefix_of(workspace, request);
    if (request.outputs.any() || request.level == certify::Level::gpu || has_folder ||
        !recipe.check_commands.empty() || !workspace.settings().knowledge_folders.empty() || folder.empty()) {
        return {};
    }
    // What was loaded, or run on a GPU, holds only for this host as it is now.
    const auto host = request.level == certify::Level::linked
                          ? ""
                          : try_read_file("/proc/sys/kernel/random/boot_id").value_or("") +
                                value_of(request.caller, "CUDA_VISIBLE_DEVICES") + " " +
                                value_of(request.caller, "LD_LIBRARY_PATH");
    std::error_code ignored;
    const auto time_of = [&](const fs::path& program) {
        return fs::last_write_time(program, ignored).time_since_epoch().count();
    };
    return Sha256::of(fmt::format("{} {} {} {} {} {} {} {}\n{}", time_of("/proc/self/exe"),
                                  time_of(request.probe), request.level ? to_string(*request.level) : "",
                                  folder.string(), fs::absolute(recipe.file).lexically_normal().string(),
                                  recipe.name, recipe.digest().hex(), prefix::settings_digest(recipe),
                                  try_read_file(recipe.lock_file()).value_or("") +
                                      try_read_file(folder / prefix::record_file).value_or("") +
                                      installed_packages(folder) + host))
        .hex();
}

} // namespace

std::optional<Report> stamped_report(const driver::Workspace& workspace,
                                     const driver::BuildRequest& request) {
    const auto key = key_of(workspace, request);
    const auto json = Json::parse(
        try_read_file(prefix_of(workspace, request) / prefix::stamp_file).value_or(""), nullptr, false);
    if (key.empty() || string_at(json, "key") != key) {
        return std::nullopt;
    }
    Report report{"Unchanged: " + std::string(cut(string_at(json, "text"), " ").second),
                  [fields = json.at("fields")](Json& into) {
                      into.update(fields);
                      into["changed"] = false;
                  }};
    for (const auto& finding : json.at("findings")) {
        report.findings.push_back(
            {finding.at(0), finding.at(1), finding.at(2), finding.at(3), finding.at(4)});
    }
    return report;
}

void stamp(const driver::Workspace& workspace, const driver::BuildRequest& request, const Report& report) {
    Json json{{"key", key_of(workspace, request)}, {"text", report.text}, {"findings", Json::array()}};
    if (string_at(json, "key").empty()) {
        return;
    }
    report.add_fields(json["fields"]);
    for (const auto& [severity, code, message, file, hint] : report.findings) {
        json["findings"].push_back(Json::array({severity, code, message, file, hint}));
    }
    replace_file(prefix_of(workspace, request) / prefix::stamp_file, to_text(json, false));
}

} // namespace gpuenv::cli
