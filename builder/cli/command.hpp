#pragma once

#include "cli/console.hpp"
#include "driver/supplies.hpp"

#include <nlohmann/json_fwd.hpp>

namespace gpuenv::cli {

struct Option {
    /// `optional` is for a positional argument; `attached` is a flag that may end in `=VALUE`; `repeated`
    /// takes one value each time it is given; `rest` is another program's name and all that follows it,
    /// untouched; `others` is every later word but the command's own long options.
    enum class Takes { nothing, attached, one, optional, many, repeated, rest, others };

    std::string name; ///< "--locked", or "recipe" for a positional argument
    std::string help;
    Takes takes = Takes::nothing;
    std::string value_name = {};
    Strings choices = {};

    bool takes_next_word() const { return takes != Takes::nothing && takes != Takes::attached; }
};

class Arguments {
public:
    std::map<std::string, Strings> given;

    bool has(const std::string& name) const { return given.contains(name); }
    Strings all(const std::string& name) const { return has(name) ? given.at(name) : Strings{}; }
    std::string one(const std::string& name) const { return all(name).empty() ? "" : given.at(name).back(); }
};

/// What a command has to say: `text` for people, and for `--json` the fields beside `ok` and `findings`.
struct Report {
    std::string text;
    std::function<void(nlohmann::ordered_json&)> add_fields;
    std::vector<Finding> findings = {};
    int status = 0;
};

struct Context {
    const Arguments& arguments;
    Console& console;
    /// Read on demand, so that a command that needs no source is not stopped by a bad mirror setting.
    std::function<driver::Settings()> settings;
};

struct Command {
    std::string name;
    std::string summary;
    std::string example;
    std::vector<Option> options;
    Report (*run)(const Context& context);
};

inline const Option recipe_argument{
    "recipe", "A recipe, another tool's file, or a project's folder; by default this one",
    Option::Takes::optional, "[RECIPE]"};
inline const Option offline_option{"--offline", "Use only what is in the cache"};
inline const Option platform_option{"--platform",
                                    "For which machines: " + prose_list(platform::names(), "or"),
                                    Option::Takes::one, "PLATFORM", platform::names()};
inline const Option certify_option{"--certify",
                                   "The level that must be reached, and where to stop: linked, loaded or gpu",
                                   Option::Takes::one,
                                   "LEVEL",
                                   {"linked", "loaded", "gpu"}};
inline const Option target_option{"--target", "One of the recipe's `targets`, by default the first; or host",
                                  Option::Takes::one, "NAME"};
inline const Option group_option{"--group", "Take this group of packages too; may be repeated",
                                 Option::Takes::repeated, "NAME"};
inline const Option no_group_option{"--no-group", "Leave this group out; may be repeated",
                                    Option::Takes::repeated, "NAME"};

/// What those three options say.
inline recipe::Selection selection_of(const Arguments& arguments, recipe::Selection::Purpose purpose) {
    return {arguments.one("--target"), arguments.all("--group"), arguments.all("--no-group"), purpose};
}
using Purpose = recipe::Selection::Purpose;

/// In the order of the help.
std::vector<Command> all_commands();
inline const std::vector<Option> common_options{
    {"--json", "Print one JSON object, on failure too"},
    {"-q,--quiet", "Print no progress and no warnings"},
    {"-v,--verbose", "Also print notes, retries and every download"}};
inline const std::string program_summary = "Turns a short recipe into a reproducible GPU environment";

Command add_command();
Command remove_command();
Command tree_command();
Command outdated_command();
Command cache_command();
Command completions_command();
Command manual_command();
Command schema_command();
Command build_command();
Command certify_command();
Command doctor_command();
Command export_command();
Command init_command();
Command lock_command();
Command resolve_command();
Command run_command();
Command shell_command();
Command why_command();

} // namespace gpuenv::cli
