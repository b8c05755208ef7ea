#include "lock/lessons.hpp"

namespace gpuenv::lock {

std::vector<Need> needs_of(const recipe::PackageFacts& facts, const recipe::Cuda& cuda) {
    std::vector<Need> needs;
    for (const auto& name : facts.cuda.empty() ? Strings{} : facts.opens) {
        const auto& library = cuda.libraries.at(name);
        const auto own = name == "cudnn" ? facts.cudnn : Dotted();
        if (name == "cudnn" && own.empty()) {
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

} // namespace gpuenv::lock
