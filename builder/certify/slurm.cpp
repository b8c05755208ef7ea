// srun labels each line with its task's number. A task's first line names its node and all the step's nodes,
// so the ones that stay silent are known too.
#include "certify/slurm.hpp"

namespace gpuenv::certify {
namespace {

constexpr const char* greeting = "gpuenv-node ";
/// srun cuts a longer one into pieces of this size.
constexpr std::size_t longest_line = 1024;
/// How long a second step may wait for nodes that the first has just left.
constexpr int seconds_to_queue = 30;

struct Step {
    std::string node_list;
    std::map<std::string, Node> started;
    std::string complaints; ///< srun's own
};

std::map<std::string, std::string> by_task(const std::string& output) {
    std::map<std::string, std::string> texts;
    for (const auto& line : words(output, "\n")) {
        const auto [label, text] = cut(line, ": ");
        if (parse_number(trim(label))) {
            texts[std::string(trim(label))] += std::string(text) + (text.size() == longest_line ? "" : "\n");
        } else {
            texts[""] += line + "\n";
        }
    }
    return texts;
}

Step run_step(Launch probe, const Strings& options, std::uint64_t patience) {
    Strings command{"srun", "--ntasks-per-node=1", "--kill-on-bad-exit=0", "--no-kill",
                    fmt::format("--wait={}", patience)};
    // A job's GPUs for each task would hide the rest of the node from the one task.
    if (const auto count = value_of(probe.variables, "SLURM_GPUS_ON_NODE");
        !count.empty() && probe.variables.contains("SLURM_GPUS_PER_TASK")) {
        command.push_back("--gpus-per-node=" + count);
    }
    append(command, options);
    append(command,
           {"--label", "--input=none", "--output=all", "--error=all", "/bin/sh", "-c",
            fmt::format(R"(echo "{}$SLURMD_NODENAME $SLURM_STEP_NODELIST"; exec "$@")", greeting), "sh"});
    probe.arguments.insert(probe.arguments.begin(), command.begin(), command.end());
    // A batch job's number of tasks would overrule one for each node.
    std::erase_if(probe.variables, [](const auto& variable) {
        return any_glob_matches(
            {"SLURM_NTASKS*", "SLURM_NPROCS", "SLURM_*_PER_TASK", "SLURM_GPU_BIND", "SLURM_TRES_BIND"},
            variable.first);
    });
    const auto finished = run_to_end(probe);
    auto errors = by_task(finished.errors);
    Step step{.node_list = {}, .started = {}, .complaints = last_lines(errors[""], 6)};
    for (const auto& [task, output] : by_task(finished.output)) {
        const auto place = words(cut(after(output, greeting).value_or(""), "\n").first);
        if (place.size() == 2) {
            step.node_list = place[1];
            const Node node{place[0], find_certificate(output), last_lines(errors[task], 3)};
            auto& known = step.started.try_emplace(node.name, node).first->second;
            known = node.certificate && node.certificate->ok ? known : node;
        }
    }
    return step;
}

/// With a limit of its own, since there may be no other node whose answer starts the clock.
Strings only_on(const Strings& nodes, Strings options, std::uint64_t patience) {
    const auto count = std::to_string(nodes.size());
    append(options, {"--nodelist=" + join(nodes, ","), "--nodes=" + count, "--ntasks=" + count,
                     fmt::format("--immediate={}", seconds_to_queue),
                     fmt::format("--time={}", 2 * patience / 60 + 1)});
    return options;
}

} // namespace

std::vector<Node> probe_with_slurm(const Launch& probe, const Strings& srun_options, std::uint64_t patience) {
    if (!find_program("srun", value_of(probe.variables, "PATH"))) {
        throw Error(Code::bad_usage, "--slurm needs srun, which is not on PATH",
                    "run this on a cluster's login node, or collect certificates and use --compare");
    }
    const auto first = run_step(probe, srun_options, patience);
    if (first.started.empty()) {
        throw Error(Code::no_answer,
                    std::string(trim("srun started the probe on no node\n" + first.complaints)),
                    "the options after --slurm are srun's, such as `--nodes 4 --gpus-per-node 8`");
    }
    auto names =
        words(run_to_end({{"scontrol", "show", "hostnames", first.node_list}, probe.variables}).output);
    for (const auto& [name, node] : first.started) {
        add_once(names, name);
    }

    auto answers = first.started;
    const auto ask_again = [&](const Strings& nodes) {
        const auto step = run_step(probe, only_on(nodes, srun_options, patience), patience);
        for (const auto& name : nodes) {
            answers[name] =
                step.started.contains(name) ? step.started.at(name) : Node{name, {}, step.complaints};
        }
    };
    // srun ends the whole step when it cannot reach one node. So those that it cut short are asked again
    // together, and each of the others alone.
    auto cut_short = names;
    std::erase_if(cut_short,
                  [&](const auto& name) { return !answers.contains(name) || answers.at(name).certificate; });
    if (answers.size() < names.size() && !cut_short.empty()) {
        ask_again(cut_short);
        for (const auto& name : names) {
            if (!answers.contains(name)) {
                ask_again({name});
            }
        }
    }
    return mapped<Node>(names, [&](const std::string& name) {
        return answers.contains(name) ? answers.at(name) : Node{name, {}, first.complaints};
    });
}

} // namespace gpuenv::certify
