#pragma once

#include "binary/facts.hpp"
#include "sources/source.hpp"

namespace gpuenv::store {

/// A dynamically linked file in the store.
struct Binary {
    binary::Facts facts; ///< as it now is
    /// What the archive had, where the store edited it.
    binary::RunPath original_run_path;
    bool stack_cleared = false;

    bool edited() const { return stack_cleared || original_run_path != facts.run_path; }
};

/// One archive in the store.
struct Contents : sources::Unpacked {
    Sha256 sha256;
    std::uint64_t archive_size = 0;
    std::map<std::string, Binary> binaries = {}; ///< by member path
    std::optional<Sha256> files = {}; ///< of a wheel's files as they came; an earlier release kept none
};

/// The store's manifest of an archive: everything in Contents but where it lies.
std::string to_manifest(const Contents& contents);
Contents from_manifest(std::string_view text, fs::path root);

/// The entry in `folder`; nothing when its manifest is absent or damaged, as after a power cut.
std::optional<Contents> read_entry(const fs::path& folder);

enum class Scrutiny { suspects, every_byte };
/// The paths of the members that are not as they were stored. A file is a suspect when it was written to
/// after the manifest, as root can do through a prefix's hard link.
Strings damaged_members(const Contents& contents, Scrutiny scrutiny);

} // namespace gpuenv::store
