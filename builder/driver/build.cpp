#include "driver/build.hpp"

#include "certify/probe_files.hpp"
#include "common/kernel.hpp"
#include "driver/drift.hpp"
#include "driver/freshness.hpp"
#include "driver/trial.hpp"
#include "prefix/contents.hpp"
#include "prefix/inventory.hpp"
#include "prefix/record.hpp"
#include "prefix/writer.hpp"
#include "store/cache.hpp"

namespace gpuenv::driver {
namespace {

/// Level `linked` can do without the probe: that is how the compiler that builds it is installed.
std::optional<Finding> missing_probe(const BuildRequest& request) {
    if (path_exists(request.probe)) {
        return std::nullopt;
    }
    Finding finding{Severity::error, "no-probe",
                    fmt::format("there is no {}, so the prefix cannot be checked", request.probe.string()),
                    request.probe.string(), "keep gpuenv-probe beside gpuenv; setup.sh builds both"};
    if (request.level != certify::Level::linked) {
        throw Error(Fault::input, {finding});
    }
    finding.severity = Severity::warning;
    return finding;
}

/// What is shipped is first tried as a prefix, which is thrown away unless it was asked for.
void install(Workspace& workspace, const BuildRequest& request, const Site* site, Shipper& shipper,
             Built& built) {
    const auto& recipe = workspace.recipe();
    auto& settled = built.settled;
    const auto& environment = *settled.environment;
    const prefix::Location location{built.prefix.string(), environment.lock.python(),
                                    prefix::Location::Use::here,
                                    site != nullptr && site->prefix() != site->base()};
    auto items = prefix::list_contents(environment, settled.linked.plan, recipe, location);
    auto warning = missing_probe(request);
    if (!warning) {
        warning = certify::add_probe(request.probe, environment, settled.linked, recipe, items);
    }
    if (warning) {
        settled.findings.push_back(*warning);
    }

    prefix::Staging staging(site != nullptr ? site->base() : built.prefix, built.prefix);
    if (site != nullptr || request.level != certify::Level::linked) {
        prefix::write_items(items, location, staging.folder());
        staging.mark_disposable(site != nullptr && site->is_default());
        prefix::write_inventory(items, staging.folder());
        note_sources(workspace.builds(), environment.lock, staging.folder());
        staging.check_room();
    }
    if (request.for_kernel) {
        failing_as("no-ipykernel", [&] { common::require_ipykernel(staging.folder()); });
    }
    certify_staged(workspace, request, staging, built);
    built.shipped = shipper.ship(settled);
    append(settled.findings, built.shipped.findings);
    if (site != nullptr) {
        store::note_prefix(workspace.settings().cache, built.prefix);
        staging.swap_in();
    } else {
        built.prefix.clear();
    }
    save_lock(workspace, settled);
    built.upkeep = staging.keep();
}

/// Builds again with older dependencies, or throws `failure`, with what was tried.
Built repair_drift(Workspace& workspace, const BuildRequest& request, const Site* site, Shipper& shipper,
                   const Built& broken, NotCertified failure) {
    const auto& checks = failure.certificate.checks;
    const auto import = std::ranges::find(checks, "import-failed", &certify::Check::code);
    if (import == checks.end() || workspace.recipe().as_of || request.policy.locked) {
        throw NotCertified(std::move(failure));
    }
    const auto& lock = broken.settled.environment->lock;
    try {
        auto policy = request.policy;
        policy.repair_as_of = newest_pin_day(workspace, lock);
        if (policy.repair_as_of && policy.repair_as_of != lock.repaired_as_of) {
            const auto day = format_timestamp(*policy.repair_as_of);
            workspace.progress.step(
                fmt::format("`{}` failed; resolving again as of {}, the day of the newest pinned release",
                            import->name, day));
            Built built{settle(workspace, policy), broken.prefix};
            const auto& repaired = built.settled.environment->lock;
            if (const auto moves = moved_pins(lock, repaired); repaired.repaired_as_of && !moves.empty()) {
                install(workspace, request, site, shipper, built);
                built.settled.findings.push_back(
                    {Severity::warning, "drift-repaired",
                     fmt::format(
                         "`{}` failed with the newest dependencies, so they were resolved as of {}\n{}\n{}",
                         import->name, day, cut(import->detail, "\n").first, prose_list(moves)),
                     workspace.recipe().lock_file().string(),
                     fmt::format(
                         "the lock keeps this date until `gpuenv lock RECIPE --upgrade`; `as-of: {}` in the "
                         "recipe keeps it for good",
                         day)});
                return built;
            }
            failure.add_context(fmt::format("resolving as of {} gave no other releases", day));
        }
    } catch (const Error& error) {
        failure.add_context(
            fmt::format("older dependencies did not help: {}", cut(error.what(), "\n").first));
    }
    throw NotCertified(std::move(failure));
}

} // namespace

Built build(Workspace& workspace, BuildRequest request, const Site* site) {
    request.policy.for_image = !request.outputs.image.empty();
    const auto trial =
        site == nullptr ? std::optional(store::scratch_folder(workspace.settings().cache)) : std::nullopt;
    const auto destination =
        site != nullptr ? site->prefix() : full_path(trial->path() / workspace.recipe().name);
    missing_probe(request); // refuses before the downloads
    Shipper shipper(workspace, request.outputs, request.probe);

    Built built{settle(workspace, request.policy), destination};
    try {
        install(workspace, request, site, shipper, built);
        return built;
    } catch (const NotCertified& failure) {
        return repair_drift(workspace, request, site, shipper, built, failure);
    }
}

} // namespace gpuenv::driver
