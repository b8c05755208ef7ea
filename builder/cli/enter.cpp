// `run` and `shell`.
#include "driver/enter.hpp"

#include "cli/command.hpp"
#include "cli/settings.hpp"
#include "driver/build.hpp"
#include "driver/freshness.hpp"
#include "prefix/staging.hpp"
#include "project/one_off.hpp"
#include "project/open.hpp"
#include "store/cache.hpp"

#include <cstring>

namespace gpuenv::cli {
namespace {

using Isolation = driver::Entry::Isolation;

template <class Choice>
std::vector<Choice> parse_all(const Arguments& arguments, const std::string& option) {
    std::vector<Choice> choices;
    for (const auto& text : arguments.all(option)) {
        try {
            choices.push_back(Choice::parse(text));
        } catch (const Error& error) {
            throw Error(Code::bad_usage, option + " " + error.what(), error.hint());
        }
    }
    return choices;
}

std::vector<recipe::VariableChoice> choose_gpus(const std::string& text) {
    const auto is_gpu = [](const std::string& each) {
        return parse_number(each) || each.starts_with("GPU-") || each.starts_with("MIG-");
    };
    if (text == "all") {
        return {};
    }
    if (text != "none" && !std::ranges::all_of(split(text, ','), is_gpu)) {
        throw Error(Code::bad_usage, fmt::format("--gpus `{}` is not a list of GPUs", text),
                    "write all, none, or numbers or UUIDs from `nvidia-smi -L`, such as 0,2");
    }
    return {{"CUDA_VISIBLE_DEVICES", text == "none" ? "" : text},
            {"CUDA_DEVICE_ORDER", "PCI_BUS_ID"}}; // the order of nvidia-smi
}

driver::Entry entry_of(const Arguments& arguments, const Strings& command, const Variables& variables) {
    if (arguments.has("--no-sandbox") && arguments.has("--require-sandbox")) {
        throw Error(Code::bad_usage, "--no-sandbox forbids what --require-sandbox asks for",
                    "leave one of the two out");
    }
    driver::Entry entry{command, all_variables(), recipe::load_passed_variables(knowledge_folders())};
    entry.asked.binds = parse_all<recipe::BindChoice>(arguments, "--bind");
    driver::check_binds(entry.asked.binds, fs::current_path(), entry.caller);
    for (const auto& [name, value] : variables) {
        entry.asked.variables.push_back({name, value});
    }
    append(entry.asked.variables, parse_all<recipe::VariableChoice>(arguments, "--env"));
    append(entry.asked.variables, choose_gpus(arguments.has("--gpus") ? arguments.one("--gpus") : "all"));
    entry.isolation = arguments.has("--no-sandbox")        ? Isolation::none
                      : arguments.has("--require-sandbox") ? Isolation::required
                                                           : Isolation::as_the_recipe_says;
    entry.network = !arguments.has("--no-network");
    entry.devices = arguments.one("--gpus") != "none";
    return entry;
}

/// A damaged one counts too, so that its error is told and it is not taken for a project.
bool is_prefix(const fs::path& path) {
    return !path.empty() && (path_exists(path / prefix::record_file) || path_exists(path / ".gpuenv/root") ||
                             path_exists(path / "pyvenv.cfg") || path_exists(path / "conda-meta"));
}

bool runs_a_script(const Arguments& arguments) {
    return !arguments.has("environment") && arguments.has("command") && !arguments.all("command").empty() &&
           arguments.all("command").front().ends_with(".py") &&
           fs::is_regular_file(arguments.all("command").front());
}

/// Without a word on targets or groups, those of the last build stay.
recipe::Recipe recipe_to_run(const Context& context, const project::LazyCatalog& catalog,
                             driver::Entry& entry) {
    const auto& arguments = context.arguments;
    const fs::path given = arguments.one("environment");
    const recipe::LazyKnowledge knowledge(knowledge_folders());
    const auto script = runs_a_script(arguments)
                            ? project::from_script(arguments.all("command").front(), knowledge, entry.caller)
                            : std::nullopt;
    auto recipe = script ? *script
                  : arguments.has("--with") && given.empty()
                      ? project::project_here(knowledge, catalog, entry.caller)
                      : project::open(given, knowledge, catalog, entry.caller);
    recipe.setup.knowledge = recipe::digest_of_knowledge(knowledge_folders());
    project::add_for_one_run(arguments.all("--with"), recipe);
    const auto asked = selection_of(arguments, Purpose::develop);
    recipe.select(asked.is_default() ? driver::last_selection(recipe) : asked);
    if (script || arguments.has("--with")) {
        const auto cache = context.settings().cache;
        project::move_to_cache(cache, recipe);
        store::mark_used(recipe.home);
        entry.home = cache / "runs" / "home";
    }
    return recipe;
}

fs::path find_or_build(const Context& context, driver::Entry& entry) {
    const auto& arguments = context.arguments;
    if (const fs::path given = arguments.one("environment"); is_prefix(given)) {
        if (arguments.has("--with") || !selection_of(arguments, Purpose::develop).is_default()) {
            throw Error(Code::bad_usage,
                        "a prefix is run as it was built, so it takes no packages, groups or target",
                        "name its recipe");
        }
        auto prefix = fs::canonical(given);
        context.console.show(prefix::tidy(prefix, {}));
        return prefix;
    }
    std::optional<driver::Supplies> made;
    const auto supplies = [&]() -> driver::Supplies& {
        return made ? *made : made.emplace(context.settings(), context.console);
    };
    const auto recipe =
        recipe_to_run(context, [&]() -> const sources::Catalog& { return supplies().catalog(); }, entry);
    entry.from_recipe = recipe.setup.sandbox;
    if (entry.isolation == Isolation::required ||
        (entry.isolation != Isolation::none && !recipe.setup.sandbox.off)) {
        driver::check_binds(entry.from_recipe->binds, fs::absolute(recipe.file()).parent_path(),
                            entry.caller);
    }
    driver::Site site(recipe, {}, context.console, [&](const fs::path& prefix) {
        return driver::is_current(recipe, prefix, entry.caller);
    });
    if (site.needs_build()) {
        supplies().admit(recipe.spec, recipe.setup.build_env);
        const auto built =
            driver::build(supplies(), recipe,
                          {{.locked = arguments.has("--locked")}, {{}, own_probe(), entry.caller}}, &site);
        context.console.show(built.settled.findings);
        context.console.show(built.upkeep);
        context.console.step("Built " + built.prefix.string());
    }
    context.console.show(site.leave());
    return site.prefix();
}

std::vector<Option> sandbox_options() {
    return {
        {"environment",
         "A prefix; or a recipe or project, by default this folder's, which is built first if it must be",
         Option::Takes::optional, "[RECIPE|PREFIX]"},
        {"--bind", "Also show this file or folder; may be repeated", Option::Takes::repeated,
         "SOURCE[:TARGET][:ro]"},
        {"--env", "Set a variable, or pass this shell's; may be repeated", Option::Takes::repeated,
         "NAME[=VALUE]"},
        {"--no-network", "Allow no network but a loopback of its own"},
        {"--gpus", "all, none, or a list such as 0,2", Option::Takes::one, "GPUS"},
        {"--require-sandbox", "Refuse to run where there can be no sandbox"},
        {"--no-sandbox", "Run with the environment active, and the host's files and variables"},
        {"--locked", "When building, fail if the lock is missing or stale"},
        {"--with", "Add a package for this run only; may be repeated", Option::Takes::repeated, "PACKAGE"},
        target_option,
        group_option,
        no_group_option,
        offline_option};
}

/// Replaces this process with the command, so it returns only to report a failure.
Report enter(const Context& context, const Strings& command, const Variables& variables = {}) {
    // Options are read first, so that a mistake in one does not cost a build.
    auto entry = entry_of(context.arguments, command, variables);
    const auto prefix = find_or_build(context, entry);
    const int cause = driver::enter(prefix, entry, context.console,
                                    [&](const Finding& finding) { context.console.show(finding); });
    const auto failure = Finding::error(
        Code::cannot_run, fmt::format("cannot run {}: {}", command.front(), std::strerror(cause)),
        "name a program of the prefix, the base system or the project, or --bind its folder",
        command.front());
    return {{}, {}, {failure}, cause == ENOENT ? 127 : 126};
}

Report run_job(const Context& context) {
    auto command = context.arguments.all("command");
    if (command.empty()) {
        throw Error(Code::bad_usage, "there is no command to run",
                    "put it last, as in `gpuenv run -- python train.py`");
    }
    if (runs_a_script(context.arguments)) {
        command.insert(command.begin(), "python");
    }
    return enter(context, command);
}

/// No start-up file is read: one that activates conda or adds a CUDA would undo the sandbox's work.
Report shell(const Context& context) {
    if (path_exists("/bin/bash")) {
        return enter(context, {"/bin/bash", "--norc"}, {{"PS1", R"((${GPUENV_PREFIX##*/}) \w\$ )"}});
    }
    return enter(context, {"/bin/sh"}, {{"PS1", "(${GPUENV_PREFIX##*/}) $ "}});
}

} // namespace

Command run_command() {
    auto options = sandbox_options();
    options.push_back(
        {"command", "The program, and all that follows it", Option::Takes::rest, "[--] COMMAND..."});
    return {"run", "Run a command in an environment's sandbox",
            "gpuenv run recipe.yaml --bind /data:ro -- python train.py", options, run_job};
}

Command shell_command() {
    return {"shell", "Start a shell in an environment's sandbox", "gpuenv shell recipe.yaml --gpus 0",
            sandbox_options(), shell};
}

} // namespace gpuenv::cli
