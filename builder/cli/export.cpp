#include "cli/command.hpp"
#include "driver/base.hpp"
#include "driver/targets.hpp"
#include "export/pins.hpp"
#include "recipe/requirements_file.hpp"
#include "support/json.hpp"

#include <fmt/format.h>

namespace gpuenv::cli {
namespace {

exports::Addresses addresses_of(pypi::Indexes& indexes, const fs::path& folder, const fs::path& output) {
    const auto local_path = [folder, output](const std::string& url) {
        const auto path = recipe::local_path(url, fs::absolute(folder / "."));
        return path
                   ? "./" +
                         path->lexically_relative(
                                 fs::absolute(output.empty() ? "-" : output).lexically_normal().parent_path())
                             .string()
                   : "";
    };
    const auto index_option = [&indexes, local_path](const std::string& index) {
        if (!index.starts_with(pypi::flat_index)) {
            return "--extra-index-url " + indexes.address(index).shown();
        }
        const auto name = index.substr(pypi::flat_index.size());
        return "--find-links " + (name.starts_with('.') ? local_path(name) : indexes.address(name).shown());
    };
    return {[&indexes](const sources::Artifact& artifact) { return indexes.locate(artifact).shown(); },
            index_option, local_path};
}

std::string format_of(const Arguments& arguments) {
    const auto ending = fs::path(arguments.one("--output")).extension();
    return arguments.has("--format") ? arguments.one("--format")
           : ending == ".toml"       ? "pylock"
           : ending == ".json"       ? "cyclonedx"
                                     : "requirements";
}

/// The user's own requirements file is an input, and easy to name by mistake.
void refuse_to_overwrite(const fs::path& output) {
    const auto start =
        fs::is_regular_file(output) ? std::optional(File::open(output).read_at(0, 512)) : std::nullopt;
    const bool is_own = start && (start->empty() || start->starts_with("# Exported by gpuenv") ||
                                  (contains(*start, "CycloneDX") && contains(*start, R"("name": "gpuenv")")));
    if (path_exists(output) && !is_own) {
        throw Error(Code::bad_output,
                    fmt::format("{} is in the way, and gpuenv did not export it", output.string()),
                    "name another file, or remove that one");
    }
}

Report run_export(const Context& context) {
    const auto& arguments = context.arguments;
    const fs::path output = arguments.one("--output");
    refuse_to_overwrite(output);
    driver::Supplies supplies(context.settings(), context.console);
    const auto recipe =
        supplies.open_recipe(arguments.one("recipe"), selection_of(arguments, Purpose::develop));
    const auto format = format_of(arguments);
    const driver::LockPolicy policy{.locked = arguments.has("--locked")};

    // Only the binaries tell all that is needed, and only the archives their licences.
    std::vector<exports::Licence> licences;
    const auto earlier = driver::earlier_lock(recipe);
    if (!earlier || earlier->target.name != recipe.spec.target.name || !earlier->is_for(recipe.spec) ||
        format == "cyclonedx") {
        licences = driver::licences_of(*driver::relock(supplies, recipe, policy).settled.environment);
    }
    const auto lock = driver::earlier_lock(recipe).value().with_groups(recipe.spec.chosen_groups);
    const auto addresses = addresses_of(supplies.catalog().indexes, recipe.spec.folder, output);
    const auto exported =
        format == "cyclonedx"
            ? exports::Exported{exports::cyclonedx(recipe.setup.name, lock.pins, licences), {}}
        : format == "pylock" ? exports::pylock_toml(lock, addresses)
                             : exports::requirements_txt(lock, addresses);
    if (!output.empty()) {
        refuse_to_overwrite(output);
        replace_file(full_path(output), exported.text);
    }
    return {output.empty() ? exported.text : fmt::format("Wrote {}\n", output.string()),
            [=](Json& json) {
                json.update({{"format", format},
                             {"file", output.empty() ? Json() : Json(output.string())},
                             {"text", exported.text}});
            },
            exported.left_out};
}

} // namespace

Command export_command() {
    return {"export",
            "Write a recipe's lock for pip or uv, or as an SBOM",
            "gpuenv export recipe.yaml -o pylock.toml",
            {recipe_argument,
             {"--format",
              "requirements, pylock or cyclonedx; by default as the file's name says",
              Option::Takes::one,
              "FORMAT",
              {"requirements", "pylock", "cyclonedx"}},
             {"-o,--output", "The file; by default standard output", Option::Takes::one, "FILE"},
             {"--locked", "Fail if the lock is missing or stale"},
             target_option,
             group_option,
             no_group_option,
             platform_option,
             offline_option},
            run_export};
}

} // namespace gpuenv::cli
