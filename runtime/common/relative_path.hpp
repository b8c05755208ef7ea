#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace gpuenv {

/// A path that stays inside the folder it is joined to: not empty, not absolute, with no `.` or
/// `..` part and no control character.
class RelativePath {
public:
    static std::optional<RelativePath> try_parse(std::string_view text);
    /// For a name taken from an archive; one that would leave its folder is the archive's fault.
    static RelativePath parse(std::string_view text);

    const std::string& str() const { return text_; }
    auto operator<=>(const RelativePath&) const = default;

private:
    explicit RelativePath(std::string text) : text_(std::move(text)) {}
    std::string text_;
};

// Lexical operations on slash-separated paths. The root of a relative path is "".

std::string_view base_name(std::string_view path);
std::string_view dir_name(std::string_view path);
std::string join_path(std::string_view folder, std::string_view name);
/// Without `.` and empty parts; `..` survives only at the front of a relative path.
std::string normal_path(std::string_view path);
/// Whether a normal path leaves the folder that it is relative to.
bool escapes(std::string_view path);
/// The way from `folder` to `target`, both normal; "" when they are the same.
std::string path_from(std::string_view folder, std::string_view target);

} // namespace gpuenv
