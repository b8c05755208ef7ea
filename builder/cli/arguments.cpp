#include "cli/arguments.hpp"

#include <CLI/CLI.hpp>

namespace gpuenv::cli {
namespace {

void declare(CLI::App& app, const Option& option) {
    if (option.takes == Option::Takes::nothing) {
        app.add_flag(option.name)->description(option.help);
        return;
    }
    auto* added = app.add_option(option.name)->description(option.help)->option_text(option.value_name);
    if (option.takes == Option::Takes::many || option.takes == Option::Takes::rest) {
        added->expected(0, CLI::detail::expected_max_vector_size)->allow_extra_args()->take_all();
    } else if (option.takes == Option::Takes::repeated) {
        added->take_all();
    } else {
        added->required(!option.name.starts_with('-') && option.takes == Option::Takes::one);
    }
    if (!option.choices.empty()) {
        added->check(CLI::IsMember(option.choices));
    }
}

void collect(const CLI::App& app, Arguments& arguments) {
    for (const auto* option : app.get_options()) {
        if (option->count() == 0) {
            continue;
        }
        auto& values = arguments.given[option->get_name()];
        append(values, option->results());
        std::erase(values, "");
    }
}

/// Where the words of another program begin, which must not be parsed, and the argument that takes them.
std::pair<Strings::const_iterator, std::string> find_rest(const Strings& words,
                                                          const std::vector<Command>& commands) {
    const auto word =
        std::ranges::find_if(words, [](const std::string& each) { return !each.starts_with('-'); });
    for (const auto& command : commands) {
        const auto rest = std::ranges::find(command.options, Option::Takes::rest, &Option::takes);
        if (word != words.end() && *word == command.name && rest != command.options.end()) {
            return {std::find(word, words.end(), "--"), rest->name};
        }
    }
    return {words.end(), ""};
}

Error bad_usage(const std::string& message, const Strings& words, const std::vector<Command>& commands) {
    Strings names;
    for (const auto& command : commands) {
        names.push_back(command.name);
    }
    const auto word =
        std::ranges::find_if(words, [](const std::string& each) { return !each.starts_with('-'); });
    if (word == words.end() || has(names, *word)) {
        return {Fault::input, "bad-usage", message,
                fmt::format("see `gpuenv {}--help`", word == words.end() ? "" : *word + " ")};
    }
    const auto meant = nearest(*word, names);
    return {Fault::input, "bad-usage", fmt::format("`{}` is not a command", *word),
            meant ? fmt::format("did you mean `{}`?", *meant) : "the commands are " + prose_list(names)};
}

} // namespace

Invocation parse_arguments(const Strings& words, const std::vector<Command>& commands,
                           const std::vector<Option>& common) {
    CLI::App app(program_summary + ".", "gpuenv");
    app.set_version_flag("--version", "gpuenv " GPUENV_VERSION);
    app.require_subcommand(1);
    for (const auto& option : common) {
        declare(app, option);
    }
    for (const auto& command : commands) {
        auto* sub = app.add_subcommand(command.name, command.summary)->footer("Example: " + command.example);
        for (const auto* options : {&command.options, &common}) {
            for (const auto& option : *options) {
                declare(*sub, option);
            }
        }
    }

    Invocation invocation;
    const auto [dashes, rest] = find_rest(words, commands);
    try {
        app.parse(Strings(std::make_reverse_iterator(dashes), words.rend()));
    } catch (const CLI::CallForHelp&) {
        invocation.text = app.help();
        return invocation;
    } catch (const CLI::CallForVersion&) {
        invocation.text = app.version() + "\n";
        return invocation;
    } catch (const CLI::ParseError& error) {
        throw bad_usage(error.what(), words, commands);
    }
    const auto* chosen = app.get_subcommands().front();
    invocation.command = &*std::ranges::find(commands, chosen->get_name(), &Command::name);
    collect(app, invocation.arguments);
    collect(*chosen, invocation.arguments);
    if (dashes != words.end()) {
        append(invocation.arguments.given[rest], Strings(dashes + 1, words.end()));
    }
    return invocation;
}

} // namespace gpuenv::cli
