#include "driver/enter.hpp"

#include "common/ownership.hpp"
#include "common/relative_path.hpp"
#include "driver/use.hpp"
#include "prefix/job.hpp"
#include "prefix/places.hpp"
#include "sandbox/home.hpp"

#include <unistd.h>

namespace gpuenv::driver {
namespace {

using Isolation = Entry::Isolation;

sandbox::Bind resolve(const recipe::BindChoice& choice, const fs::path& folder, const Variables& caller) {
    const auto path_of = [&](const std::string& text) -> fs::path {
        const bool in_home = text == "~" || text.starts_with("~/");
        return in_home ? value_of(caller, "HOME") + text.substr(1) : (folder / text).string();
    };
    std::error_code failed;
    const auto source = fs::canonical(path_of(choice.source), failed);
    if (failed) {
        throw Error(
            Code::bad_usage, fmt::format("cannot bind `{}`: {}", choice.str(), failed.message()),
            fmt::format("name a file or folder that exists, with --bind or under the recipe's `sandbox`{}",
                        contains(choice.source, "$") ? "; variables are not expanded there" : ""));
    }
    const fs::path target =
        normal_path(path_of(choice.target.empty() ? choice.source : choice.target).string());
    if (target == "/") {
        throw Error(Code::bad_usage, fmt::format("binding `{}` would cover the whole sandbox", choice.str()),
                    "bind the folders that are needed, or run with --no-sandbox");
    }
    return {source, target, choice.writable};
}

/// A bind at its own path goes by the links on the way there, as the host's programs do.
void add_binds(const std::vector<recipe::BindChoice>& choices, const fs::path& folder,
               sandbox::Request& request) {
    for (const auto& choice : choices) {
        auto bind = resolve(choice, folder, request.caller);
        if (choice.target.empty()) {
            bind.target = sandbox::trace_links(bind.target, request.project.links);
        }
        request.binds.push_back(bind);
    }
}

/// A prefix that is also the project's folder is writable, but for what gpuenv put there.
void open_shared_prefix(const fs::path& prefix, sandbox::Request& request) {
    request.binds.push_back({prefix, prefix});
    for (const auto& name : common::Ownership(prefix, prefix).top_names()) {
        if (!fs::is_symlink(prefix / name)) {
            request.binds.push_back({prefix / name, prefix / name, false});
        }
    }
}

/// A rebuild moves gpuenv's own folders aside, and would take with them what the job writes there.
bool writes_into(const fs::path& prefix, const std::vector<sandbox::Bind>& binds) {
    return std::ranges::any_of(binds, [&](const sandbox::Bind& bind) {
        return bind.writable && is_within(bind.source, prefix) &&
               (bind.source == prefix || common::Ownership(prefix, prefix)
                                             .top_names()
                                             .contains(*bind.source.lexically_relative(prefix).begin()));
    });
}

void add_variables(const std::vector<recipe::VariableChoice>& choices, const Variables& caller,
                   Variables& variables) {
    for (const auto& choice : choices) {
        if (choice.value) {
            variables[choice.name] = *choice.value;
        }
        for (const auto& [name, value] : choice.value ? Variables() : caller) {
            if (glob_matches(choice.name, name)) {
                variables[name] = value;
            }
        }
    }
}

/// Passes the caller's settings that the environment does not set itself, and returns the files that they
/// name.
std::vector<fs::path> pass_settings(const recipe::PassedVariables& passed, sandbox::Request& request) {
    std::vector<fs::path> files;
    for (const auto& [name, value] : request.caller) {
        if ((any_glob_matches(passed.pass, name) || any_glob_matches(passed.files, name)) &&
            !any_glob_matches(passed.never, name) && !request.activation.variables.contains(name)) {
            request.variables.emplace(name, value);
        }
    }
    for (const auto& [name, value] : request.activation.applied_to({}, request.variables)) {
        for (const fs::path path : any_glob_matches(passed.files, name) ? split(value, ':') : Strings()) {
            const auto real = sandbox::real_path(path);
            if (!path.is_absolute() || real.empty() || real == "/") {
                continue;
            }
            sandbox::trace_links(path, request.project.links);
            const auto holds_it = [&](const fs::path& shown) { return is_within(real, shown); };
            if (!sandbox::in_base_system(real) && !holds_it(request.prefix.target) &&
                std::ranges::none_of(request.project.folders, holds_it)) {
                files.push_back(real);
            }
        }
    }
    return files;
}

/// What cannot be honoured without namespaces; empty when there is nothing.
std::string needs_isolation(const Entry& entry, const std::vector<sandbox::Bind>& binds) {
    const bool mounts = std::ranges::any_of(binds, [](const sandbox::Bind& bind) {
        std::error_code ignored;
        return !bind.writable || !fs::equivalent(bind.source, bind.target, ignored);
    });
    return entry.isolation == Isolation::required ? "--require-sandbox"
           : !entry.network                       ? "--no-network"
           : mounts                               ? "a --bind that is read-only or has a target"
                                                  : "";
}

/// Empty where the prefix is someone else's, and Python then compiles on each start.
fs::path bytecode_folder(const fs::path& prefix) {
    const auto folder = prefix / prefix::bytecode_cache;
    std::error_code ignored;
    fs::create_directory(folder, ignored);
    return ::access(folder.c_str(), W_OK) == 0 ? folder : fs::path();
}

int enter_plainly(const fs::path& prefix, prefix::Job& job, const Entry& entry,
                  const recipe::SandboxChoice& choice) {
    auto binds = mapped<sandbox::Bind>(
        entry.asked.binds, [&](const auto& bind) { return resolve(bind, fs::current_path(), entry.caller); });
    if (const auto option = needs_isolation(entry, binds); !option.empty()) {
        throw Error(Code::bad_usage, fmt::format("{} needs the sandbox, which is turned off", option),
                    entry.isolation == Isolation::none
                        ? "leave one of the two out"
                        : "add --require-sandbox, which overrules `sandbox: off`");
    }
    Variables variables;
    add_variables(choice.variables, entry.caller, variables);
    add_variables(entry.asked.variables, entry.caller, variables);
    job.start(false);
    return become({entry.command, activation_of(prefix, job.record()).applied_to(entry.caller, variables)});
}

void list_dropped(const Variables& caller, const Variables& inside, Progress& progress) {
    Strings dropped;
    for (const auto& [name, value] : caller) {
        if (!inside.contains(name)) {
            dropped.push_back(name);
        }
    }
    if (!dropped.empty()) {
        progress.detail("Dropped these variables, which --env passes: " + join(dropped, " "));
    }
}

} // namespace

void check_binds(const std::vector<recipe::BindChoice>& binds, const fs::path& folder,
                 const Variables& caller) {
    for (const auto& bind : binds) {
        resolve(bind, folder, caller);
    }
}

int enter(const fs::path& prefix, const Entry& entry, Progress& progress,
          const std::function<void(const Finding&)>& show) {
    prefix::Job job(prefix);
    require_runnable(prefix);
    const auto& record = job.record();
    const auto& choice = entry.from_recipe ? *entry.from_recipe : record.sandbox;
    if (entry.isolation == Isolation::none || (choice.off && entry.isolation != Isolation::required)) {
        return enter_plainly(prefix, job, entry, choice);
    }

    auto request = sandbox_for(prefix, record, fs::current_path(), entry.caller);
    add_variables(choice.variables, entry.caller, request.variables);
    add_variables(entry.asked.variables, entry.caller, request.variables);
    add_binds(choice.binds, recipe_folder(prefix, record), request);
    add_binds(entry.asked.binds, request.folder, request);
    const auto needed = needs_isolation(entry, request.binds);
    if (recipe_folder(prefix, record) == prefix) {
        const auto users = std::exchange(request.binds, {});
        open_shared_prefix(prefix, request);
        append(request.binds, users);
    }
    append(request.files, pass_settings(entry.passed, request));
    request.network = entry.network;
    request.devices = entry.devices;
    request.bytecode = bytecode_folder(prefix);
    const auto home = sandbox::make_home(
        entry.home.empty() ? prefix::home_of(prefix::base_of(prefix, record)) : entry.home, entry.caller);
    request.home = home.path;

    const sandbox::Sandbox sandbox(request);
    if (sandbox.isolated()) {
        sandbox::furnish(home, request.project.top, entry.caller, progress);
    } else {
        sandbox::abandon(home);
        auto finding = sandbox.obstacle(needed.empty() ? "only the variables are cleaned"
                                                       : needed + " cannot be honoured");
        if (!needed.empty()) {
            finding.severity = Severity::error;
            throw Error(Fault::environment, {finding});
        }
        show(finding);
    }
    if (const auto& links = request.project.passed_over; sandbox.isolated() && !links.empty()) {
        show(Finding::warning(
            Code::too_many_links,
            fmt::format("{} links, such as {}, were not followed, since the project has too many",
                        links.size(), links.front().string()),
            "bind the folder that they lead into, under `sandbox` in the recipe", links.front().string()));
    }
    list_dropped(entry.caller, sandbox.variables(), progress);
    job.start(sandbox.isolated() && !writes_into(prefix, request.binds));
    return become(sandbox.launch(entry.command));
}

} // namespace gpuenv::driver
