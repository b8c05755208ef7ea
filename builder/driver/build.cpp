#include "driver/build.hpp"

#include "certify/probe_files.hpp"
#include "driver/drift.hpp"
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

bool keeps_prefix(const BuildRequest& request) {
    return !request.prefix.empty() || !request.outputs.any();
}

/// What is shipped is first tried as a prefix, which is thrown away unless it was asked for.
void install(const Workspace& workspace, const BuildRequest& request, Shipper& shipper, Built& built) {
    const auto& recipe = workspace.recipe();
    auto& settled = built.settled;
    const auto& environment = *settled.environment;
    const prefix::Location location{built.prefix.string(), environment.lock.python()};
    auto items = prefix::list_contents(environment, settled.linked.plan, recipe, location);
    auto warning = missing_probe(request);
    if (!warning) {
        warning = certify::add_probe(request.probe, environment, settled.linked, recipe, items);
    }
    if (warning) {
        settled.findings.push_back(*warning);
    }

    prefix::Staging staging(built.prefix);
    if (keeps_prefix(request) || request.level != certify::Level::linked) {
        prefix::write_items(items, location, staging.folder());
        prefix::write_inventory(items, staging.folder());
    }
    certify_staged(workspace, request, staging, built);
    built.shipped = shipper.ship(settled);
    append(settled.findings, built.shipped.findings);
    if (keeps_prefix(request)) {
        store::note_prefix(workspace.settings().cache, built.prefix);
        staging.swap_in();
    } else {
        built.prefix.clear();
    }
    save_lock(workspace, settled);
    staging.keep();
}

/// Builds again with older dependencies, or throws `failure`, with what was tried.
Built repair_drift(Workspace& workspace, const BuildRequest& request, Shipper& shipper, const Built& broken,
                   NotCertified failure) {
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
                install(workspace, request, shipper, built);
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

fs::path default_prefix(const recipe::Recipe& recipe) {
    return recipe.file.parent_path() / ".gpuenv" / recipe.name;
}

bool is_current(const Workspace& workspace, const fs::path& prefix) {
    const auto& recipe = workspace.recipe();
    const auto lock = workspace.existing_lock();
    // A folder's code is not in the lock, so only a build can tell whether it has changed.
    const auto is_folder = [](const resolve::Pin& pin) {
        return !pin.artifact.is_archive() && pin.artifact.commit.empty();
    };
    if (!lock || lock->recipe_digest != recipe.digest() || std::ranges::any_of(lock->pins, is_folder)) {
        return false;
    }
    try {
        const auto record = prefix::read_record(prefix);
        return record.lock == prefix::lock_digest(*lock) &&
               record.settings == prefix::settings_digest(recipe) && record.root == fs::canonical(prefix);
    } catch (const Error&) {
        return false; // building either mends it or says what is in the way
    }
}

Built build(Workspace& workspace, BuildRequest request) {
    request.policy.for_image = !request.outputs.image.empty();
    std::optional<TempFolder> trial;
    const auto destination = prefix::claim_destination(
        !keeps_prefix(request)
            ? trial.emplace(workspace.settings().cache / "tmp", "").path() / workspace.recipe().name
        : request.prefix.empty() ? default_prefix(workspace.recipe())
                                 : request.prefix);
    missing_probe(request); // refuses before the downloads
    Shipper shipper(workspace, request.outputs, request.probe);

    Built built{settle(workspace, request.policy), destination};
    try {
        install(workspace, request, shipper, built);
        return built;
    } catch (const NotCertified& failure) {
        return repair_drift(workspace, request, shipper, built, failure);
    }
}

} // namespace gpuenv::driver
