// Editing moves nothing that is already in the file. Changing the tag, or shortening the path,
// overwrites a few bytes. A longer path goes into one appended PT_LOAD segment, with copies of the
// program headers (which need room for that segment), of the string table and, when it has no free
// slot, of the dynamic table. The originals stay behind, unused.
// A file that has grown must not be stripped: GNU strip lays it out anew, and can break it.
#pragma once

#include "binary/run_path.hpp"
#include "support/crc.hpp"
#include "support/files.hpp"

namespace gpuenv::elf {

/// The state that a file should be in.
struct Edit {
    binary::RunPath run_path;
    bool clear_executable_stack = false;
};

/// Bytes at offsets, to be written in this order.
using Writes = std::vector<std::pair<std::uint64_t, std::string>>;

/// What apply() would write.
Writes plan(const Edit& edit, const fs::path& path);

/// Edits `path` in place, so it must be a file of the caller's own and not a hard link. `crc`, if given, is
/// kept true of it. Returns what each write replaced, with zeros for what lay past the end.
Writes apply(const Edit& edit, const fs::path& path, RunningCrc* crc = nullptr);

} // namespace gpuenv::elf
