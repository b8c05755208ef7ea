#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace gpuenv::binary {

/// A symbol that an object needs from another. The views live as long as that object's table.
struct Import {
    std::string_view name;
    std::string_view version = {}; ///< empty when any will do
    std::string_view from = {};    ///< the library that was seen to define it, or `version`, at link time
    bool weak = false;
    std::uint32_t hash = gnu_hash(name);

    static std::uint32_t gnu_hash(std::string_view name) {
        std::uint32_t hash = 5381;
        for (const unsigned char c : name) {
            hash = hash * 33 + c;
        }
        return hash;
    }
};

struct VersionNeed {
    std::string_view library;
    std::string_view version;
    bool weak = false;
};

/// What a file takes from others, and gives them.
class Symbols {
public:
    virtual ~Symbols() = default;

    virtual std::vector<Import> imports() const = 0;
    virtual std::vector<std::string_view> exports() const = 0;
    /// By the loader's rules.
    virtual bool defines(const Import& wanted) const = 0;

    // Not every format has versions.
    virtual std::vector<VersionNeed> version_needs() const { return {}; }
    virtual bool has_versions() const { return false; }
    virtual bool defines_version(std::string_view /*version*/) const { return false; }
};

} // namespace gpuenv::binary
