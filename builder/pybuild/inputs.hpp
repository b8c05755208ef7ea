// A project's folder also fills with logs and checkpoints. So that those cause no rebuild, a build notes
// which files it opened, and only they, and new files that it might open, make its wheel stale.
#pragma once

#include "pybuild/tree.hpp"

#include <nlohmann/json_fwd.hpp>

namespace gpuenv::pybuild {

/// Sees which of a copied tree's files any process opens while it lives.
class OpenWatch {
public:
    OpenWatch(const Tree& tree, const fs::path& copy);

    /// Nothing when the kernel could not keep count.
    std::optional<Strings> opened() const;

private:
    Descriptor events_;
    std::map<int, std::string> folders_;
};

/// What a folder's wheel was made from.
struct Inputs {
    std::map<std::string, FileState> files;
    std::string candidates; ///< a digest of the names of the files that a build might take up

    Strings live = {}; ///< the folders whose new files an editable install sees by itself

    /// Without `opened`, every file counts. What an editable install takes from `origins` does not.
    static Inputs of(const Tree& tree, const std::optional<Strings>& opened, const sources::Origins& origins);
    static Inputs from_json(const nlohmann::ordered_json& json);
    nlohmann::ordered_json to_json() const;

    bool hold_for(const fs::path& folder, const Variables& caller) const;
};

} // namespace gpuenv::pybuild
