#include "driver/drift.hpp"

namespace gpuenv::driver {
namespace {

bool is_pinned(const recipe::Spec& spec, const lock::Pin& pin) {
    return std::ranges::any_of(spec.packages, [&](const auto& package) {
        const auto& wanted = package.value;
        return (wanted.name == pin.artifact.name || has(pin.stands_in_for, wanted.name)) &&
               contains(wanted.specifiers.str(), "==");
    });
}

/// The end of the day on which the newest release that the recipe pins with `==` came out.
std::optional<Timestamp> newest_pin_day(const lock::Lock& lock, const recipe::Spec& spec,
                                        pypi::Indexes& indexes) {
    std::optional<Timestamp> newest;
    for (const auto& pin : lock.pins) {
        const auto* listed = pin.artifact.from<sources::FromIndex>();
        const auto* project = listed != nullptr && is_pinned(spec, pin)
                                  ? indexes.project(listed->index, pin.artifact.name)
                                  : nullptr;
        if (const auto link = project != nullptr ? project->link_to(pin.artifact.file) : std::nullopt) {
            newest = std::max(newest, link->uploaded);
        }
    }
    return newest ? parse_timestamp(cut(format_timestamp(*newest), "T").first) : std::nullopt;
}

Strings moved_pins(const lock::Lock& before, const lock::Lock& after) {
    Strings moves;
    for (const auto& pin : before.pins) {
        const auto* other = after.find(pin.artifact.ecosystem(), pin.artifact.name);
        if (other == nullptr) {
            moves.push_back("without " + pin.title());
        } else if (other->artifact.version != pin.artifact.version) {
            moves.push_back(pin.title() + " -> " + other->artifact.version);
        }
    }
    for (const auto& pin : after.pins) {
        if (before.find(pin.artifact.ecosystem(), pin.artifact.name) == nullptr) {
            moves.push_back("with " + pin.title());
        }
    }
    return moves;
}

} // namespace

Drift::Drift(NotCertified failure, lock::Lock broken, const recipe::Spec& spec, pypi::Indexes& indexes)
    : failure_(std::move(failure)), broken_(std::move(broken)) {
    const auto& checks = failure_.certificate.checks;
    const auto import = std::ranges::find(checks, Code::import_failed, &certify::Check::code);
    std::optional<Timestamp> day;
    try {
        day = import == checks.end() ? std::nullopt : newest_pin_day(broken_, spec, indexes);
    } catch (const Error& error) {
        give_up(error);
    }
    if (!day || day == broken_.repaired_as_of) {
        throw NotCertified(failure_);
    }
    import_ = *import;
    day_ = *day;
}

std::string Drift::announcement() const {
    return fmt::format("`{}` failed; resolving again as of {}, the day of the newest pinned release",
                       import_.name, format_timestamp(day_));
}

Finding Drift::repaired_by(const lock::Lock& lock) const {
    const auto day = format_timestamp(day_);
    const auto moves = moved_pins(broken_, lock);
    if (!lock.repaired_as_of || moves.empty()) {
        throw Error(Code::import_failed, fmt::format("resolving as of {} gave no other releases", day));
    }
    return Finding::warning(
        Code::drift_repaired,
        fmt::format("`{}` failed with the newest dependencies, so they were resolved as of {}\n{}\n{}",
                    import_.name, day, cut(import_.detail, "\n").first, prose_list(moves)),
        fmt::format("the lock keeps this date until `gpuenv lock RECIPE --upgrade`; `as-of: {}` in the "
                    "recipe keeps it for good",
                    day));
}

void Drift::give_up(const Error& error) {
    failure_.add_context(
        fmt::format("older dependencies did not help: {}", error.findings().front().headline()));
    throw NotCertified(failure_);
}

} // namespace gpuenv::driver
