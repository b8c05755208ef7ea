#include "probe/mappings.hpp"

#include <elf.h>

#include <array>
#include <cstring>
#include <fstream>

namespace gpuenv::probe {
namespace {

template <class T>
bool read_at(std::ifstream& file, std::uint64_t offset, T& value) {
    return static_cast<bool>(file.seekg(offset).read(reinterpret_cast<char*>(&value), sizeof value));
}

} // namespace

std::optional<std::string> read_soname(const fs::path& path) {
    // Processes map device nodes too, and opening one has side effects.
    if (std::error_code ignored; !fs::is_regular_file(path, ignored)) {
        return std::nullopt;
    }
    std::ifstream file(path, std::ios::binary);
    Elf64_Ehdr header{};
    if (!read_at(file, 0, header) || std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
        header.e_ident[EI_CLASS] != ELFCLASS64) {
        return std::nullopt;
    }
    std::vector<Elf64_Phdr> segments(header.e_phnum);
    std::uint64_t strings = 0;
    std::optional<std::uint64_t> name;
    for (std::size_t i = 0; i < segments.size(); ++i) {
        if (!read_at(file, header.e_phoff + i * sizeof(Elf64_Phdr), segments[i])) {
            return std::nullopt;
        }
        if (segments[i].p_type != PT_DYNAMIC) {
            continue;
        }
        Elf64_Dyn entry{};
        for (auto at = segments[i].p_offset; read_at(file, at, entry) && entry.d_tag != DT_NULL;
             at += sizeof entry) {
            if (entry.d_tag == DT_STRTAB) {
                strings = entry.d_un.d_ptr;
            } else if (entry.d_tag == DT_SONAME) {
                name = entry.d_un.d_val;
            }
        }
    }
    std::array<char, 256> text{};
    for (const Elf64_Phdr& segment : segments) {
        if (name && segment.p_type == PT_LOAD && strings >= segment.p_vaddr &&
            strings - segment.p_vaddr < segment.p_filesz) {
            file.seekg(segment.p_offset + (strings - segment.p_vaddr) + *name);
            file.get(text.data(), text.size(), '\0');
        }
    }
    return text.data();
}

} // namespace gpuenv::probe
