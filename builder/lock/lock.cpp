#include "lock/lock.hpp"

#include <deque>
#include <set>

namespace gpuenv::lock {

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
