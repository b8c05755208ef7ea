#include "cli/arguments.hpp"

#include <CLI/CLI.hpp>

namespace gpuenv::cli {
namespace {

void declare(CLI::App& app, const Option& option) {
    if (option.takes == Option::Takes::nothing) {
        app.add_flag(option.name)->description(option.help);
        return;
    }
    if (option.takes == Option::Takes::attached) {
        app.add_flag(option.name)->description(option.help)->option_text(option.value_name)->take_last();
        return;
    }
    auto* added = app.add_option(option.name)->description(option.help)->option_text(option.value_name);
    if (option.takes == Option::Takes::many || option.takes == Option::Takes::others ||
        option.takes == Option::Takes::rest) {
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
        if (option->get_expected_max() == 0) {
            std::erase(values, "true"); // what a flag without a value is given
        }
    }
}

const Option* rest_of(const Command& command) {
    const auto rest = std::ranges::find(command.options, Option::Takes::rest, &Option::takes);
    return rest == command.options.end() ? nullptr : &*rest;
}

bool is_option(const std::string& word) {
    return word.starts_with('-');
}

bool is_executable(const fs::path& path) {
    return fs::is_regular_file(path) &&
           (fs::status(path).permissions() & fs::perms::owner_exec) != fs::perms::none;
}

/// Takes an option of the kind `others` out of `words`, with the words that are its own.
Arguments take_others(Strings& words, const std::vector<Command>& commands) {
    const auto name = std::ranges::find_if_not(words, is_option);
    const auto command =
        name == words.end() ? commands.end() : std::ranges::find(commands, *name, &Command::name);
    if (command == commands.end()) {
        return {};
    }
    const auto& options = command->options;
    const auto option = std::ranges::find(options, Option::Takes::others, &Option::takes);
    const auto start = option == options.end() ? words.end() : std::ranges::find(words, option->name);
    if (start == words.end()) {
        return {};
    }
    Strings own(words.begin(), start);
    Strings others;
    for (auto word = start + 1; word != words.end(); ++word) {
        const auto known = std::ranges::find(options, cut(*word, "=").first, &Option::name);
        if (!is_option(*word) || (known == options.end() && *word != "--json" && *word != "--help")) {
            others.push_back(*word);
            continue;
        }
        own.push_back(*word);
        if (known != options.end() && known->name == *word && known->takes_next_word() &&
            word + 1 != words.end()) {
            own.push_back(*++word);
        }
    }
    std::erase(others, "--");
    words = own;
    return {{{option->name, others}}};
}

Error bad_usage(const std::string& message, const Strings& words, const std::vector<Command>& commands) {
    auto names = mapped(commands, [](const auto& command) { return command.name; });
    const auto word = std::ranges::find_if_not(words, is_option);
    if (word == words.end() || has(names, *word)) {
        return {Code::bad_usage, message,
                fmt::format("see `gpuenv {}--help`", word == words.end() ? "" : *word + " ")};
    }
    const auto meant = nearest(*word, names);
    return {Code::bad_usage, fmt::format("`{}` is not a command", *word),
            meant ? fmt::format("did you mean `{}`?", *meant) : "the commands are " + prose_list(names)};
}

} // namespace

Strings::const_iterator end_of_own_words(const Strings& words, const std::vector<Command>& commands) {
    auto word = std::ranges::find_if_not(words, is_option);
    const auto command =
        word == words.end() ? commands.end() : std::ranges::find(commands, *word, &Command::name);
    if (command == commands.end() || rest_of(*command) == nullptr) {
        return words.end();
    }
    bool has_environment = false;
    bool has_packages = false;
    while (++word != words.end() && *word != "--") {
        // After --with there need be no environment, and a script brings its own.
        const bool is_program =
            word->ends_with(".py") || (has_packages && (!path_exists(*word) || is_executable(*word)));
        has_packages |= *word == "--with" || word->starts_with("--with=");
        if (!is_option(*word) && (std::exchange(has_environment, true) || is_program)) {
            break;
        }
        const auto option = std::ranges::find(command->options, *word, &Option::name);
        if (is_option(*word) && option != command->options.end() && option->takes_next_word() &&
            word + 1 != words.end()) {
            ++word;
        }
    }
    return word;
}

Invocation parse_arguments(Strings words, const std::vector<Command>& commands,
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
    invocation.arguments = take_others(words, commands);
    const auto rest = end_of_own_words(words, commands);
    try {
        app.parse(Strings(std::make_reverse_iterator(rest), words.crend()));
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
    if (rest != words.end()) {
        invocation.arguments.given[rest_of(*invocation.command)->name] = {*rest == "--" ? rest + 1 : rest,
                                                                          words.cend()};
    }
    return invocation;
}

} // namespace gpuenv::cli
