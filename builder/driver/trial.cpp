#include "driver/trial.hpp"

#include "certify/build_host.hpp"
#include "certify/plan.hpp"
#include "common/kernel.hpp"
#include "driver/freshness.hpp"
#include "driver/use.hpp"
#include "prefix/contents.hpp"
#include "prefix/inventory.hpp"
#include "prefix/writer.hpp"
#include "store/cache.hpp"

namespace gpuenv::driver {
namespace {

using certify::Level;

/// Failures that are put down to the build host are still shown, as one warning.
Finding foreign_host(const std::string& reason, const certify::Certificate& failed) {
    auto message = fmt::format("certified only at level {}: {}", to_string(failed.level), reason);
    for (const auto& finding : failed.findings) {
        if (finding.severity == Severity::error) {
            message += fmt::format("\n{}", finding.headline());
        }
    }
    return Finding::warning(Code::foreign_host, message,
                            "run the prefix's bin/gpuenv-probe on a host of the target");
}

/// Level `linked` can do without the probe: that is how the compiler that builds it is installed.
std::optional<Finding> missing_probe(const Checking& checking, bool is_needed) {
    if (path_exists(checking.probe)) {
        return std::nullopt;
    }
    auto finding = Finding::error(
        Code::no_probe,
        fmt::format("there is no {}, so the prefix cannot be checked", checking.probe.string()),
        "keep it beside gpuenv, or in lib/gpuenv for the other architecture; setup.sh builds it",
        checking.probe.string());
    if (is_needed) {
        throw Error(Fault::input, {finding});
    }
    finding.severity = Severity::warning;
    return finding;
}

} // namespace

Trial::Trial(const recipe::Setup& setup, const Checking& checking, const Site* site, const fs::path& scratch,
             Supplies& supplies)
    : destination(site != nullptr ? site->prefix() : full_path(scratch / setup.name)), setup_(setup),
      checking_(checking), site_(site), supplies_(supplies) {
    missing_probe(checking, obstacle().empty()); // refuses before the downloads
}

std::string Trial::obstacle() const {
    return checking_.level == Level::linked ? "stopped at level linked, as asked"
                                            : why_cannot_run(supplies_.settings().platform, checking_.caller);
}

std::optional<NotCertified> Trial::attempt(Settled& settled) {
    certificate.reset();
    stopped_because = obstacle();
    if (settled.environment->scheme().is_windows()) {
        return std::nullopt; // it is only ever a pack
    }
    write_prefix(settled);
    auto failure = stopped_because.empty() ? certify(settled) : std::nullopt;
    if (failure) {
        staging.reset();
    }
    return failure;
}

std::optional<certify::Check> Trial::make_only(const std::string& name, Settled& settled) {
    write_prefix(settled);
    const auto answer = probe(*enclose(), Level::loaded, {"--skip-files", "--only", name});
    staging.reset();
    return answer.checks.empty() ? std::nullopt : std::optional(answer.checks.front());
}

std::unique_ptr<sandbox::Sandbox> Trial::enclose() {
    const auto record = prefix::read_record(staging->folder());
    auto wanted = sandbox_for(destination, record, recipe_folder(destination, record), checking_.caller);
    wanted.prefix.source = staging->folder();
    wanted.activation =
        common::Activation::of(destination, path_exists(staging->folder() / common::nvcc_file), record.env);
    wanted.network = false;
    if (!emulators_files_ && supplies_.settings().platform != platform::native) {
        emulator_ = open_emulator(
            supplies_, emulators_files_.emplace(store::scratch_folder(supplies_.settings().cache)).path());
    }
    if (emulator_) {
        append(wanted.files, {emulator_->qemu, emulator_->root, emulator_->glibc});
        wanted.variables = {{"GPUENV_EMULATOR", emulator_->qemu}, {"QEMU_LD_PREFIX", emulator_->root}};
    }
    make_folders(destination); // the mount point, whose parent may be read-only inside
    auto sandbox = std::make_unique<sandbox::Sandbox>(wanted);
    if (!sandbox->isolated()) {
        staging->swap_in();
    }
    return sandbox;
}

certify::Certificate Trial::probe(const sandbox::Sandbox& sandbox, std::optional<Level> level,
                                  const Strings& more) const {
    auto command = emulator_ ? emulator_->command() : Strings();
    append(command, certify::probe_command(destination, level));
    append(command, {"--output", "/dev/null"});
    if (!level) {
        command.emplace_back("--one-gpu"); // the server may be shared
    }
    append(command, more);
    return certify::run_probe(sandbox.launch(command));
}

prefix::Location Trial::location_of(const link::Environment& environment) const {
    return {destination.string(), environment.lock.python(), prefix::Location::Use::here,
            site_ != nullptr && destination != site_->base()};
}

void Trial::write_prefix(Settled& settled) {
    const auto& environment = *settled.environment;
    const auto location = location_of(environment);
    auto items = prefix::list_contents(environment, settled.linked.plan, setup_, location);
    auto warning = missing_probe(checking_, obstacle().empty());
    if (!warning) {
        warning = certify::add_probe(checking_.probe, environment, settled.linked, setup_, items);
    }
    if (warning) {
        settled.findings.push_back(*warning);
    }
    note_sources(supplies_.builds(), environment.lock, items);
    const auto folder = staging.emplace(site_ != nullptr ? site_->base() : destination, destination).folder();
    if (site_ != nullptr || obstacle().empty()) {
        prefix::write_items(items, location, folder);
        staging->mark_disposable(site_ != nullptr && site_->is_default());
        prefix::write_inventory(items, folder);
        staging->check_room();
    }
    if (checking_.for_kernel) {
        common::require_ipykernel(staging->folder());
    }
}

bool Trial::add_in_place(Settled& settled) {
    const auto& environment = *settled.environment;
    const auto location = location_of(environment);
    const auto plan = try_read_file(destination / prefix::plan_file);
    auto items = prefix::list_additions(environment, setup_, location);
    const bool has_room = plan && staging.emplace(site_->base(), destination).reserve_for_graft() &&
                          prefix::has_room_for(destination, items, location);
    if (has_room) {
        items.push_back({.path = std::string(prefix::plan_file),
                         .bytes = certify::plan_with_additions(*plan, environment)});
        prefix::write_items(items, location, staging->folder());
        prefix::write_inventory(items, staging->folder(), read_file(destination / prefix::inventory_file));
        staging->graft();
        if (checking_.for_kernel) {
            common::require_ipykernel(destination);
        }
    }
    stopped_because = obstacle();
    if (!has_room || (stopped_because.empty() && certify(settled, {"--skip-files"}))) {
        staging.reset();
    }
    return staging.has_value();
}

std::optional<NotCertified> Trial::certify(Settled& settled, Strings options) {
    const auto& environment = settled.environment;
    const auto& linked = settled.linked;
    auto& findings = settled.findings;
    const auto& target = environment->lock.target;
    supplies_.progress.step("Checking " + destination.string());

    const auto sandbox = enclose();
    std::vector<Finding> remarks;
    if (!sandbox->isolated()) {
        remarks.push_back(sandbox->obstacle("the checks could reach the network and the host's files"));
    }

    auto level = checking_.level;
    if (level) {
        stopped_because = fmt::format("stopped at level {}, as asked", to_string(*level));
    } else if (emulator_ || !certify::uses_cuda(*environment, linked)) {
        level = Level::loaded;
        stopped_because =
            emulator_ ? "it ran through qemu, which reaches no GPU" : "the environment has no CUDA";
    }
    options.emplace_back("--cache-bytecode");
    for (const auto& name : earlier_checks ? earlier_checks->holding_for(*environment) : Strings()) {
        options.push_back("--carry=" + name);
    }
    auto answer = probe(*sandbox, level, options);
    // A repair for what may be qemu's fault would make the lock depend on this machine.
    const bool died_in_qemu =
        !answer.ok && std::ranges::any_of(answer.checks, [](const certify::Check& check) {
            return check.status == certify::Status::failed && check.code == Code::emulated;
        });
    if (died_in_qemu && checking_.level) {
        throw NotCertified(std::move(answer));
    }
    if (!answer.ok && !checking_.level) {
        const bool loaded = answer.level == Level::loaded;
        if (const auto reason = died_in_qemu ? "a check crashed or hung, which may be the fault of qemu"
                                : loaded
                                    ? certify::foreign_gpu(answer, target, linked.verdict.support)
                                    : certify::foreign_glibc(target, Dotted::leading(answer.host.glibc))) {
            remarks.push_back(foreign_host(*reason, answer));
            stopped_because = *reason;
            if (!loaded) {
                append(findings, remarks);
                return std::nullopt;
            }
            answer = probe(*sandbox, Level::loaded, options);
        }
    }
    if (earlier_checks) {
        answer = earlier_checks->completed(std::move(answer));
    }
    if (!answer.ok) {
        append(answer.findings, remarks);
        std::ranges::stable_sort(answer.findings, {}, &Finding::severity);
        return NotCertified(std::move(answer));
    }

    if (earlier_checks) {
        earlier_checks->keep(environment->lock, answer);
    }
    const auto untried = std::ranges::find(answer.checks, Code::gpu_not_tried, &certify::Check::code);
    if (answer.level == Level::gpu) {
        stopped_because.clear();
    } else if (stopped_because.empty() && untried != answer.checks.end()) {
        stopped_because = untried->detail;
    }
    append(findings, remarks);
    append(findings, answer.findings);
    replace_file(staging->folder() / ".gpuenv/certificate.json", answer.text);
    certificate = std::move(answer);
    return std::nullopt;
}

} // namespace gpuenv::driver
