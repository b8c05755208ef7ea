#include "driver/course.hpp"

#include "driver/base.hpp"
#include "driver/direct.hpp"
#include "driver/following.hpp"
#include "driver/host_packages.hpp"
#include "image/minimal.hpp"
#include "sources/pypi/name.hpp"

namespace gpuenv::driver {
namespace {

using lock::Lock;

/// Whether the lock is to be used as it is. Refuses what --locked forbids.
bool may_reuse(const std::optional<Lock>& earlier, const recipe::Recipe& recipe, const LockPolicy& policy) {
    if (!recipe.pins.empty()) {
        if (policy.upgrade_all || !policy.upgrade.empty()) {
            throw Error(Code::bad_usage, fmt::format("{} takes its pins as they are", recipe.file().string()),
                        "upgrade them with the recipe that they were made from");
        }
        return true;
    }
    const auto platform = recipe.spec.target.platform;
    const auto command =
        fmt::format("gpuenv lock {}{}", recipe.given.string(),
                    platform == platform::native ? "" : " --platform " + to_string(platform));
    const bool fresh =
        earlier && earlier->target.name == recipe.spec.target.name && earlier->is_for(recipe.spec);
    if (policy.locked && (policy.upgrade_all || !policy.upgrade.empty())) {
        throw Error(Code::bad_usage, "--locked forbids what --upgrade asks for", "leave one of the two out");
    }
    if (policy.locked && earlier && earlier->is_torn) {
        throw Error(Code::stale_lock,
                    fmt::format("{} holds a merge that left conflicts, or pins that do not fit together",
                                recipe.lock_file().string()),
                    fmt::format("run `{}`, which keeps the pins of both sides", command));
    }
    if (policy.locked && !fresh) {
        throw Error(Code::stale_lock,
                    earlier ? fmt::format("{} is stale: {} has changed since it was written",
                                          recipe.lock_file().string(),
                                          !recipe.spec.follows.empty()
                                              ? "the lock for Linux, or what the project asks for,"
                                          : recipe.given == recipe.file()
                                              ? recipe.file().string() + ", or a file that it names,"
                                              : "what the project asks for")
                            : fmt::format("there is no lock at {}", recipe.lock_file().string()),
                    fmt::format("run `{}`, or build without --locked", command));
    }
    return fresh && !policy.upgrade_all && policy.upgrade.empty() && !policy.resolves;
}

/// An earlier pin of the same reference is kept, with no look at the base, unless the policy upgrades it.
std::optional<lock::BasePin> choose_base(Supplies& supplies, const recipe::Spec& spec,
                                         const std::optional<Lock>& earlier, const LockPolicy& policy) {
    const bool is_known = earlier && earlier->base && earlier->base->reference == spec.base;
    if (is_known && (policy.is_preview || (!policy.upgrade_all && !has(policy.upgrade, base_pin_name)))) {
        return earlier->base;
    }
    return spec.base.empty() || policy.is_preview ? std::nullopt : std::optional(pin_base(supplies, spec));
}

/// The lower of the target's glibc and that of the image's base.
Dotted glibc_for(const Dotted& target, const recipe::Recipe& recipe, const std::optional<lock::BasePin>& base,
                 const LockPolicy& policy) {
    if (base) {
        return std::min(target, base->glibc);
    }
    return recipe.spec.base.empty() && (recipe.image.given || policy.for_image)
               ? std::min(target, image::minimal_glibc)
               : target;
}

/// Starts from the earlier lock, but for what the policy upgrades.
void keep_pins(const Lock& earlier, const fs::path& file, const LockPolicy& policy, Course& course) {
    auto& problem = course.problem;
    problem.keep = earlier.pins;
    if (!problem.spec.as_of && earlier.repaired_as_of && policy.upgrade.empty()) {
        problem.spec.as_of = earlier.repaired_as_of;
        course.has_locks_date = true;
    }
    problem.repairs = earlier.repairs;
    for (const auto& name : policy.upgrade) {
        if (course.base && name == base_pin_name) {
            continue;
        }
        problem.upgrade.push_back(pypi::normal_name(name));
        if (std::erase_if(problem.keep, [&](const lock::Pin& pin) {
                return pypi::normal_name(pin.artifact.name) == problem.upgrade.back();
            }) == 0) {
            throw Error(Fault::input, {Finding::error(Code::unknown_package,
                                                      fmt::format("{} is not in {}", name, file.string()),
                                                      "name a locked package, or none to upgrade all")});
        }
        std::erase_if(problem.repairs, [&](const lock::Repair& repair) {
            const auto* hold = std::get_if<lock::Hold>(&repair.change);
            return repair.package == problem.upgrade.back() ||
                   (hold != nullptr
                        ? hold->bound.name == problem.upgrade.back()
                        : std::holds_alternative<lock::OlderPython>(repair.change) && name == "python");
        });
    }
    course.old_repairs = problem.repairs.size();
}

} // namespace

Course plan_course(Supplies& supplies, const recipe::Recipe& recipe, const LockPolicy& policy) {
    const auto earlier = earlier_lock(recipe);
    const bool reuse = may_reuse(earlier, recipe, policy);
    const bool has_images = about(recipe.spec.target.platform).is_linux();
    const auto base = has_images ? choose_base(supplies, recipe.spec, earlier, policy) : std::nullopt;
    const resolve::Problem problem{recipe.spec};
    Course course{problem, false, recipe.setup.run_path, recipe.spec.wishes()};
    course.is_frozen = policy.locked || !recipe.pins.empty();
    course.base = base;
    course.remarks = recipe.remarks;
    auto& target = course.problem.spec.target;
    const bool keep = earlier && !policy.upgrade_all;
    if (keep && !target.host.empty() && earlier->target.host == target.host) {
        target = earlier->target;
    } else if (target.host == "host") {
        target = recipe::detect_host();
    }
    target.name = recipe.spec.target.name;
    target.platform = recipe.spec.target.platform;
    const bool is_mac = about(target.platform).is_macos();
    if (recipe.targets.size() > 1 && !policy.resolves && !is_mac) {
        auto all = recipe.targets;
        *std::ranges::find(all, target.name, &recipe::Target::name) = target;
        course.common_target = recipe::strictest(all);
    }
    target.glibc = glibc_for(target.glibc, recipe, course.base, policy);
    if (policy.upgrade_all) {
        // Only a build could tell again what the code imports.
        for (const auto& repair : earlier ? earlier->repairs : std::vector<lock::Repair>()) {
            if (repair.is_for_project() && std::holds_alternative<lock::Add>(repair.change)) {
                course.problem.repairs.push_back(repair);
            }
        }
        course.old_repairs = course.problem.repairs.size();
        course.problem.spec.leaning = {{}, false, recipe.spec.leaning.packages, {}};
        for (auto& package : course.problem.spec.leaning.packages) {
            package.specifiers = package.specifiers.exact() ? pypi::Specifiers() : package.specifiers;
        }
    }
    if (keep) {
        keep_pins(*earlier, recipe.lock_file(), policy, course);
    }
    if (is_mac) {
        follow_linux(supplies.knowledge(), recipe, course);
    }
    if (!reuse) {
        lean_to_host(supplies.knowledge(), supplies.settings().caller, course.problem.spec);
        open_references(supplies, course.problem);
        return course;
    }
    course.locked = earlier;
    // A lock made for a newer glibc than the base's stays as it is when its pins run there too.
    course.locked_glibc = glibc_for(earlier->target.glibc, recipe, course.base, policy);
    if (!policy.is_preview) {
        supplies.progress.step(
            fmt::format("Using {} ({} packages)", recipe.lock_file().string(), earlier->pins.size()));
    }
    return course;
}

std::optional<Lock> read_lock(const fs::path& file) {
    if (!path_exists(file)) {
        return std::nullopt;
    }
    const auto text = try_read_input(file, Code::bad_lock);
    return lock::parse_lock(text ? *text : read_file(file), file.string()); // which says why it cannot
}

std::optional<Lock> earlier_lock(const recipe::Recipe& recipe) {
    auto file = read_lock(recipe.lock_file());
    if (file = file || recipe.first_lock.empty() ? file : read_lock(recipe.first_lock); !file) {
        return std::nullopt;
    }
    const auto* part = file->part(recipe.spec.target.name);
    auto own = part != nullptr ? *part : *file;
    own.others.clear();
    return own;
}

std::vector<lock::Pin> Course::with_other_groups(std::vector<lock::Pin> pins) const {
    for (const auto& pin : whole) {
        if (std::ranges::find(pins, pin.name(), &lock::Pin::name) == pins.end()) {
            pins.push_back(pin);
        }
    }
    return pins;
}

bool save_lock(const fs::path& file, const Lock& lock, Progress& progress) {
    const auto text = to_text(lock);
    if (try_read_file(file) == text) {
        return false;
    }
    replace_file(full_path(file), text); // through a link, which is the user's
    progress.step("Wrote " + file.string());
    return true;
}

} // namespace gpuenv::driver
