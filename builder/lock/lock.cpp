#include "lock/lock.hpp"

#include <deque>
#include <set>

namespace gpuenv::lock {

void Lock::sign(const recipe::Wishes& wishes) {
    constexpr std::size_t digits = 16;
    const auto digest = [](const std::set<std::string>& lines) {
        return Sha256::of(join({lines.begin(), lines.end()}, ""));
    };
    auto left = wishes;
    for (auto& pin : pins) {
        const auto& name = pin.artifact.name;
        const auto ecosystem = pin.artifact.ecosystem();
        const auto own = ecosystem == Ecosystem::redist
                             ? recipe::Wishes::node_type()
                             : left.extract(ecosystem == Ecosystem::conda ? recipe::conda_key(name) : name);
        pin.wishes = own ? digest(own.mapped()).hex().substr(0, digits) : "";
    }
    std::set<std::string> rest;
    for (auto& entry : left) {
        rest.merge(entry.second);
    }
    recipe_digest = digest(rest);
}

bool Lock::is_for(const recipe::Spec& spec) const {
    if (is_torn || format < 3) {
        return !is_torn && recipe_digest == spec.digest(true);
    }
    Lock now{recipe_digest, target, {}, pins};
    now.sign(spec.wishes());
    return now.recipe_digest == recipe_digest &&
           std::ranges::equal(pins, now.pins, {}, &Pin::wishes, &Pin::wishes);
}

const Lock* Lock::part(const std::string& target_name) const {
    const auto found =
        std::ranges::find(others, target_name, [](const Lock& each) { return each.target.name; });
    return target.name == target_name ? this : found != others.end() ? &*found : nullptr;
}

Lock Lock::with_groups(const std::set<std::string>& groups) const {
    // Each is a package with one of its extras, or with none.
    std::set<std::pair<PinName, std::string>> wanted;
    const auto counts = [&](const Edge& edge) {
        return edge.from ? wanted.contains({*edge.from, edge.extra})
                         : edge.extra.empty() || groups.contains(edge.extra);
    };
    auto part = *this;
    part.others.clear();
    if (std::ranges::all_of(pins, [&](const Pin& pin) {
            return std::ranges::all_of(pin.because,
                                       [&](const Edge& edge) { return edge.from || counts(edge); });
        })) {
        return part;
    }
    for (auto known = SIZE_MAX; std::exchange(known, wanted.size()) != wanted.size();) {
        for (const auto& pin : pins) {
            for (const auto& edge : pin.because) {
                if (!counts(edge)) {
                    continue;
                }
                wanted.insert({pin.name(), ""});
                const auto requirement = contains(edge.what, "[") ? edge.requirement() : std::nullopt;
                for (const auto& extra : requirement ? requirement->extras : Strings()) {
                    wanted.insert({pin.name(), extra});
                }
            }
        }
    }
    std::erase_if(part.pins, [&](const Pin& pin) { return !wanted.contains({pin.name(), ""}); });
    for (auto& pin : part.pins) {
        std::erase_if(pin.because, std::not_fn(counts));
    }
    return part;
}

bool Lock::holds_together() const {
    return std::ranges::all_of(pins, [&](const Pin& pin) {
        const auto& artifact = pin.artifact;
        const auto version = artifact.ecosystem() == Ecosystem::pypi
                                 ? pypi::Version::try_parse(artifact.version)
                                 : std::nullopt;
        const auto is_met = [&](const Edge& edge) {
            const auto wanted = version && edge.stand_in.empty() ? edge.requirement() : std::nullopt;
            return !wanted || wanted->name != artifact.name || wanted->specifiers.contains(*version);
        };
        return !pin.because.empty() && find(artifact.ecosystem(), artifact.name) == &pin &&
               std::ranges::all_of(pin.because, is_met);
    });
}

Strings Pin::wanters(const std::string& root) const {
    Strings names;
    for (const auto& edge : because) {
        add_once(names, edge.from ? edge.from->name : root);
    }
    return names;
}

const Pin* Lock::find(Ecosystem ecosystem, std::string_view name) const {
    const auto found = std::ranges::find_if(pins, [&](const Pin& pin) {
        return pin.artifact.ecosystem() == ecosystem && pin.artifact.name == name;
    });
    return found == pins.end() ? nullptr : &*found;
}

std::string Lock::python() const {
    const auto* interpreter = find(Ecosystem::conda, "python");
    return interpreter != nullptr ? Dotted::leading(interpreter->artifact.version).first(2).str() : "";
}

Dotted Lock::cuda() const {
    return cuda_of(pins);
}

Dotted cuda_of(const std::vector<Pin>& pins) {
    // The runtime library says it best: other libraries get updates between toolkit releases.
    std::tuple<unsigned, bool, Dotted> newest;
    for (const auto& pin : pins) {
        newest = std::max(newest, {pin.cuda[0], has(pin.provides, "cudart"), pin.cuda});
    }
    return std::get<Dotted>(newest);
}

bool Lock::has_parent(const Pin& pin, const std::function<bool(const Pin&)>& wanted) const {
    return std::ranges::any_of(pins,
                               [&](const Pin& parent) { return wanted(parent) && pin.is_wanted_by(parent); });
}

Strings Lock::chain_to(const Pin& pin) const {
    std::set<const Pin*> seen{&pin};
    for (std::deque<std::pair<const Pin*, Strings>> queue{{&pin, {}}}; !queue.empty(); queue.pop_front()) {
        for (const auto& edge : queue.front().first->because) {
            Strings chain{edge.sentence()};
            append(chain, queue.front().second);
            if (!edge.from) {
                return chain;
            }
            if (const auto* parent = find(edge.from->ecosystem, edge.from->name);
                parent != nullptr && seen.insert(parent).second) {
                queue.emplace_back(parent, chain);
            }
        }
    }
    return pin.reasons();
}

} // namespace gpuenv::lock
