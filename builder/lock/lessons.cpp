#include "lock/lessons.hpp"

namespace gpuenv::lock {

std::vector<Need> needs_of(const recipe::PackageFacts& facts, const recipe::Cuda& cuda) {
    std::vector<Need> needs;
    for (const auto& name : facts.cuda.empty() ? Strings{} : facts.opens) {
        const auto& library = cuda.libraries.at(name);
        const auto own = name == "cudnn" ? facts.cudnn : Dotted();
        if (library.absent || (name == "cudnn" && own.empty())) {
            continue;
        }
        const auto newest = library.versions.empty() ? Dotted() : library.versions.rbegin()->first;
        Need need{name, cuda.soname(library, facts.cuda, own.empty() ? newest : own), facts.cuda, own,
                  !own.empty()};
        if (!need.soname.empty() || library.sonames.empty()) {
            needs.push_back(std::move(need));
        }
    }
    return needs;
}

std::optional<Need> need_named(const std::string& name, const Dotted& version, const recipe::Cuda& cuda) {
    const auto* library = cuda.library_of(name);
    const recipe::Build* best = nullptr;
    const auto rank = [&](const recipe::Build& build) {
        return std::tuple(build.cuda[0] == version[0], build.cuda <= version, build.cuda, build.from);
    };
    for (const auto& build : cuda.builds()) {
        const bool fits = name.ends_with(".so") ? build.cuda[0] == version[0] : has(build.sonames, name);
        if (build.library == library && fits && !build.sonames.empty() &&
            (best == nullptr || rank(build) > rank(*best))) {
            best = &build;
        }
    }
    if (best == nullptr) {
        return std::nullopt;
    }
    return Need{library->name, name.ends_with(".so") ? best->sonames.front() : name,
                best->cuda[0] == version[0] ? version : best->cuda.first(1)};
}

} // namespace gpuenv::lock
