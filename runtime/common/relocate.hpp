#pragma once

#include <functional>
#include <string>
#include <string_view>

// Moving files to another root. The builder does it for a prefix, and the unpacker for a pack.
namespace gpuenv::relocate {

/// Throws for a path that no prefix can work at.
void check_root(const std::string& root);

/// Whether the prefix may be moved or copied later. One in an image cannot, and may have no /bin/sh.
enum class Mobility { fixed, movable };

/// A `#!` line for `interpreter`. It goes through /bin/sh, in a form that Python reads as a comment, where
/// the kernel could not follow it or where the script must find its own prefix's Python after a move.
std::string python_shebang(const std::string& interpreter, std::string_view arguments, Mobility mobility);

/// A script's `#!` line in parts. Without such a line, `program` is empty.
struct Script {
    std::string_view program;
    std::string_view arguments; ///< with the space before them
    std::string_view body;

    explicit Script(std::string_view text);
};

/// The file `name` with `root` for its placeholder, quoted as the file's language needs. Throws
/// where no quoting could keep a script from obeying a character of `root`.
std::string text(std::string_view name, std::string_view contents, std::string_view placeholder,
                 std::string_view root, Mobility mobility);

/// Calls `patch` for each C string that holds the placeholder. The new one is padded with NULs, so that
/// nothing moves.
void binary(std::string_view contents, std::string_view placeholder, std::string_view root,
            const std::function<void(std::size_t offset, const std::string& bytes)>& patch);

} // namespace gpuenv::relocate
