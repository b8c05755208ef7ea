#pragma once

#include "common/error.hpp"
#include "fetch/url.hpp"
#include "lock/lock.hpp"

#include <functional>

namespace gpuenv::exports {

// A lock's Python packages in other installers' formats.

struct Exported {
    std::string text;
    std::vector<Finding> left_out; ///< what the format cannot hold
};

/// Where things are, without credentials.
struct Addresses {
    std::function<std::string(const sources::Artifact&)> of_file;
    /// pip's option for the index of a pin that is not from the default one.
    std::function<std::string(const std::string& index)> index_option;
    /// A path of the recipe's, as seen from the exported file; empty for an address.
    std::function<std::string(const std::string& url)> local_path;
};

Exported requirements_txt(const lock::Lock& lock, const Addresses& addresses);
/// PEP 751.
Exported pylock_toml(const lock::Lock& lock, const Addresses& addresses);

} // namespace gpuenv::exports
