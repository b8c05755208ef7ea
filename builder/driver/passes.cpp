#include "driver/passes.hpp"

#include "resolve/cpu_builds.hpp"
#include "resolve/history.hpp"

namespace gpuenv::driver {
namespace {

using lock::Lock;

void check_hashes(const Lock& lock, const recipe::Spec& spec) {
    for (const auto& pin : lock.pins) {
        const auto listed = spec.hashes.find(pin.artifact.name);
        if (pin.artifact.ecosystem() == Ecosystem::pypi && listed != spec.hashes.end() &&
            pin.artifact.sha256 && !has(listed->second.value, *pin.artifact.sha256)) {
            throw Error(
                Code::checksum_mismatch,
                fmt::format("{} has none of the hashes at {}\nits SHA-256 is {}", pin.artifact.file,
                            listed->second.where, pin.artifact.sha256->hex()),
                "name the `python` that the hashes were made for, or add this one if you trust the file");
        }
    }
}

/// A digest that we computed before still guards a file whose index gives none.
void keep_digests(const std::vector<lock::Pin>& earlier, Lock& lock) {
    for (auto& pin : lock.pins) {
        for (const auto& kept : earlier) {
            if (!pin.artifact.sha256 && pin.artifact.is_archive() &&
                kept.artifact.file == pin.artifact.file && kept.artifact.origin == pin.artifact.origin) {
                pin.artifact = kept.artifact;
            } else if (pin.artifact.sha256 && kept.artifact.sha256 == pin.artifact.sha256) {
                pin.artifact.files = kept.artifact.files;
                pin.artifact.size = kept.artifact.size;
            }
        }
    }
}

/// What an earlier lock has repaired, and the user never wrote, must not stand in the way of a new line in
/// the recipe, nor stay after the release that needed it has gone. Returns whether anything was dropped.
bool drop_outlived(const resolve::Answer& answer, Course& course) {
    auto& problem = course.problem;
    const auto* resolution = std::get_if<resolve::Resolution>(&answer);
    if (resolution == nullptr && std::exchange(course.has_locks_date, false)) {
        problem.spec.as_of.reset();
        return true;
    }
    const auto old_end = problem.repairs.begin() + static_cast<std::ptrdiff_t>(course.old_repairs);
    const auto kept_end = std::remove_if(problem.repairs.begin(), old_end, [&](const lock::Repair& repair) {
        const auto is_user = [&](const lock::Pin& pin) {
            return pin.artifact.ecosystem() == Ecosystem::pypi && pin.artifact.name == repair.package;
        };
        if (resolution == nullptr) {
            return true;
        }
        if (repair.is_for_project()) {
            return false;
        }
        const auto now = std::ranges::find_if(resolution->lock.pins, is_user);
        const auto before = std::ranges::find_if(problem.keep, is_user);
        return now == resolution->lock.pins.end() ||
               (before != problem.keep.end() && before->artifact.version != now->artifact.version);
    });
    const auto dropped = static_cast<std::size_t>(old_end - kept_end);
    problem.repairs.erase(kept_end, old_end);
    course.old_repairs -= dropped;
    return dropped > 0;
}

void keep_common_pins(Supplies& supplies, const recipe::Target& common, resolve::Problem& problem) {
    auto for_all = problem;
    for_all.spec.target = common;
    const auto answer = resolve::resolve(supplies.catalog(), for_all);
    const auto* resolution = std::get_if<resolve::Resolution>(&answer);
    for (const auto& pin : resolution != nullptr ? resolution->lock.pins : std::vector<lock::Pin>()) {
        const auto kept = std::ranges::find(problem.keep, pin.name(), &lock::Pin::name);
        if (kept == problem.keep.end()) {
            problem.keep.push_back(pin);
        } else if (kept->artifact.file != pin.artifact.file) {
            *kept = pin;
        }
    }
}

} // namespace

resolve::Resolution choose_pins(Supplies& supplies, Course& course) {
    if (course.locked) {
        return {*course.locked};
    }
    auto& problem = course.problem;
    resolve::date_by_pins(supplies.catalog(), problem);
    if (const auto common = std::exchange(course.common_target, std::nullopt)) {
        keep_common_pins(supplies, *common, problem);
    }
    auto answer = resolve::resolve(supplies.catalog(), problem);
    while (drop_outlived(answer, course)) {
        answer = resolve::resolve(supplies.catalog(), problem);
    }
    if (const auto* refusal = std::get_if<resolve::Refusal>(&answer)) {
        throw course.is_aside ? Error(Fault::environment, {refusal->finding})
                              : refuse(supplies, course, *refusal);
    }
    auto& resolution = std::get<resolve::Resolution>(answer);
    auto& lock = resolution.lock;
    lock.sign(course.wishes);
    lock.repaired_as_of = course.has_locks_date ? problem.spec.as_of : std::nullopt;
    lock.repairs = problem.repairs;
    lock.base = course.base;
    keep_digests(problem.keep, lock);
    check_hashes(lock, problem.spec); // before any source package runs
    return std::move(resolution);
}

resolve::Resolution preview(Supplies& supplies, const recipe::Recipe& recipe, LockPolicy policy) {
    policy.is_preview = true;
    auto course = plan_course(supplies, recipe, policy);
    auto resolution = choose_pins(supplies, course);
    resolution.lock = resolution.lock.with_groups(recipe.spec.chosen_groups);
    append(resolution.findings, resolve::cpu_builds(resolution.lock, recipe.spec, supplies.knowledge()));
    append(resolution.findings, other_indexes(supplies, resolution.lock));
    append(resolution.findings, course.remarks);
    return resolution;
}

std::vector<Finding> other_indexes(const Supplies& supplies, const Lock& lock) {
    std::vector<Finding> findings;
    for (const auto& pin : lock.pins) {
        const auto* origin = pin.artifact.from<sources::FromIndex>();
        if (const auto address =
                origin != nullptr ? supplies.catalog().indexes.known_address(origin->index) : std::nullopt) {
            findings.push_back(Finding::note(Code::other_index,
                                             fmt::format("{} comes from {}", pin.title(), address->str())));
        }
    }
    return findings;
}

std::unique_ptr<link::Environment> open_pins(Supplies& supplies, Lock lock, const recipe::Spec& spec,
                                             bool is_new, const Unread& is_unread) {
    const auto contents = supplies.fetch(lock,
                                         !is_new               ? Pins::locked
                                         : spec.hashes.empty() ? Pins::new_from_index
                                                               : Pins::new_with_hashes,
                                         is_unread);
    check_hashes(lock, spec);
    auto environment = std::make_unique<link::Environment>(supplies.knowledge(), supplies.catalog(),
                                                           std::move(lock), contents);
    for (auto& package : environment->packages) {
        if (package.pin.artifact.is_source() && package.is_read()) {
            package.origins = supplies.builds().origins_of(package.pin.artifact);
        }
    }
    return environment;
}

Settled link_pins(Supplies& supplies, Lock lock, const recipe::Spec& spec, recipe::RunPathMode run_path,
                  bool is_new) {
    auto environment = open_pins(supplies, std::move(lock), spec, is_new);
    auto linked = link::link(*environment, spec.cuda, run_path);
    return {std::move(environment), std::move(linked)};
}

} // namespace gpuenv::driver
