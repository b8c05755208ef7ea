// Putting a new prefix in an old one's place, and losing nothing that the user had there.
//
// The work is done in a folder on the same file system. Its `new` is the incoming prefix. The outgoing one's
// entries go to `leaving`, which becomes `old` once it has them all. So a swap that was killed can be
// finished.
#pragma once

#include "common/files.hpp"

namespace gpuenv::common {

/// The user's files in `root` at whose paths `incoming` has its own.
Strings clashes(const fs::path& root, const fs::path& incoming);

/// Swaps the entries at the top, or finishes doing so. `root` itself and the user's entries in it stay.
void swap_entries(const fs::path& root, const fs::path& work);
bool is_swapping(const fs::path& work);

struct Rescued {
    Strings kept;  ///< the user's files, at their old paths
    Strings saved; ///< edited files, and those whose paths are taken, below `saved_in`
    fs::path saved_in;
    Strings packages; ///< that pip had added, and that are gone
};

/// Moves all that is the user's out of `outgoing`, which may then be removed. What cannot go to its place in
/// `root` goes to a new folder below `aside`.
Rescued rescue(const fs::path& outgoing, const fs::path& root, const fs::path& aside);

} // namespace gpuenv::common
