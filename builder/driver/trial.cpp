#include "driver/trial.hpp"

#include "certify/build_host.hpp"
#include "certify/plan.hpp"
#include "driver/use.hpp"

namespace gpuenv::driver {
namespace {

using certify::Level;

/// Failures that are put down to the build host are still shown, as one warning.
Finding foreign_host(const std::string& reason, const certify::Certificate& failed) {
    auto message = fmt::format("certified only at level {}: {}", to_string(failed.level), reason);
    for (const auto& finding : failed.findings) {
        if (finding.severity == Severity::error) {
            message += fmt::format("\n{}", cut(finding.message, "\n").first);
        }
    }
    return {Severity::warning,
            "foreign-host",
            message,
            {},
            "run the prefix's bin/gpuenv-probe on a host of the target"};
}

} // namespace

void certify_staged(const Workspace& workspace, const BuildRequest& request, prefix::Staging& staging,
                    Built& built) {
    if (request.level) {
        built.stopped_because = fmt::format("stopped at level {}, as asked", to_string(*request.level));
    }
    if (request.level == Level::linked) {
        return;
    }
    const auto& environment = built.settled.environment;
    const auto& linked = built.settled.linked;
    auto& findings = built.settled.findings;
    const auto& target = environment->lock.target;
    workspace.progress.step("Checking " + built.prefix.string());

    const auto record = prefix::read_record(staging.folder());
    auto wanted = sandbox_for(built.prefix, record, recipe_folder(built.prefix, record), request.caller);
    wanted.prefix.source = staging.folder();
    wanted.network = false;
    make_folders(built.prefix); // the mount point, whose parent may be read-only inside
    const sandbox::Sandbox sandbox(wanted);
    std::vector<Finding> remarks;
    if (!sandbox.isolated()) {
        remarks.push_back(sandbox.obstacle("the checks could reach the network and the host's files"));
        staging.swap_in();
    }
    const auto probe = [&](std::optional<Level> level) {
        auto command = certify::probe_command(built.prefix, level);
        append(command, {"--output", "/dev/null"});
        return certify::run_probe(sandbox.launch(command));
    };

    auto level = request.level;
    if (!level && !certify::uses_cuda(*environment, linked)) {
        level = Level::loaded;
        built.stopped_because = "the environment has no CUDA";
    }
    auto certificate = probe(level);
    if (!certificate.ok && !request.level) {
        const bool loaded = certificate.level == Level::loaded;
        if (const auto reason = loaded ? certify::foreign_gpu(certificate, target, linked.verdict.support)
                                       : certify::foreign_glibc(target)) {
            remarks.push_back(foreign_host(*reason, certificate));
            built.stopped_because = *reason;
            if (!loaded) {
                append(findings, remarks);
                return;
            }
            certificate = probe(Level::loaded);
        }
    }
    if (!certificate.ok) {
        append(certificate.findings, remarks);
        std::ranges::stable_sort(certificate.findings, {}, &Finding::severity);
        throw NotCertified(std::move(certificate));
    }

    const auto untried = std::ranges::find(certificate.findings, "gpu-not-tried", &Finding::code);
    if (untried == certificate.findings.end()) {
        built.stopped_because.clear();
    } else if (built.stopped_because.empty()) {
        built.stopped_because = cut(untried->message, ": ").second;
    }
    append(findings, remarks);
    append(findings, certificate.findings);
    replace_file(staging.folder() / ".gpuenv/certificate.json", certificate.text);
    built.certificate = std::move(certificate);
}

} // namespace gpuenv::driver
