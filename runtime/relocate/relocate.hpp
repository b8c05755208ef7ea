#pragma once

#include <functional>
#include <string>
#include <string_view>

// Moving files to another root. The builder does it for a prefix and the unpacker for a pack, so this uses
// the standard library alone.
namespace gpuenv::relocate {

std::string replace_all(std::string_view text, std::string_view from, std::string_view to);
/// One word of a POSIX shell, always in single quotes.
std::string shell_quote(std::string_view text);

/// A `#!` line for `interpreter`. One that the kernel could not follow, being too long or holding
/// a space, goes through /bin/sh in a form that Python reads as a comment.
std::string python_shebang(const std::string& interpreter, std::string_view arguments = {});

/// A script's `#!` line in parts. Without such a line, `program` is empty.
struct Script {
    std::string_view program;
    std::string_view arguments; ///< with the space before them
    std::string_view body;

    explicit Script(std::string_view text);
};

std::string text(std::string_view contents, std::string_view placeholder, std::string_view root);

/// Calls `patch` for each C string that holds the placeholder. The new one is padded with NULs, so that
/// nothing moves.
void binary(std::string_view contents, std::string_view placeholder, std::string_view root,
            const std::function<void(std::size_t offset, const std::string& bytes)>& patch);

} // namespace gpuenv::relocate
