#pragma once

#include <elf.h>

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace gpuenv::elf {

/// What Linux calls the processor of the program or library that begins with these bytes. Empty for any other
/// file, code for a GPU included.
std::string_view cpu_of(std::string_view start);

/// A view of a dynamically linked ELF file for x86-64 or ARM64. It finds things through the program headers,
/// as the loader does; sections are optional. A field that points outside the file throws.
class Object {
public:
    /// Nothing for any other file: another machine's, a cubin, a static program, a `.o`.
    static std::optional<Object> try_parse(std::string_view bytes);

    std::string_view bytes() const { return bytes_; }
    const Elf64_Ehdr& header() const { return header_; }
    const std::vector<Elf64_Phdr>& segments() const { return segments_; }
    const std::vector<Elf64_Shdr>& sections() const { return sections_; }
    const Elf64_Phdr* segment(std::uint32_t type) const;
    std::string_view section_name(const Elf64_Shdr& section) const;

    /// Without the closing DT_NULL.
    const std::vector<Elf64_Dyn>& dynamic() const { return dynamic_; }
    /// Of the last entry with this tag, which is the one that the loader keeps.
    std::optional<std::uint64_t> dynamic_value(std::int64_t tag) const;
    std::string_view string_table() const { return strings_; }
    std::string_view string(std::uint64_t index) const;
    std::uint64_t offset_of(std::uint64_t address) const;

private:
    Object() = default;
    void read_sections();

    std::string_view bytes_;
    Elf64_Ehdr header_{};
    std::vector<Elf64_Phdr> segments_;
    std::vector<Elf64_Shdr> sections_;
    std::vector<Elf64_Dyn> dynamic_;
    std::string_view strings_;
};

} // namespace gpuenv::elf
