#include "resolve/same_release.hpp"

#include "resolve/library_slot.hpp"

namespace gpuenv::resolve {

SameRelease::SameRelease(Universe& universe, Strings libraries, unsigned cuda_major)
    : universe_(universe), libraries_(std::move(libraries)) {
    for (const auto& [version, release] : universe.catalog.knowledge.cuda.releases) {
        if (version[0] == cuda_major) {
            releases_.insert(releases_.begin(), version);
        }
    }
}

std::string SameRelease::name() const {
    const auto& libraries = universe_.catalog.knowledge.cuda.libraries;
    return prose_list(mapped(libraries_, [&](const auto& library) { return libraries.at(library).title; }));
}

std::string SameRelease::describe(const CandidateSet& candidates) const {
    return "CUDA " +
           describe_versions(mapped(candidates.members(), [&](auto i) { return releases_[i].str(); }));
}

std::vector<Rule> SameRelease::rules(std::size_t candidate) {
    const auto& release = releases_[candidate];
    std::set<std::string> slots;
    for (const auto& build : universe_.catalog.knowledge.cuda.builds()) {
        if (has(libraries_, build.library->name) && build.cuda == release) {
            slots.insert(build.slot());
        }
    }
    return mapped<Rule>(slots, [&](const std::string& slot_name) {
        auto& slot = universe_.slot(slot_name);
        return Rule{only(candidate),
                    {},
                    &slot,
                    slot.where([&](std::size_t i) { return slot.build(i).cuda == release; }).or_absent()};
    });
}

std::vector<Rule> same_release_rules(Universe& universe, const CandidateSet& when,
                                     const recipe::PackageFacts& facts) {
    if (facts.same_release.empty() || universe.catalog.knowledge.cuda.release(facts.cuda) == nullptr) {
        return {};
    }
    auto& release = universe.same_release(facts.same_release, facts.cuda[0]);
    return {{when,
             {fmt::format("needs {} of one release", release.name()), Code::library_conflict},
             &release,
             release.where([](std::size_t) { return true; })}};
}

} // namespace gpuenv::resolve
