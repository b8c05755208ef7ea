#include "lock/merge.hpp"

#include "sources/conda/version.hpp"

namespace gpuenv::lock {
namespace {

bool is_older(const sources::Artifact& a, const sources::Artifact& b) {
    return a.ecosystem() == Ecosystem::pypi
               ? pypi::Version::try_parse(a.version) < pypi::Version::try_parse(b.version)
               : conda::Version::parse(a.version) < conda::Version::parse(b.version);
}

void add_pins(const Lock& theirs, Lock& ours) {
    for (const auto& pin : theirs.pins) {
        const auto same = std::ranges::find(ours.pins, pin.name(), &Pin::name);
        if (same == ours.pins.end()) {
            ours.pins.push_back(pin);
        } else if (is_older(same->artifact, pin.artifact)) {
            *same = pin;
        }
    }
    for (const auto& repair : theirs.repairs) {
        if (std::ranges::none_of(ours.repairs, [&](const Repair& each) {
                return each.package == repair.package && describe(each.change) == describe(repair.change);
            })) {
            ours.repairs.push_back(repair);
        }
    }
}

} // namespace

std::optional<std::pair<std::string, std::string>> sides_of(std::string_view text) {
    if (!contains(text, "<<<<<<<") || !contains(text, "\n>>>>>>>")) {
        return std::nullopt;
    }
    std::pair<std::string, std::string> sides;
    char last_marker = '>';
    for (const auto& line : split(text, '\n')) {
        if (any_glob_matches({"<<<<<<<*", "|||||||*", "=======*", ">>>>>>>*"}, line)) {
            last_marker = line.front();
            continue;
        }
        sides.first += last_marker == '>' || last_marker == '<' ? line + "\n" : "";
        sides.second += last_marker == '>' || last_marker == '=' ? line + "\n" : "";
    }
    return sides;
}

Lock unite(Lock ours, const Lock& theirs) {
    for (auto& other : ours.others) {
        add_pins(theirs.part(other.target.name) != nullptr ? *theirs.part(other.target.name) : other, other);
        other.is_torn = true;
    }
    add_pins(theirs.part(ours.target.name) != nullptr ? *theirs.part(ours.target.name) : theirs, ours);
    ours.is_torn = true;
    return ours;
}

} // namespace gpuenv::lock
