// Who put each file in a prefix: gpuenv, pip, or the user.
#pragma once

#include "common/inventory.hpp"

#include <set>

namespace gpuenv::common {

class Ownership {
public:
    /// Where the prefix has lost its inventory, the paths of `successor` are taken to be gpuenv's.
    Ownership(fs::path prefix, const fs::path& successor);

    [[nodiscard]] const Inventory& inventory() const { return inventory_; }
    /// Such as "rich 13.7.1", for each package that pip installed.
    [[nodiscard]] const Strings& added_packages() const { return packages_; }
    /// The names at the top under which gpuenv or pip put anything.
    [[nodiscard]] std::set<std::string> top_names() const;
    /// The user's files and folders below `folder`, which ends in a slash. A folder stands for all that is in
    /// it.
    [[nodiscard]] Strings users_files(const std::string& folder = "") const;
    /// Files of gpuenv's that someone other than pip has changed.
    [[nodiscard]] Strings edited_files() const;

private:
    void read_pips_records(const std::string& site);
    [[nodiscard]] bool is_disposable(const std::string& folder, const std::string& name) const;
    void find_users_files(const std::string& folder, Strings& found) const;

    fs::path prefix_;
    Inventory inventory_;
    Inventory from_pip_;
    Strings packages_;
};

} // namespace gpuenv::common
