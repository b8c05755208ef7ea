#include "cli/app.hpp"

#include "cli/arguments.hpp"
#include "support/json.hpp"

#include <csignal>
#include <cstdio>

namespace gpuenv::cli {
namespace {

Report dispatch(const Strings& words, const Defaults& defaults, Console& console) {
    const auto commands = all_commands();
    const auto invocation = parse_arguments(words, commands, common_options);
    if (invocation.command == nullptr) {
        return {invocation.text, {}};
    }

    const auto& arguments = invocation.arguments;
    console.set_verbosity(arguments.has("--verbose") ? Console::Verbosity::verbose
                          : arguments.has("--quiet") ? Console::Verbosity::quiet
                                                     : Console::Verbosity::normal);
    const auto settings = [&] {
        auto read = read_settings(defaults);
        read.network.offline = arguments.has("--offline");
        if (arguments.has("--platform")) {
            read.platform = platform::named(arguments.one("--platform"));
        }
        return read;
    };
    return invocation.command->run({arguments, console, settings});
}

Report dispatch_or_explain(const Strings& words, const Defaults& defaults, Console& console) {
    const auto failure = [](const Error& error) {
        return Report{{}, {}, error.findings(), static_cast<int>(error.fault())};
    };
    try {
        return dispatch(words, defaults, console);
    } catch (const Interrupted& interrupted) {
        std::raise(interrupted.signal);
        return {{}, {}, {}, 128 + interrupted.signal};
    } catch (const Error& error) {
        return failure(error);
    } catch (const fs::filesystem_error& error) {
        return failure({Code::disk, error.what(), "check the permissions and the free space"});
    } catch (const std::exception& error) {
        return failure(
            {Code::internal, error.what(), "this is a fault in gpuenv; please report it with the recipe"});
    }
}

std::string as_json(const Report& report) {
    Json json{{"ok", report.status == 0}};
    if (report.add_fields) {
        report.add_fields(json);
    }
    auto& findings = json["findings"] = Json::array();
    for (const auto& finding : report.findings) {
        findings.push_back({{"severity", to_string(finding.severity)},
                            {"code", to_string(finding.code)},
                            {"message", finding.message},
                            {"file", finding.file},
                            {"hint", finding.hint}});
    }
    return to_text(json);
}

} // namespace

std::vector<Command> all_commands() {
    return {init_command(),        build_command(),  add_command(),      remove_command(), resolve_command(),
            lock_command(),        tree_command(),   outdated_command(), why_command(),    certify_command(),
            run_command(),         shell_command(),  doctor_command(),   export_command(), cache_command(),
            completions_command(), manual_command(), schema_command()};
}

int run(const Strings& words, const Defaults& defaults) {
    Console console(variable("NO_COLOR").empty());
    const auto report = dispatch_or_explain(words, defaults, console);
    console.show(report.findings);
    // Looked for by hand, so that a command line that cannot be parsed is answered in JSON too.
    const auto own_words_end = std::find(words.begin(), end_of_own_words(words, all_commands()), "--");
    const auto output = std::find(words.begin(), own_words_end, "--json") != own_words_end
                            ? as_json(report)
                            : printable(report.text);
    std::fwrite(output.data(), 1, output.size(), stdout);
    return report.status;
}

} // namespace gpuenv::cli
