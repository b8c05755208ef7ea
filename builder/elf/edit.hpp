// Editing moves nothing that is already in the file. Changing the tag, or shortening the path,
// overwrites a few bytes. A longer path goes into one appended PT_LOAD segment, with copies of the
// program headers (which need room for that segment), of the string table and, when it has no free
// slot, of the dynamic table. The originals stay behind, unused.
// A file that has grown must not be stripped: GNU strip lays it out anew, and can break it.
#pragma once

#include "elf/run_path.hpp"
#include "support/crc.hpp"
#include "support/files.hpp"

namespace gpuenv::elf {

/// The state that a file should be in.
struct Edit {
    RunPath run_path;
    bool clear_executable_stack = false;
};

/// Edits `path` in place, so it must be a file of the caller's own and not a hard link. `crc`, if given, is
/// kept true of it.
void apply(const Edit& edit, const fs::path& path, RunningCrc* crc = nullptr);

} // namespace gpuenv::elf
