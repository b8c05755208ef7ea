#pragma once

#include "common/certificate.hpp"
#include "common/inventory.hpp"

namespace gpuenv::probe {

class Inventory {
public:
    /// Empty when the prefix has no record. Throws `bad-plan` for a malformed one.
    static Inventory read(const fs::path& prefix);

    /// Empty when no package owns this prefix-relative path.
    [[nodiscard]] std::string package_of(const std::string& path) const;
    /// Records what differs on disk, with one warning that sums it up.
    void compare(const fs::path& prefix, Certificate& certificate) const;

private:
    [[nodiscard]] std::string summarise(const Changes& changes) const;

    bool recorded_ = false;
    common::Inventory entries_;
};

} // namespace gpuenv::probe
