// The builder's record of a prefix's files, .gpuenv/files.tsv. Sizes and times are compared rather than
// hashes: the aim is to notice a later `pip install` without reading gigabytes, not to catch tampering.
#pragma once

#include "probe/certificate.hpp"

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
    struct Entry {
        bool symlink = false;
        long long size = 0;
        long long mtime_ns = 0;
        std::string package;

        [[nodiscard]] bool describes(const fs::path& file) const;
    };

    [[nodiscard]] std::string summarise(const Changes& changes) const;

    bool recorded_ = false;
    std::map<std::string, Entry> entries_;
};

} // namespace gpuenv::probe
