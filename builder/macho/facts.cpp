#include "macho/facts.hpp"

#include "support/bytes.hpp"
#include "support/files.hpp"

#include <endian.h>

namespace gpuenv::macho {
namespace {

struct Header {
    std::uint32_t magic;
    std::uint32_t cpu;
    std::uint32_t subtype;
    std::uint32_t kind;
    std::uint32_t commands;
    std::uint32_t commands_size;
    std::array<std::uint32_t, 2> unused;
};

constexpr std::uint32_t thin_magic = 0xFEEDFACF;
constexpr std::uint32_t fat_magic = 0xCAFEBABE;
constexpr std::uint32_t wide_fat_magic = 0xCAFEBABF;
/// A class of Java begins like a universal file, and has its version, from 45 on, in place of the count.
constexpr std::uint32_t most_parts = 44;
constexpr std::uint32_t kind_program = 2;
constexpr std::uint32_t kind_library = 6;
constexpr std::uint32_t kind_bundle = 8;
constexpr std::uint32_t version_min_command = 0x24;
constexpr std::uint32_t build_version_command = 0x32;
constexpr std::uint32_t platform_macos = 1;

struct Part {
    std::string_view cpu;
    std::uint64_t offset;
};

std::vector<Part> parts_of(std::string_view bytes) {
    const auto word = [&](std::uint64_t at) {
        return at + 4 <= bytes.size() ? read_at<std::uint32_t>(bytes, at) : 0;
    };
    std::vector<Part> parts;
    const auto add = [&](std::uint32_t cpu, std::uint64_t offset) {
        if (cpu == 0x01000007 || cpu == 0x0100000C) {
            parts.push_back({cpu == 0x01000007 ? "x86_64" : "aarch64", offset});
        }
    };
    if (word(0) == thin_magic) {
        add(word(4), 0);
    }
    const bool is_wide = be32toh(word(0)) == wide_fat_magic;
    const auto count = is_wide || be32toh(word(0)) == fat_magic ? be32toh(word(4)) : 0;
    for (std::uint64_t i = 0; i < count && count <= most_parts; ++i) {
        const auto at = 8 + i * (is_wide ? 32 : 20);
        const std::uint64_t first = be32toh(word(at + 8));
        add(be32toh(word(at)), is_wide ? first << 32U | be32toh(word(at + 12)) : first);
    }
    return parts;
}

/// Old tools call macOS 11 by the number 10.16.
Dotted version_from(std::uint32_t packed) {
    const Dotted version{packed >> 16U, packed >> 8U & 0xFFU, packed & 0xFFU};
    return version.within({10, 16}) ? Dotted{11, 0} : version.first(version[2] == 0 ? 2 : 3);
}

std::optional<binary::Facts> read_part(std::string_view bytes, std::uint64_t offset) {
    const auto header = read_at<Header>(bytes, offset);
    if (header.magic != thin_magic ||
        !has(std::array{kind_program, kind_library, kind_bundle}, header.kind)) {
        return std::nullopt;
    }
    binary::Facts facts;
    facts.format = binary::Format::macho;
    facts.program = header.kind == kind_program;
    auto commands = slice(bytes, offset + sizeof header, header.commands_size);
    for (std::uint32_t i = 0; i < header.commands; ++i) {
        const auto command = slice(commands, 0, read_at<std::uint32_t>(commands, 4));
        const auto kind = read_at<std::uint32_t>(command, 0);
        if (kind == version_min_command) {
            facts.oldest_system = version_from(read_at<std::uint32_t>(command, 8));
        } else if (kind == build_version_command && read_at<std::uint32_t>(command, 8) == platform_macos) {
            facts.oldest_system = version_from(read_at<std::uint32_t>(command, 12));
        }
        commands.remove_prefix(command.size());
    }
    return facts;
}

} // namespace

Strings cpus_of(std::string_view start) {
    return mapped(parts_of(start), &Part::cpu);
}

std::optional<binary::Facts> inspect(const fs::path& path, std::string_view cpu) {
    const MappedFile mapped(path);
    const auto parts = parts_of(mapped.bytes());
    const auto own = std::ranges::find(parts, cpu, &Part::cpu);
    return own == parts.end() ? std::nullopt
                              : unless_damaged([&] { return read_part(mapped.bytes(), own->offset); });
}

} // namespace gpuenv::macho
