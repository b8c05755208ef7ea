#pragma once

#include "support/dotted.hpp"

namespace gpuenv::binary {

/// A shared library's name, such as `libcudnn.so.9` or, as auditwheel renames a vendored copy,
/// `libcudnn-74a4c495.so.9.1.0`. That of a DLL, such as `cudnn64_9.dll`, is kept in lower case.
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
    /// The name that users of the original library ask for: "libcudnn.so.9".
    std::string plain() const;
    bool is_dll() const { return text_.ends_with(".dll"); }

    bool operator==(const Soname& other) const { return text_ == other.text_; }

private:
    Soname() = default;
    static Soname of_dll(std::string text);
    std::string text_;
    std::string stem_;
    Dotted version_;
    bool vendored_ = false;
};

} // namespace gpuenv::binary
