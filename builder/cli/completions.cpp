#include "cli/command.hpp"
#include "cli/render.hpp"
#include "support/json.hpp"

#include <fmt/format.h>

namespace gpuenv::cli {
namespace {

std::vector<Option> options_of(const Command& command) {
    auto options = command.options;
    append(options, common_options);
    options.push_back({"-h,--help", "Print the help"});
    return options;
}

bool is_flag(const Option& option) {
    return option.name.starts_with('-');
}

std::string for_bash() {
    Strings names;
    std::string cases;
    for (const auto& command : all_commands()) {
        names.push_back(command.name);
        Strings flags;
        Strings values;
        for (const auto& option : options_of(command)) {
            append(is_flag(option) ? flags : values,
                   is_flag(option) ? split(option.name, ',') : option.choices);
            if (is_flag(option) && !option.choices.empty()) {
                cases += fmt::format("    {}:*:{}) words='{}' ;;\n", command.name, option.name,
                                     join(option.choices, " "));
            }
        }
        cases += fmt::format("    {0}:-*:*) words='{1}' ;;\n    {0}:*) words='{2}' ;;\n", command.name,
                             join(flags, " "), join(values, " "));
    }
    return fmt::format(R"sh(_gpuenv() {{
    local current=${{COMP_WORDS[COMP_CWORD]}} command=${{COMP_WORDS[1]}} words='{} --help --version'
    [ "$COMP_CWORD" = 1 ] && command=
    case $command:$current:${{COMP_WORDS[COMP_CWORD - 1]}} in
{}    esac
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}}
complete -o default -F _gpuenv gpuenv
)sh",
                       join(names, " "), cases);
}

std::string for_zsh() {
    std::string names;
    std::string cases;
    for (const auto& command : all_commands()) {
        names += "\n        " + shell_quote(command.name + ":" + command.summary);
        cases += fmt::format("    {}) _arguments", command.name);
        for (const auto& option : options_of(command)) {
            const auto value = !option.takes_next_word() ? ""
                               : option.choices.empty()  ? ":value:_files"
                                                         : ":value:(" + join(option.choices, " ") + ")";
            const auto help = replace_all(replace_all(option.help, "]", "\\]"), ":", "\\:");
            for (const auto& name : split(option.name, ',')) {
                cases += " \\\n        " +
                         shell_quote(is_flag(option) ? fmt::format("{}[{}]{}", name, help, value) : value);
            }
        }
        cases += " ;;\n";
    }
    return fmt::format(R"sh(#compdef gpuenv
_gpuenv() {{
    local -a subcommands=({})
    (( CURRENT == 2 )) && {{ _describe command subcommands; return }}
    shift words
    (( CURRENT-- ))
    case $words[1] in
{}    esac
}}
if [[ $funcstack[1] == _gpuenv ]]; then _gpuenv "$@"; else compdef _gpuenv gpuenv; fi
)sh",
                       names, cases);
}

std::string for_fish() {
    std::string text;
    for (const auto& command : all_commands()) {
        text += fmt::format("complete -c gpuenv -n __fish_use_subcommand -f -a {} -d {}\n", command.name,
                            shell_quote(command.summary));
        for (const auto& option : options_of(command)) {
            std::string line;
            for (const auto& name : is_flag(option) ? split(option.name, ',') : Strings()) {
                line += name.starts_with("--") ? " -l " + name.substr(2) : " -s " + name.substr(1);
            }
            line += is_flag(option) && option.takes_next_word() ? " -r" : "";
            line += option.choices.empty() ? "" : " -f -a " + shell_quote(join(option.choices, " "));
            if (!line.empty()) {
                text += fmt::format("complete -c gpuenv -n '__fish_seen_subcommand_from {}'{} -d {}\n",
                                    command.name, line, shell_quote(option.help));
            }
        }
    }
    return text;
}

Report run_completions(const Context& context) {
    const auto shell = context.arguments.one("shell");
    return text_report(shell == "bash" ? for_bash() : shell == "zsh" ? for_zsh() : for_fish());
}

} // namespace

Command completions_command() {
    return {"completions",
            "Print a shell's completions",
            "source <(gpuenv completions bash)",
            {{"shell", "bash, zsh or fish", Option::Takes::one, "SHELL", {"bash", "zsh", "fish"}}},
            run_completions};
}

} // namespace gpuenv::cli
