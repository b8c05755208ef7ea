#include "driver/settle.hpp"

#include "driver/base.hpp"
#include "driver/direct.hpp"
#include "image/minimal.hpp"
#include "resolve/ways_out.hpp"
#include "sources/pypi/name.hpp"

namespace gpuenv::driver {
namespace {

using resolve::Lock;

/// Whether the lock is to be used as it is. Refuses what --locked forbids.
bool may_reuse(const std::optional<Lock>& earlier, const recipe::Recipe& recipe, const LockPolicy& policy) {
    const bool fresh = earlier && earlier->recipe_digest == recipe.digest();
    if (policy.locked && (policy.upgrade_all || !policy.upgrade.empty())) {
        throw Error(Fault::input, "bad-usage", "--locked forbids what --upgrade asks for",
                    "leave one of the two out");
    }
    if (policy.locked && !fresh) {
        throw Error(
            Fault::input, "stale-lock",
            earlier
                ? fmt::format("{} is stale: {}, or a file that it names, has changed since it was written",
                              recipe.lock_file().string(), recipe.file.string())
                : fmt::format("there is no lock at {}", recipe.lock_file().string()),
            fmt::format("run `gpuenv lock {}`, or build without --locked", recipe.file.string()));
    }
    return fresh && !policy.upgrade_all && policy.upgrade.empty() && !policy.repair_as_of;
}

/// The lower of the target's glibc and that of the image's base.
Dotted glibc_for(const Dotted& target, const recipe::Recipe& recipe,
                 const std::optional<resolve::BasePin>& base, const LockPolicy& policy) {
    if (base) {
        return std::min(target, base->glibc);
    }
    return recipe.image.base.empty() && (recipe.image.given || policy.for_image)
               ? std::min(target, image::minimal_glibc)
               : target;
}

resolve::Problem pose(Workspace& workspace, const std::optional<Lock>& earlier, const LockPolicy& policy,
                      const std::optional<resolve::BasePin>& base) {
    resolve::Problem problem{workspace.recipe()};
    auto& target = problem.recipe.target;
    const bool keep = earlier && !policy.upgrade_all;
    if (keep && !target.host.empty() && earlier->target.host == target.host) {
        target = earlier->target;
    } else if (target.host == "host") {
        target = recipe::detect_host();
    }
    target.glibc = glibc_for(target.glibc, problem.recipe, base, policy);
    if (keep) {
        problem.keep = earlier->pins;
    }
    auto& as_of = problem.recipe.as_of;
    if (!as_of) {
        as_of = policy.repair_as_of;
    }
    if (!as_of && keep && policy.upgrade.empty()) {
        as_of = earlier->repaired_as_of;
    }
    for (const auto& name : earlier ? policy.upgrade : Strings{}) {
        if (base && name == base_pin_name) {
            continue;
        }
        problem.upgrade.push_back(pypi::normal_name(name));
        if (std::erase_if(problem.keep,
                          [&](const resolve::Pin& pin) {
                              return pypi::normal_name(pin.artifact.name) == pypi::normal_name(name);
                          }) == 0 &&
            keep) {
            throw Error(Fault::input, "unknown-package",
                        fmt::format("{} is not in {}", name, problem.recipe.lock_file().string()),
                        "name a locked package, or none to upgrade all");
        }
    }
    open_references(workspace, problem);
    return problem;
}

Settled resolve_until_it_links(Workspace& workspace, resolve::Problem problem, bool offer_ways_out = true);

resolve::Resolution solve(Workspace& workspace, const resolve::Problem& problem, bool offer_ways_out = true) {
    auto answer = resolve::resolve(workspace.catalog(), problem);
    const bool repaired = problem.recipe.as_of != workspace.recipe().as_of;
    if (auto* refusal = std::get_if<resolve::Refusal>(&answer)) {
        if (!offer_ways_out) {
            throw Error(Fault::environment, {refusal->finding});
        }
        if (repaired) {
            // A date that the user never wrote must not stand in the way of a newer pin.
            auto undated = problem;
            undated.recipe.as_of.reset();
            return solve(workspace, undated);
        }
        throw resolve::refuse(
            workspace.catalog(), problem, std::move(*refusal), [&](resolve::Problem changed) {
                workspace.progress.step("Trying another release, to offer it");
                return resolve_until_it_links(workspace, std::move(changed), false).environment->lock;
            });
    }
    auto& resolution = std::get<resolve::Resolution>(answer);
    resolution.lock.recipe_digest = workspace.recipe().digest();
    if (repaired) {
        resolution.lock.repaired_as_of = problem.recipe.as_of;
    }
    // A digest that we computed before still guards a file whose index gives none.
    for (auto& pin : resolution.lock.pins) {
        for (const auto& kept : problem.keep) {
            if (!pin.artifact.sha256 && pin.artifact.is_archive() &&
                kept.artifact.file == pin.artifact.file && kept.artifact.url == pin.artifact.url &&
                kept.artifact.index == pin.artifact.index) {
                pin.artifact = kept.artifact;
            }
        }
    }
    return std::move(resolution);
}

void check_hashes(const Lock& lock, const recipe::Recipe& recipe) {
    for (const auto& pin : lock.pins) {
        const auto listed = recipe.hashes.find(pin.artifact.name);
        if (pin.artifact.ecosystem == sources::Ecosystem::pypi && listed != recipe.hashes.end() &&
            pin.artifact.sha256 && !has(listed->second.value, *pin.artifact.sha256)) {
            throw Error(
                Fault::transfer, "checksum-mismatch",
                fmt::format("{} has none of the hashes at {}\nits SHA-256 is {}", pin.artifact.file,
                            listed->second.where, pin.artifact.sha256->hex()),
                "name the `python` that the hashes were made for, or add this one if you trust the file");
        }
    }
}

/// Whether a wheel that was built here requires other things than its source said.
bool corrects_metadata(Workspace& workspace, const link::Environment& environment) {
    bool corrected = false;
    for (const auto& package : environment.packages) {
        if (package.pin.artifact.is_source()) {
            corrected |= workspace.builds().corrects(
                package.pin.artifact,
                package.contents->read(join_path(base_name(package.layout.dist_info), "METADATA")));
        }
    }
    return corrected;
}

Error cannot_link(std::vector<Finding> findings) {
    std::erase_if(findings, [](const Finding& finding) { return finding.severity != Severity::error; });
    return {Fault::environment, std::move(findings)};
}

/// Whether a wheel's own copy of a library makes a provider in the lock unnecessary.
bool frees_a_provider(const resolve::Lessons& known, const resolve::Lessons& found, const Lock& lock) {
    return std::ranges::any_of(found.bundled, [&](const resolve::Need& copy) {
        return !has(known.bundled, copy) && std::ranges::any_of(lock.pins, [&](const resolve::Pin& pin) {
            return has(pin.provides, copy.library);
        });
    });
}

/// Adds what a round found to what is known. Returns whether solving again can give another answer.
bool learn(resolve::Lessons& known, const resolve::Lessons& found, const Lock& lock, Progress& progress) {
    if (frees_a_provider(known, found, lock)) {
        known.bundled = found.bundled;
        return true;
    }
    bool news = std::erase_if(known.bundled,
                              [&](const resolve::Need& copy) { return !has(found.bundled, copy); }) != 0;
    for (const auto& [title, needs] : found.needs) {
        for (const auto& need : needs) {
            if (has(known.needs[title], need)) {
                continue;
            }
            progress.detail(
                fmt::format("{} needs {}", title, need.soname.empty() ? need.library : need.soname));
            known.needs[title].push_back(need);
            news = true;
        }
    }
    for (const auto& clash : found.clashes) {
        progress.step(fmt::format("Cannot link: {}", cut(clash.finding.message, "\n").first));
    }
    append(known.clashes, found.clashes);
    return news || !found.clashes.empty();
}

void note_history(const resolve::Lessons& lessons, Settled& settled) {
    for (const auto& clash : lessons.clashes) {
        add_once(settled.findings,
                 {clash.finding.code == "missing-library" ? Severity::warning : Severity::note,
                  "ruled-out",
                  "passed over because " + clash.finding.message,
                  {},
                  clash.finding.hint});
    }
    Strings unverified;
    for (const auto& pin : settled.environment->lock.pins) {
        if (pin.digest_computed) {
            unverified.push_back(pin.artifact.file);
        }
    }
    if (!unverified.empty()) {
        settled.findings.push_back(
            {Severity::warning,
             "checksum-computed",
             fmt::format("the index gives no SHA-256 for {}, so it was computed from the download",
                         prose_list(unverified)),
             {},
             "commit the lock: later downloads are checked against it"});
    }
}

Settled resolve_until_it_links(Workspace& workspace, resolve::Problem problem, bool offer_ways_out) {
    for (int round = 1;; ++round) {
        auto resolution = solve(workspace, problem, offer_ways_out);
        const auto count = resolution.lock.pins.size();
        const auto news = fmt::format("Resolved {} package{}{}", count, count == 1 ? "" : "s",
                                      round > 1 ? ", with what their binaries need" : "");
        offer_ways_out ? workspace.progress.step(news) : workspace.progress.detail(news);
        check_hashes(resolution.lock, problem.recipe); // before any source package runs
        workspace.builds().plan(problem, resolution.lock);
        auto settled = link_pins(workspace, std::move(resolution.lock), problem.recipe);
        const auto& verdict = settled.linked.verdict;
        const bool corrected = corrects_metadata(workspace, *settled.environment);
        const bool again =
            (learn(problem.lessons, verdict.lessons, settled.environment->lock, workspace.progress) ||
             corrected) &&
            round < max_rounds;
        if (again) {
            continue;
        }
        if (!verdict.passed()) {
            auto error = cannot_link(verdict.findings);
            if (round == max_rounds) {
                error.add_context(fmt::format(
                    "no other release linked within {} rounds; pin one that you know to work", max_rounds));
            }
            throw Error(error);
        }
        append(settled.findings, resolution.findings);
        note_history(problem.lessons, settled);
        return settled;
    }
}

} // namespace

Settled link_pins(Workspace& workspace, Lock lock, recipe::Recipe recipe) {
    const auto contents = workspace.fetch(lock);
    check_hashes(lock, recipe);
    recipe.target = lock.target;
    Settled settled{
        std::make_unique<link::Environment>(workspace.catalog(), std::move(lock), contents), {}, {}};
    settled.linked = link::link(*settled.environment, recipe);
    settled.findings = recipe.remarks;
    append(settled.findings, workspace.builds().findings());
    append(settled.findings, settled.linked.verdict.findings);
    return settled;
}

Settled resolve_and_link(Workspace& workspace, const resolve::Problem& problem) {
    return resolve_until_it_links(workspace, problem, false);
}

resolve::Resolution preview(Workspace& workspace, const LockPolicy& policy) {
    const auto& recipe = workspace.recipe();
    const auto earlier = workspace.existing_lock();
    if (may_reuse(earlier, recipe, policy)) {
        return {*earlier, recipe.remarks};
    }
    const auto base = earlier && earlier->base && earlier->base->reference == recipe.image.base
                          ? earlier->base
                          : std::nullopt;
    auto resolution = solve(workspace, pose(workspace, earlier, policy, base));
    check_hashes(resolution.lock, recipe);
    append(resolution.findings, recipe.remarks);
    return resolution;
}

resolve::Resolution settle_by_metadata(Workspace& workspace, const LockPolicy& policy) {
    auto resolution = preview(workspace, policy);
    for (auto& pin : resolution.lock.pins) {
        if (pin.artifact.is_archive() && !pin.artifact.sha256) {
            workspace.fetch_archive(pin.artifact);
        }
    }
    return resolution;
}

Settled settle(Workspace& workspace, const LockPolicy& policy) {
    const auto& recipe = workspace.recipe();
    const auto earlier = workspace.existing_lock();
    const bool reuse = may_reuse(earlier, recipe, policy);
    const auto base = pin_base(workspace, earlier, policy);
    const auto resolve_anew = [&] {
        auto settled = resolve_until_it_links(workspace, pose(workspace, earlier, policy, base));
        settled.environment->lock.base = base;
        return settled;
    };
    if (!reuse) {
        return resolve_anew();
    }

    workspace.progress.step(
        fmt::format("Using {} ({} packages)", recipe.lock_file().string(), earlier->pins.size()));
    // A lock made for a newer glibc than the base's stays as it is when its pins run there too.
    auto lock = *earlier;
    const auto glibc = lock.target.glibc = glibc_for(lock.target.glibc, recipe, base, policy);
    auto settled = link_pins(workspace, std::move(lock), recipe);
    if (!settled.linked.verdict.passed()) {
        // The base, or knowledge that is newer than the lock, may ask for more. Pins that still fit stay.
        if ((glibc != earlier->target.glibc || !settled.linked.verdict.lessons.needs.empty()) &&
            !policy.locked) {
            return resolve_anew();
        }
        throw cannot_link(settled.findings);
    }
    settled.environment->lock.target = earlier->target;
    settled.from_lock = true;
    return settled;
}

bool save_lock(const Workspace& workspace, const Settled& settled) {
    return !settled.from_lock && save_lock(workspace, settled.environment->lock);
}

bool save_lock(const Workspace& workspace, const Lock& lock) {
    const auto file = workspace.recipe().lock_file();
    const auto text = to_text(lock);
    if (try_read_file(file) == text) {
        return false;
    }
    replace_file(full_path(file), text); // through a link, which is the user's
    workspace.progress.step("Wrote " + file.string());
    return true;
}

} // namespace gpuenv::driver
