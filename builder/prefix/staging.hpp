#pragma once

#include "support/files.hpp"

namespace gpuenv::prefix {

/// Whether gpuenv made this folder.
bool is_prefix(const fs::path& folder);

/// The absolute path at which a prefix may be built. Refuses a folder that gpuenv did not make,
/// unless it is empty.
fs::path claim_destination(const fs::path& wanted);

/// A prefix being built beside its destination. Until commit(), the destination is untouched.
class Staging {
public:
    explicit Staging(const fs::path& destination);

    fs::path folder() const { return temporary_.path() / "prefix"; }
    /// Swaps the new prefix in; the old one is removed with this object.
    void commit();

private:
    fs::path destination_;
    TempFolder temporary_;
};

} // namespace gpuenv::prefix
