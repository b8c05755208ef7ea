#include "driver/freshness.hpp"

#include "prefix/contents.hpp"
#include "prefix/inventory.hpp"
#include "prefix/record.hpp"
#include "recipe/requirements_file.hpp"

namespace gpuenv::driver {
namespace {

constexpr std::string_view sources_file = ".gpuenv/sources.json";

/// Parsing a lock takes longer than all else here. Only a prefix that has a part of it needs that, or a lock
/// that was saved in another way.
bool has_its_lock(const recipe::Recipe& recipe, const prefix::Record& record) {
    const auto text = try_read_input(recipe.lock_file()).value_or("");
    if (record.recipe == recipe.setup.spec_digest && record.lock == "sha256:" + Sha256::of(text).hex()) {
        return true;
    }
    const auto file = lock::parse_lock(text, recipe.lock_file().string());
    const auto* lock = file.part(recipe.spec.target.name);
    const auto is_folder = [](const lock::Pin& pin) {
        return pin.artifact.from<sources::FromFolder>() != nullptr;
    };
    // The first release noted neither the recipe nor the sources.
    return lock != nullptr && (lock->is_for(recipe.spec) || !recipe.pins.empty()) &&
           record.lock == prefix::lock_digest(lock->with_groups(recipe.spec.chosen_groups)) &&
           (!record.recipe.empty() || std::ranges::none_of(lock->pins, is_folder));
}

/// A folder's code is not in the lock.
bool has_its_sources(const recipe::Recipe& recipe, const fs::path& prefix, const Variables& caller) {
    const auto noted = Json::parse(try_read_file(prefix / sources_file).value_or("{}"));
    return std::all_of(noted.items().begin(), noted.items().end(), [&](const auto& folder) {
        return pybuild::Inputs::from_json(folder.value())
            .hold_for(recipe::local_path(folder.key(), recipe.spec.folder).value(), caller);
    });
}

/// pip changes these names whatever it installs or removes.
std::string installed_packages(const fs::path& prefix) {
    std::string names;
    for (const auto& python : children_of(prefix / "lib", {"python*"})) {
        for (const auto& record : children_of(python / "site-packages", {"*.dist-info"})) {
            names += record.filename().string() + " ";
        }
    }
    return names;
}

} // namespace

bool is_current(const recipe::Recipe& recipe, const fs::path& prefix, const Variables& caller) {
    try {
        return has_its_lock(recipe, prefix::read_record(prefix)) &&
               holds_its_packages(recipe, prefix, caller);
    } catch (const std::exception&) {
        return false; // building either mends it or says what is in the way
    }
}

bool holds_its_packages(const recipe::Recipe& recipe, const fs::path& prefix, const Variables& caller) {
    try {
        const auto record = prefix::read_record(prefix);
        return record.settings == prefix::settings_digest(recipe.setup) &&
               prefix::is_in_place(prefix, record) && has_its_sources(recipe, prefix, caller) &&
               prefix::is_whole(prefix);
    } catch (const std::exception&) {
        return false;
    }
}

void note_sources(const SourceBuilds& builds, const lock::Lock& lock, std::vector<prefix::Item>& items) {
    Json noted;
    for (const auto& pin : lock.pins) {
        if (const auto* folder = pin.artifact.from<sources::FromFolder>()) {
            noted[folder->url] = builds.inputs_of(pin.artifact).to_json();
        }
    }
    if (!noted.empty()) {
        items.push_back({.path = std::string(sources_file), .bytes = to_text(noted, false)});
    }
}

Stamp::Stamp(const recipe::Recipe& recipe, const Checking& checking, bool rebuild)
    // No digest can cover what the user's own commands read.
    : recipe_(recipe), checking_(checking), may_repeat_(!rebuild && recipe.setup.check_commands.empty()),
      inputs_(fmt::format("{} {} {} {}", checking.level ? to_string(*checking.level) : "",
                          full_path(recipe.file()).string(), recipe.setup.name,
                          prefix::to_text(recipe.setup.sandbox))) {
    inputs_ += why_cannot_run(recipe.spec.target.platform, checking.caller);
    // Other targets have their parts of the lock to keep fresh, too.
    for (const auto& target : recipe.targets) {
        auto spec = recipe.spec;
        spec.target = target;
        inputs_ += " " + target.name + spec.digest().hex();
    }
    for (const auto& file : {fs::path("/proc/self/exe"), checking.probe}) {
        std::error_code ignored;
        inputs_ += fmt::format(" {}", fs::last_write_time(file, ignored).time_since_epoch().count());
    }
    for (const auto& path : recipe.setup.check_code.empty()
                                ? Strings()
                                : pybuild::list_folder(recipe.spec.folder / ".", checking.caller)) {
        if (path.ends_with(".py") || path.ends_with(".ipynb")) {
            inputs_ += " " + path + " " + pybuild::status_of(recipe.spec.folder / path);
        }
    }
    // What was loaded, or run on a GPU, holds only for this host as it is now.
    if (checking.level != certify::Level::linked) {
        host_ = Sha256::of(try_read_file("/proc/sys/kernel/random/boot_id").value_or("") +
                           value_of(checking.caller, "CUDA_VISIBLE_DEVICES") + " " +
                           value_of(checking.caller, "LD_LIBRARY_PATH"))
                    .hex();
    }
}

std::string Stamp::key_of(const fs::path& prefix) const {
    return Sha256::of(inputs_ + try_read_file(prefix / prefix::record_file).value_or("") +
                      installed_packages(prefix))
        .hex();
}

std::optional<Json> Stamp::earlier_report(const fs::path& prefix) {
    const auto json = Json::parse(try_read_file(prefix / prefix::stamp_file).value_or(""), nullptr, false);
    const auto build = string_at(json, "build");
    const bool is_new = first_seen_.try_emplace(prefix, build).first->second != build;
    if (checking_.level == certify::Level::gpu ||
        !(is_new || (may_repeat_ && string_at(json, "host") == host_)) ||
        string_at(json, "key") != key_of(prefix) || !is_current(recipe_, prefix, checking_.caller)) {
        return std::nullopt;
    }
    return json.at("report");
}

void Stamp::write(const fs::path& prefix, const Json& report) const {
    const Json json{{"key", key_of(prefix)}, {"host", host_}, {"build", random_suffix()}, {"report", report}};
    replace_file(prefix / prefix::stamp_file, to_text(json, false));
}

} // namespace gpuenv::driver
