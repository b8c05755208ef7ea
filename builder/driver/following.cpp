#include "driver/following.hpp"

#include "recipe/mac.hpp"

namespace gpuenv::driver {
namespace {

std::optional<lock::Lock> linux_lock(const recipe::Recipe& recipe) {
    const auto usual = read_lock(recipe.lock_file(platform::usual));
    return usual ? usual : read_lock(recipe.lock_file(platform::Platform::linux_aarch64));
}

bool is_followed(const lock::Pin& pin) {
    return pin.artifact.ecosystem() == Ecosystem::pypi || pin.artifact.name == "python";
}

} // namespace

std::string digest_to_follow(const recipe::Recipe& recipe) {
    const auto lock = linux_lock(recipe);
    std::string titles;
    for (const auto& pin : lock ? lock->pins : std::vector<lock::Pin>()) {
        titles += is_followed(pin) ? pin.title() + "\n" : "";
    }
    return lock ? Sha256::of(titles).hex() : "";
}

void follow_linux(const recipe::Knowledge& knowledge, const recipe::Recipe& recipe, Course& course) {
    auto& problem = course.problem;
    append(course.remarks, recipe::fit_to_mac(knowledge, problem.spec));
    const auto lock = linux_lock(recipe);
    if (!lock) {
        course.remarks.push_back(
            Finding::warning(Code::no_linux_lock,
                             fmt::format("there is no {} for these pins to stay close to",
                                         recipe.lock_file(platform::usual).string()),
                             fmt::format("run `gpuenv lock {}` first", recipe.given.string())));
        return;
    }
    for (const auto& pin : lock->pins) {
        pypi::Requirement own{pin.artifact.name};
        if (!is_followed(pin) || !recipe::fit_to_platform(knowledge, own) || has(problem.upgrade, own.name)) {
            continue;
        }
        std::erase_if(problem.keep, [&](const lock::Pin& kept) {
            return kept.artifact.name == own.name && kept.artifact.reference().empty() &&
                   kept.artifact.version != pin.artifact.version;
        });
        if (own.name == "python" || !pin.artifact.reference().empty()) {
            std::erase_if(problem.keep, [&](const lock::Pin& kept) {
                return kept.name() == pin.name() && own.name != "python";
            });
            problem.keep.push_back(pin);
            continue;
        }
        problem.near.insert_or_assign(own.name, pypi::Version::parse(pin.artifact.version).without_local());
        if (!pin.artifact.is_source()) {
            problem.as_wheels.insert(own.name);
        }
    }
    for (const auto& repair : lock->repairs) {
        const bool is_python = std::holds_alternative<lock::Add>(repair.change) ||
                               std::holds_alternative<lock::Hold>(repair.change);
        if (is_python && std::ranges::none_of(problem.repairs, [&](const lock::Repair& known) {
                return known.package == repair.package && describe(known.change) == describe(repair.change);
            })) {
            problem.repairs.push_back(repair);
        }
    }
    course.old_repairs = problem.repairs.size();
}

} // namespace gpuenv::driver
