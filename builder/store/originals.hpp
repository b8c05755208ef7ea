// The store edits binaries in place, and some licences allow only unmodified copies to be passed on. So an
// entry keeps what its edits replaced, in a file of its own that only shipping reads.
#pragma once

#include "elf/edit.hpp"
#include "store/contents.hpp"

namespace gpuenv::store {

/// An edited member is as it came once `replaced` is written over it, and it is cut to `size`.
struct Original {
    std::uint64_t size = 0;
    elf::Writes replaced = {};
};
using Originals = std::map<std::string, Original>; ///< by member path

void write_originals(const Contents& contents, const Originals& originals);
/// Nothing for an entry of an earlier release, or a damaged file.
std::optional<Originals> read_originals(const Contents& contents);

} // namespace gpuenv::store
