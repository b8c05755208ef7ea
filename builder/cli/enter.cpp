#include "cli/enter.hpp"

#include "cli/settings.hpp"
#include "driver/build.hpp"
#include "driver/use.hpp"

#include <unistd.h>

#include <cstring>

namespace gpuenv::cli {
namespace {

Error bad_value(const std::string& option, const std::string& value, std::string_view fault,
                std::string hint) {
    return {Fault::input, "bad-usage", fmt::format("{} `{}` {}", option, value, fault), std::move(hint)};
}

sandbox::Bind parse_bind(const std::string& text) {
    auto parts = split(text, ':');
    const bool writable = parts.size() == 1 || parts.back() != "ro";
    if (parts.size() > 1 && (parts.back() == "ro" || parts.back() == "rw")) {
        parts.pop_back();
    }
    const std::string hint = "write SOURCE, SOURCE:TARGET, or either with :ro at its end";
    if (parts.size() > 2 || parts.front().empty() || (parts.size() == 2 && !parts.back().starts_with('/'))) {
        throw bad_value("--bind", text, "is not a path, or a path and an absolute target", hint);
    }
    std::error_code failed;
    const auto source = fs::canonical(parts.front(), failed);
    if (failed) {
        throw bad_value("--bind", text, "cannot be used: " + failed.message(),
                        "name a file or folder that exists");
    }
    const fs::path target = normal_path(fs::absolute(parts.back()).string());
    if (target == "/") {
        throw bad_value("--bind", text, "would cover the whole sandbox", "bind the folders that are needed");
    }
    // A link within the working folder is there already, and leads to the source's own path.
    const bool by_link = parts.size() == 1 && sandbox::is_within(target, fs::current_path());
    return {source, by_link ? source : target, writable};
}

void add_variable(const std::string& text, const Variables& caller, Variables& variables) {
    const std::string name(cut(text, "=").first);
    if (name.empty()) {
        throw bad_value("--env", text, "names no variable", "write NAME or NAME=VALUE");
    }
    if (name != text) {
        variables[name] = cut(text, "=").second;
    } else if (caller.contains(name)) {
        variables[name] = caller.at(name);
    }
}

void choose_gpus(const std::string& text, Variables& variables) {
    if (text == "all") {
        return;
    }
    const auto is_gpu = [](const std::string& each) {
        return parse_number(each) || each.starts_with("GPU-") || each.starts_with("MIG-");
    };
    if (text != "none" && !std::ranges::all_of(split(text, ','), is_gpu)) {
        throw bad_value("--gpus", text, "is not a list of GPUs",
                        "write all, none, or numbers or UUIDs from `nvidia-smi -L`, such as 0,2");
    }
    variables["CUDA_VISIBLE_DEVICES"] = text == "none" ? "" : text;
    variables["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID"; // the order of nvidia-smi
}

fs::path find_or_build(const Context& context) {
    const auto& arguments = context.arguments;
    const fs::path given = arguments.one("environment");
    if (fs::is_directory(given)) {
        return fs::canonical(given);
    }
    driver::Workspace workspace(context.settings(), given, context.console);
    const auto prefix = driver::default_prefix(workspace.recipe());
    if (!driver::is_current(workspace, prefix)) {
        const auto built = driver::build(
            workspace, {{.locked = arguments.has("--locked")}, {}, {}, own_probe(), all_variables()});
        for (const auto& finding : built.settled.findings) {
            context.console.show(finding);
        }
        context.console.step("Built " + built.prefix.string());
    }
    return fs::canonical(prefix);
}

/// The option that cannot be honoured without namespaces; empty when there is none.
std::string needs_isolation(const Arguments& arguments, const std::vector<sandbox::Bind>& binds) {
    for (const auto* option : {"--require-sandbox", "--no-network"}) {
        if (arguments.has(option)) {
            return option;
        }
    }
    const bool mounts = std::ranges::any_of(binds, [](const sandbox::Bind& bind) {
        std::error_code ignored;
        return !bind.writable || !fs::equivalent(bind.source, bind.target, ignored);
    });
    return mounts ? "--bind" : "";
}

/// Empty where the prefix is someone else's, and Python then compiles on each start.
fs::path bytecode_folder(const fs::path& prefix) {
    const auto folder = prefix / ".gpuenv/bytecode";
    std::error_code ignored;
    fs::create_directory(folder, ignored);
    return ::access(folder.c_str(), W_OK) == 0 ? folder : fs::path();
}

} // namespace

std::vector<Option> sandbox_options() {
    return {{"environment", "A prefix, or a recipe, which is built first if it must be", Option::Takes::one,
             "RECIPE|PREFIX"},
            {"--bind", "Also show this file or folder; may be repeated", Option::Takes::repeated,
             "SOURCE[:TARGET][:ro]"},
            {"--env", "Set a variable, or pass this shell's; may be repeated", Option::Takes::repeated,
             "NAME[=VALUE]"},
            {"--no-network", "Allow no network but a loopback of its own"},
            {"--gpus", "all, none, or a list such as 0,2", Option::Takes::one, "GPUS"},
            {"--require-sandbox", "Refuse to run where there can be no sandbox"},
            {"--locked", "When building, fail if the lock is missing or stale"},
            offline_option};
}

Report enter(const Context& context, const Strings& command, const Variables& variables) {
    const auto& arguments = context.arguments;
    const auto caller = all_variables();
    // Options are read first, so that a mistake in one does not cost a build.
    std::vector<sandbox::Bind> binds;
    for (const auto& text : arguments.all("--bind")) {
        binds.push_back(parse_bind(text));
    }
    auto chosen = variables;
    for (const auto& text : arguments.all("--env")) {
        add_variable(text, caller, chosen);
    }
    if (arguments.has("--gpus")) {
        choose_gpus(arguments.one("--gpus"), chosen);
    }

    const auto prefix = find_or_build(context);
    auto request = driver::sandbox_for(prefix, prefix::read_record(prefix), fs::current_path(), caller);
    chosen.merge(request.variables);
    request.variables = chosen;
    request.binds = binds;
    request.network = !arguments.has("--no-network");
    request.devices = arguments.one("--gpus") != "none";
    request.bytecode = bytecode_folder(prefix);

    const sandbox::Sandbox sandbox(request);
    if (!sandbox.isolated()) {
        if (const auto option = needs_isolation(arguments, binds); !option.empty()) {
            auto finding = sandbox.obstacle(option + " cannot be honoured");
            finding.severity = Severity::error;
            throw Error(Fault::environment, {finding});
        }
        context.console.show(sandbox.obstacle("only the variables are cleaned"));
    }
    const int cause = become(sandbox.launch(command));
    const Finding failure{
        Severity::error, "cannot-run",
        fmt::format("cannot run {}: {}", command.front(), std::strerror(cause)), command.front(),
        "name a program of the prefix, the base system or the working folder, or --bind its folder"};
    return {{}, {}, {failure}, cause == ENOENT ? 127 : 126};
}

} // namespace gpuenv::cli
