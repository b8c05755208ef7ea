#pragma once

#include "support/dotted.hpp"

namespace gpuenv::elf {

/// A shared library's name, such as `libcudnn.so.9` or, as auditwheel renames a vendored copy,
/// `libcudnn-74a4c495.so.9.1.0`.
class Soname {
public:
    static std::optional<Soname> try_parse(std::string_view text);
    static Soname parse(std::string_view text);

    const std::string& str() const { return text_; }
    /// "libcudnn", without a vendoring hash.
    const std::string& stem() const { return stem_; }
    /// Empty for a bare `.so`.
    const Dotted& version() const { return version_; }
    bool vendored() const { return vendored_; }

    bool operator==(const Soname& other) const { return text_ == other.text_; }

private:
    Soname() = default;
    std::string text_;
    std::string stem_;
    Dotted version_;
    bool vendored_ = false;
};

} // namespace gpuenv::elf
