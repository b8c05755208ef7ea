// store/v1/by-content/ has a symbolic link to the first large file of each size and CRC. A later archive's
// file with the same bytes becomes a hard link to that one. The notes hold no file themselves, so an entry
// that is removed frees what only it had.
#pragma once

#include "store/contents.hpp"

namespace gpuenv::store {

/// For an entry that is in its place. What cannot be shared stays as it is.
void share_identical_files(const Contents& contents);

/// Removes the notes whose files are gone.
void prune_sharing(const fs::path& store);

} // namespace gpuenv::store
