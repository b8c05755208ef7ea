#include "driver/drift.hpp"

namespace gpuenv::driver {
namespace {

bool is_pinned(const recipe::Recipe& recipe, const resolve::Pin& pin) {
    return pin.artifact.ecosystem == sources::Ecosystem::pypi &&
           std::ranges::any_of(recipe.packages, [&](const auto& package) {
               const auto& wanted = package.value;
               return (wanted.name == pin.artifact.name || has(pin.stands_in_for, wanted.name)) &&
                      contains(wanted.specifiers.str(), "==");
           });
}

} // namespace

std::optional<Timestamp> newest_pin_day(const Workspace& workspace, const resolve::Lock& lock) {
    std::optional<Timestamp> newest;
    for (const auto& pin : lock.pins) {
        const auto* project = is_pinned(workspace.recipe(), pin)
                                  ? workspace.catalog().indexes.project(pin.artifact.index, pin.artifact.name)
                                  : nullptr;
        if (const auto link = project != nullptr ? project->link_to(pin.artifact.file) : std::nullopt) {
            newest = std::max(newest, link->uploaded);
        }
    }
    return newest ? parse_timestamp(cut(format_timestamp(*newest), "T").first) : std::nullopt;
}

Strings moved_pins(const resolve::Lock& before, const resolve::Lock& after) {
    Strings moves;
    for (const auto& pin : before.pins) {
        const auto* other = after.find(pin.artifact.ecosystem, pin.artifact.name);
        if (other == nullptr) {
            moves.push_back("without " + pin.title());
        } else if (other->artifact.version != pin.artifact.version) {
            moves.push_back(pin.title() + " -> " + other->artifact.version);
        }
    }
    for (const auto& pin : after.pins) {
        if (before.find(pin.artifact.ecosystem, pin.artifact.name) == nullptr) {
            moves.push_back("with " + pin.title());
        }
    }
    return moves;
}

} // namespace gpuenv::driver
