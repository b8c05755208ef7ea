#include "certify/cluster.hpp"

#include "support/encoding.hpp"

namespace gpuenv::certify {
namespace {

constexpr std::size_t most_named = 32;

Profile profile_of(const Node& node) {
    if (!node.certificate) {
        return {};
    }
    const auto& certificate = *node.certificate;
    const auto& [added, changed, removed] = certificate.changes;
    Profile profile{
        true,
        certificate.ok,
        certificate.level,
        certificate.lock,
        certificate.host.driver.value().version,
        mapped(certificate.host.gpus, &probe::Gpu::name),
        certificate.level == Level::gpu ? certificate.host.gpus.size() - certificate.tried_gpus().size() : 0,
        !added.empty() || !changed.empty() || !removed.empty()};
    std::ranges::sort(profile.gpus);
    for (const auto& finding : certificate.findings) {
        if (finding.severity == Severity::error) {
            profile.errors.emplace(finding.code, finding.file);
        }
    }
    return profile;
}

bool lacks_a_gpu(const Profile& own, const Profile& other) {
    return own.gpus.size() < other.gpus.size() && std::ranges::includes(other.gpus, own.gpus);
}

std::vector<Group> sort_into_groups(const std::vector<Node>& nodes) {
    std::vector<Group> groups;
    for (const auto& node : nodes) {
        const auto profile = profile_of(node);
        const auto same = std::ranges::find(groups, profile, &Group::profile);
        (same != groups.end() ? *same : groups.emplace_back(profile)).nodes.push_back(node.name);
    }
    // Broken nodes are the odd ones, however many they are.
    const auto all = mapped<Profile>(groups, &Group::profile);
    std::ranges::stable_sort(groups, std::greater(), [&](const Group& group) {
        const auto& own = group.profile;
        const bool is_whole =
            std::ranges::none_of(all, [&](const auto& other) { return other.ok && lacks_a_gpu(own, other); });
        return std::tuple(own.answered, own.ok, own.level, is_whole, own.untried == 0, group.nodes.size());
    });
    return groups;
}

class Judge {
public:
    Judge(Group& group, std::vector<Finding>& findings)
        : group_(group), own_(group.profile), names_(prose_list(group.nodes, "and", most_named)),
          findings_(findings) {}

    void report_failures(const Node& first) {
        if (!first.certificate) {
            report(Severity::error, "no answer", std::string(trim("no answer\n" + first.last_words)),
                   "run the prefix's bin/gpuenv-probe there by hand, or keep the job off it",
                   Code::no_answer);
            return;
        }
        for (auto finding : first.certificate->findings) {
            if (finding.severity == Severity::error) {
                add_once(group_.differences, to_string(finding.code));
                finding.message = names_ + ": " + finding.message;
                findings_.push_back(std::move(finding));
            }
        }
    }

    void report_differences(const Profile& usual) {
        if (own_.lock != usual.lock) {
            report(Severity::error, "another lock", "the environment was built from another lock",
                   "give every node the same prefix or image");
        }
        // A node that failed before level gpu has not listed its GPUs.
        if (own_.gpus != usual.gpus && (own_.ok || !own_.gpus.empty())) {
            const bool fewer = lacks_a_gpu(own_, usual);
            report(fewer ? Severity::error : Severity::warning, fewer ? "a missing GPU" : "other GPUs",
                   fmt::format("the GPUs are {}, and the usual ones {}", describe_gpus(own_.gpus),
                               describe_gpus(usual.gpus)),
                   fewer ? "run `nvidia-smi` there, and keep the job off it"
                         : "a job runs at the pace of its slowest GPU");
        }
        if (own_.driver != usual.driver && !own_.driver.empty() && !usual.driver.empty()) {
            report(Severity::warning, "another driver",
                   fmt::format("the driver is {}, and the usual one {}", own_.driver, usual.driver),
                   "results and speed can differ between drivers");
        }
        if (own_.files_changed && !usual.files_changed) {
            report(Severity::warning, "changed files", "the prefix's files differ from the build",
                   "run `gpuenv certify` there to list them");
        }
    }

    void report_level(Level wanted) {
        if (own_.ok && own_.level < wanted) {
            report(Severity::error, "a lower level",
                   fmt::format("certified only at level {}, and not at {}", to_string(own_.level),
                               to_string(wanted)),
                   "run the probe there with `--certify " + to_string(wanted) + "`, which gives the cause");
        }
    }

    void report_untried() {
        if (own_.untried > 0) {
            report(Severity::error, "untried GPUs",
                   fmt::format("{} of {} GPUs were not tried", own_.untried, own_.gpus.size()),
                   "run the probe there with `--certify gpu`, and without `--one-gpu`");
        }
    }

private:
    void report(Severity severity, const std::string& label, const std::string& text, const std::string& hint,
                Code code = Code::odd_node) {
        group_.differences.push_back(label);
        findings_.push_back({severity, code, names_ + ": " + text, {}, hint});
    }

    Group& group_;
    const Profile& own_;
    std::string names_;
    std::vector<Finding>& findings_;
};

} // namespace

Comparison compare(const std::vector<Node>& nodes, std::optional<Level> wanted) {
    Comparison result{sort_into_groups(nodes)};
    const auto& usual = result.groups.front().profile;
    for (auto& group : result.groups) {
        Judge judge(group, result.findings);
        judge.report_failures(*std::ranges::find(nodes, group.nodes.front(), &Node::name));
        if (group.profile.answered) {
            judge.report_differences(usual);
            judge.report_level(wanted.value_or(usual.level));
        }
        if (wanted == Level::gpu) {
            judge.report_untried();
        }
    }
    return result;
}

std::vector<Node> read_nodes(const Strings& files) {
    std::vector<Node> nodes;
    std::multiset<std::string> hosts;
    for (const auto& file : files) {
        const auto bytes = try_read_input(file, Code::bad_certificate);
        if (!bytes) {
            throw Error(Code::bad_certificate, fmt::format("{} is not a file that can be read", file),
                        "name the files that `gpuenv-probe --json` wrote; a prefix's own is "
                        ".gpuenv/certificate.json");
        }
        if (std::ranges::find(nodes, file, &Node::name) == nodes.end()) {
            const auto text = decode_text(*bytes, file);
            nodes.push_back({file, find_certificate(text),
                             trim(text).empty() ? "the file is empty"
                                                : "the file holds no whole certificate, and ends in: " +
                                                      abridge(last_lines(text, 1), 200)});
            hosts.insert(nodes.back().certificate.value_or(Certificate()).host.name);
        }
    }
    for (auto& node : nodes) {
        if (const auto host = node.certificate ? node.certificate->host.name : "";
            !host.empty() && hosts.count(host) == 1) {
            node.name = host;
        }
    }
    return nodes;
}

std::string describe_gpus(const Strings& names) {
    const auto kinds = mapped(std::set(names.begin(), names.end()), [&](const std::string& name) {
        return fmt::format("{} x {}", std::ranges::count(names, name), name);
    });
    return kinds.empty() ? "none" : join(kinds, ", ");
}

} // namespace gpuenv::certify
