#pragma once

#include "binary/symbols.hpp"
#include "elf/object.hpp"

#include <map>

namespace gpuenv::elf {

using binary::Import;
using binary::VersionNeed;

/// The dynamic symbol table, searched through the file's own hash table. It must not outlive `object`.
class Symbols final : public binary::Symbols {
public:
    explicit Symbols(const Object& object);

    std::vector<Import> imports() const override;
    std::vector<std::string_view> exports() const override;
    /// By the loader's rules for symbol versions.
    bool defines(const Import& wanted) const override;

    std::vector<VersionNeed> version_needs() const override;
    bool has_versions() const override { return !defined_versions_.empty(); }
    bool defines_version(std::string_view version) const override;
    /// Every index into the string table that symbols and versions use.
    std::vector<std::uint64_t> string_uses() const;

private:
    void read_versions();
    void read_hash_table();
    Elf64_Sym symbol(std::uint64_t index) const;
    std::uint16_t version_index(std::uint64_t index) const;
    bool satisfies(std::uint64_t index, const Import& wanted) const;
    std::uint32_t word(std::uint64_t offset) const;

    const Object& object_;
    std::uint64_t table_ = 0;
    std::uint64_t count_ = 0;
    std::uint64_t version_table_ = 0;
    std::uint64_t gnu_hash_ = 0;
    std::uint64_t sysv_hash_ = 0;
    std::map<std::uint16_t, std::string_view> defined_versions_;
    std::map<std::uint16_t, VersionNeed> needed_versions_;
    std::vector<std::uint64_t> version_strings_;
};

} // namespace gpuenv::elf
