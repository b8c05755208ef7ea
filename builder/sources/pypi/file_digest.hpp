// A digest of a wheel's unpacked files, by which a copy that another installer has unpacked is recognised. It
// is made from each file's SHA-256 as RECORD states it, so it takes no second pass over the bytes, and from
// the CRC of the bytes themselves, since a wheel that was patched often keeps its old RECORD.
#pragma once

#include "archive/tree_writer.hpp"

namespace gpuenv::pypi {

/// `members` are as the wheel has them, in any order. Nothing when `record` lacks the SHA-256 of one.
std::optional<Sha256> digest_of_files(std::vector<archive::Member> members, std::string_view record);

/// Whether it is a file of .dist-info that installers write or replace.
bool is_installers_file(std::string_view path);

} // namespace gpuenv::pypi
