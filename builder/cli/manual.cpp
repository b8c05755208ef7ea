#include "cli/command.hpp"
#include "cli/render.hpp"

#include <fmt/format.h>

namespace gpuenv::cli {
namespace {

constexpr std::string_view recipe_schema =
#include "embedded/recipe.schema.json.inc"
    ;

constexpr std::string_view closing = R"(.SH ENVIRONMENT
.TP
.B GPUENV_CACHE_DIR
Downloads, and what is made from them.
.TP
.B GPUENV_INDEX_URL, GPUENV_CONDA_URL, GPUENV_REDIST_URL, GPUENV_PYTORCH_URL
Mirrors.
Without them, the settings of pip, uv and conda are followed.
.TP
.B GPUENV_RECIPES
Folders of further knowledge about packages.
.TP
.B NO_COLOR, SOURCE_DATE_EPOCH, SSL_CERT_FILE, https_proxy, no_proxy, NETRC
As elsewhere.
.SH EXIT STATUS
0 when done; 1 when the environment cannot work; 2 for bad arguments or input;
3 for a failure of the network, a checksum or the disk.
)";

std::string roff(std::string_view text) {
    return replace_all(replace_all(text, "\\", "\\e"), "-", "\\-");
}

std::string describe(const std::vector<Option>& options) {
    std::string text;
    for (const auto& option : options) {
        const auto name = option.name.starts_with('-') ? replace_all(option.name, ",", ", ") + " " : "";
        text += fmt::format(".TP\n.B {}\n{}.\n", roff(trim(name + option.value_name)), roff(option.help));
    }
    return text;
}

Report manual(const Context& /*context*/) {
    auto text = fmt::format(".TH GPUENV 1 \"\" \"gpuenv {}\"\n.SH NAME\ngpuenv \\- {}\n.SH SYNOPSIS\n.B "
                            "gpuenv\n.I command\n.RI [ options ]\n.SH OPTIONS\n{}.SH COMMANDS\n",
                            GPUENV_VERSION, program_summary, describe(common_options));
    for (const auto& command : all_commands()) {
        text += fmt::format(".SS {}\n{}.\n{}.PP\nExample:\n.B {}\n", command.name, roff(command.summary),
                            describe(command.options), roff(command.example));
    }
    return text_report(text + std::string(closing));
}

} // namespace

Command manual_command() {
    return {"manual", "Print the man page", "gpuenv manual | man -l -", {}, manual};
}

Command schema_command() {
    return {"schema",
            "Print the JSON Schema of a recipe, for editors",
            "gpuenv schema > recipe.schema.json",
            {},
            [](const Context&) { return text_report(std::string(recipe_schema)); }};
}

} // namespace gpuenv::cli
