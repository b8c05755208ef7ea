#include "elf/object.hpp"

#include "support/bytes.hpp"

#include <algorithm>
#include <map>

namespace gpuenv::elf {
namespace {

std::string_view string_in(std::string_view table, std::uint64_t index) {
    const auto end = table.find('\0', index);
    if (end == std::string_view::npos) {
        throw archive_error("a name lies outside its ELF string table");
    }
    return table.substr(index, end - index);
}

} // namespace

std::string_view cpu_of(std::string_view start) {
    static const std::map<unsigned, std::string_view> names{
        {EM_X86_64, "x86_64"}, {EM_AARCH64, "aarch64"}, {EM_386, "i386"},
        {EM_ARM, "arm"},       {EM_PPC64, "ppc64"},     {EM_S390, "s390x"},
        {243, "riscv"},        {258, "loongarch"},      {EM_MIPS, "mips"}};
    if (start.size() < sizeof(Elf64_Ehdr) || !start.starts_with(ELFMAG)) {
        return {};
    }
    const auto header = read_at<Elf64_Ehdr>(start, 0); // these fields lie alike in every class
    const auto in_order = [&](unsigned field) {
        return header.e_ident[EI_DATA] == ELFDATA2MSB ? (field >> 8U | field << 8U) & 0xFFFFU : field;
    };
    const auto found = names.find(in_order(header.e_machine));
    const bool is_linked = in_order(header.e_type) == ET_DYN || in_order(header.e_type) == ET_EXEC;
    return is_linked && found != names.end() ? found->second : "";
}

std::optional<Object> Object::try_parse(std::string_view bytes) {
    if (bytes.size() < sizeof(Elf64_Ehdr) || !bytes.starts_with(ELFMAG)) {
        return std::nullopt;
    }
    Object object;
    object.bytes_ = bytes;
    const auto& header = object.header_ = read_at<Elf64_Ehdr>(bytes, 0);
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB ||
        (header.e_machine != EM_X86_64 && header.e_machine != EM_AARCH64) ||
        (header.e_type != ET_DYN && header.e_type != ET_EXEC) || header.e_phentsize != sizeof(Elf64_Phdr)) {
        return std::nullopt;
    }
    for (std::size_t i = 0; i < header.e_phnum; ++i) {
        object.segments_.push_back(read_at<Elf64_Phdr>(bytes, header.e_phoff + i * sizeof(Elf64_Phdr)));
    }

    const auto* dynamic = object.segment(PT_DYNAMIC);
    if (dynamic == nullptr || dynamic->p_filesz == 0) {
        return std::nullopt;
    }
    const auto table = slice(bytes, dynamic->p_offset, dynamic->p_filesz);
    for (std::size_t at = 0; read_at<Elf64_Dyn>(table, at).d_tag != DT_NULL; at += sizeof(Elf64_Dyn)) {
        object.dynamic_.push_back(read_at<Elf64_Dyn>(table, at));
    }
    const auto strings = object.dynamic_value(DT_STRTAB);
    if (!strings) {
        return std::nullopt;
    }
    object.strings_ = slice(bytes, object.offset_of(*strings), object.dynamic_value(DT_STRSZ).value_or(0));
    object.read_sections();
    return object;
}

void Object::read_sections() {
    const std::uint64_t size = header_.e_shnum * sizeof(Elf64_Shdr);
    if (header_.e_shentsize != sizeof(Elf64_Shdr) || header_.e_shoff > bytes_.size() ||
        size > bytes_.size() - header_.e_shoff) {
        return;
    }
    for (std::uint64_t at = 0; at < size; at += sizeof(Elf64_Shdr)) {
        sections_.push_back(read_at<Elf64_Shdr>(bytes_, header_.e_shoff + at));
    }
}

const Elf64_Phdr* Object::segment(std::uint32_t type) const {
    const auto found = std::ranges::find(segments_, type, &Elf64_Phdr::p_type);
    return found == segments_.end() ? nullptr : &*found;
}

std::string_view Object::section_name(const Elf64_Shdr& section) const {
    if (header_.e_shstrndx == SHN_UNDEF || header_.e_shstrndx >= sections_.size()) {
        return {};
    }
    const auto& names = sections_[header_.e_shstrndx];
    return string_in(slice(bytes_, names.sh_offset, names.sh_size), section.sh_name);
}

std::optional<std::uint64_t> Object::dynamic_value(std::int64_t tag) const {
    std::optional<std::uint64_t> value;
    for (const auto& entry : dynamic_) {
        if (entry.d_tag == tag) {
            value = entry.d_un.d_val;
        }
    }
    return value;
}

std::string_view Object::string(std::uint64_t index) const {
    return string_in(strings_, index);
}

std::uint64_t Object::offset_of(std::uint64_t address) const {
    for (const auto& segment : segments_) {
        if (segment.p_type == PT_LOAD && address >= segment.p_vaddr &&
            address - segment.p_vaddr < segment.p_filesz) {
            return address - segment.p_vaddr + segment.p_offset;
        }
    }
    throw archive_error("an ELF address lies in no segment");
}

} // namespace gpuenv::elf
