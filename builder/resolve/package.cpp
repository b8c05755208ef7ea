#include "resolve/package.hpp"

namespace gpuenv::resolve {

std::string describe_versions(Strings newest_first) {
    Strings versions;
    for (; !newest_first.empty(); newest_first.pop_back()) {
        add_once(versions, newest_first.back());
    }
    return versions.size() <= 3
               ? prose_list(versions, "or")
               : fmt::format("{} to {} ({} releases)", versions.front(), versions.back(), versions.size());
}

} // namespace gpuenv::resolve
