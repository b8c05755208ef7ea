// Which reader of binaries a platform's files go to.
#pragma once

#include "archive/tree_writer.hpp"
#include "binary/facts.hpp"
#include "platform/platform.hpp"

namespace gpuenv::store {

/// Whether it is named as a library or an extension module is, on any system.
bool is_library_name(std::string_view path);

/// Whether a member is worth inspecting.
bool may_be_binary(const archive::Member& member, platform::Platform platform);

/// Nothing for a file that the platform would not load.
std::optional<binary::Facts> inspect(const fs::path& file, platform::Platform platform);

/// What a binary is for, such as "Linux on aarch64". Empty for one of this platform, and for any other file.
std::string foreign_platform(const fs::path& file, platform::Platform platform);

} // namespace gpuenv::store
