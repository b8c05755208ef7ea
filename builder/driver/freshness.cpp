#include "driver/freshness.hpp"

#include "prefix/contents.hpp"
#include "prefix/inventory.hpp"
#include "prefix/record.hpp"
#include "recipe/requirements_file.hpp"
#include "support/json.hpp"

namespace gpuenv::driver {
namespace {

constexpr std::string_view sources_file = ".gpuenv/sources.json";

/// Parsing a lock takes longer than all else here, and only one that was saved in another way needs it.
bool has_its_lock(const recipe::Recipe& recipe, const prefix::Record& record) {
    const auto text = try_read_input(recipe.lock_file()).value_or("");
    if (!record.recipe.empty() && record.lock == "sha256:" + Sha256::of(text).hex()) {
        return record.recipe == recipe.digest().hex();
    }
    const auto lock = resolve::parse_lock(text, recipe.lock_file().string());
    const auto is_folder = [](const resolve::Pin& pin) { return pin.artifact.is_folder(); };
    // The first release noted neither the recipe nor the sources.
    return lock.recipe_digest == recipe.digest() && record.lock == prefix::lock_digest(lock) &&
           (!record.recipe.empty() || std::ranges::none_of(lock.pins, is_folder));
}

/// A folder's code is not in the lock.
bool has_its_sources(const recipe::Recipe& recipe, const fs::path& prefix, const Variables& caller) {
    const auto noted = Json::parse(try_read_file(prefix / sources_file).value_or("{}"));
    return std::all_of(noted.items().begin(), noted.items().end(), [&](const auto& folder) {
        return pybuild::Inputs::from_json(folder.value())
            .hold_for(recipe::local_path(folder.key(), recipe.file.parent_path() / ".").value(), caller);
    });
}

} // namespace

bool is_current(const recipe::Recipe& recipe, const fs::path& prefix, const Variables& caller) {
    try {
        const auto record = prefix::read_record(prefix);
        return record.settings == prefix::settings_digest(recipe) && prefix::is_in_place(prefix, record) &&
               has_its_lock(recipe, record) && has_its_sources(recipe, prefix, caller) &&
               prefix::is_whole(prefix);
    } catch (const std::exception&) {
        return false; // building either mends it or says what is in the way
    }
}

void note_sources(const SourceBuilds& builds, const resolve::Lock& lock, const fs::path& prefix) {
    Json noted;
    for (const auto& pin : lock.pins) {
        if (pin.artifact.is_folder()) {
            noted[pin.artifact.url] = builds.inputs_of(pin.artifact).to_json();
        }
    }
    if (!noted.empty()) {
        write_new_file(prefix / sources_file, to_text(noted, false));
    }
}

} // namespace gpuenv::driver
