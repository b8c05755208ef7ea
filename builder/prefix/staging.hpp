#pragma once

#include "support/files.hpp"

#include <vector>

namespace gpuenv::prefix {

/// Whether gpuenv made this folder.
bool is_prefix(const fs::path& folder);

/// The absolute path at which a prefix may be built. Refuses a folder that gpuenv did not make,
/// unless it is empty, and one that a later release made.
fs::path claim_destination(const fs::path& wanted);

/// A prefix being built beside its destination. Unless keep() is called, the destination and the
/// folders above it end up as they were.
class Staging {
public:
    explicit Staging(const fs::path& destination);
    Staging(const Staging&) = delete;
    Staging& operator=(const Staging&) = delete;
    ~Staging();

    /// Where the new prefix is now.
    fs::path folder() const { return swapped_in_ ? destination_ : aside(); }
    /// Puts the new prefix at the destination, if it is not there yet.
    void swap_in();
    /// Makes swap_in() final; the old prefix is removed with this object.
    void keep() { kept_ = true; }

private:
    fs::path aside() const { return temporary_->path() / "prefix"; }

    fs::path destination_;
    std::vector<fs::path> absent_; ///< the destination and its parents, where they did not exist
    std::optional<TempFolder> temporary_;
    bool swapped_in_ = false;
    bool kept_ = false;
};

} // namespace gpuenv::prefix
