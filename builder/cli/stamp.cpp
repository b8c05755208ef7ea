#include "cli/stamp.hpp"

#include "driver/freshness.hpp"
#include "prefix/contents.hpp"
#include "prefix/record.hpp"
#include "recipe/requirements_file.hpp"
#include "support/json.hpp"

#include <fmt/format.h>

namespace gpuenv::cli {
namespace {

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

/// Whether the build depends on what no digest covers: the user's code and knowledge.
bool is_open_ended(const driver::Workspace& workspace) {
    const auto& recipe = workspace.recipe();
    return !recipe.check_commands.empty() || !workspace.settings().knowledge_folders.empty() ||
           std::ranges::any_of(recipe.packages, [](const auto& package) {
               return recipe::local_path(package.value.url, {}) &&
                      recipe::archive_name(package.value.url).empty();
           });
}

} // namespace

/// What was loaded, or run on a GPU, holds only for this host as it is now.
std::string Stamp::host() const {
    return request_.level == certify::Level::linked
               ? ""
               : Sha256::of(try_read_file("/proc/sys/kernel/random/boot_id").value_or("") +
                            value_of(request_.caller, "CUDA_VISIBLE_DEVICES") + " " +
                            value_of(request_.caller, "LD_LIBRARY_PATH"))
                     .hex();
}

std::string Stamp::key_of(const fs::path& prefix) const {
    const auto& recipe = workspace_.recipe();
    std::error_code ignored;
    const auto time_of = [&](const fs::path& program) {
        return fs::last_write_time(program, ignored).time_since_epoch().count();
    };
    return Sha256::of(fmt::format("{} {} {} {} {} {} {} {}", time_of("/proc/self/exe"),
                                  time_of(request_.probe), request_.level ? to_string(*request_.level) : "",
                                  full_path(recipe.file).string(), recipe.name,
                                  prefix::to_text(recipe.sandbox),
                                  try_read_file(prefix / prefix::record_file).value_or(""),
                                  installed_packages(prefix)))
        .hex();
}

std::optional<Report> Stamp::earlier_report(const fs::path& prefix) {
    const auto json = Json::parse(try_read_file(prefix / prefix::stamp_file).value_or(""), nullptr, false);
    const auto build = string_at(json, "build");
    const bool is_new = first_seen_.try_emplace(prefix, build).first->second != build;
    const bool repeats = !rebuild_ && !is_open_ended(workspace_) && string_at(json, "host") == host();
    if (request_.outputs.any() || request_.level == certify::Level::gpu || !(repeats || is_new) ||
        string_at(json, "key") != key_of(prefix) ||
        !driver::is_current(workspace_.recipe(), prefix, request_.caller)) {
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

void Stamp::write(const fs::path& prefix, const Report& report) const {
    if (request_.outputs.any()) {
        return;
    }
    Json json{{"key", key_of(prefix)},
              {"host", host()},
              {"build", random_suffix()},
              {"text", report.text},
              {"findings", Json::array()}};
    report.add_fields(json["fields"]);
    for (const auto& [severity, code, message, file, hint] : report.findings) {
        json["findings"].push_back(Json::array({severity, code, message, file, hint}));
    }
    replace_file(prefix / prefix::stamp_file, to_text(json, false));
}

} // namespace gpuenv::cli
