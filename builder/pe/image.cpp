#include "pe/image.hpp"

#include "support/bytes.hpp"

namespace gpuenv::pe {
namespace {

struct FileHeader {
    std::uint32_t signature;
    std::uint16_t machine;
    std::uint16_t sections;
    std::array<std::uint32_t, 3> unused;
    std::uint16_t optional_size;
    std::uint16_t flags;
};

struct SectionHeader {
    std::array<char, 8> name;
    std::uint32_t memory_size;
    std::uint32_t address;
    std::uint32_t size;
    std::uint32_t offset;
    std::array<std::uint32_t, 3> unused;
    std::uint32_t flags;
};

struct ImportEntry {
    std::uint32_t lookups;
    std::array<std::uint32_t, 2> unused;
    std::uint32_t name;
    std::uint32_t addresses;
};

struct DelayedEntry {
    std::uint32_t flags;
    std::uint32_t name;
    std::array<std::uint32_t, 6> unused;
};

struct ExportTable {
    std::array<std::uint32_t, 4> unused;
    std::uint32_t first_number;
    std::uint32_t functions;
    std::uint32_t names;
    std::uint32_t functions_at;
    std::uint32_t names_at;
};

constexpr std::uint64_t header_pointer = 0x3C;
constexpr std::uint32_t pe_signature = 0x4550;
constexpr std::uint16_t magic_of_64_bits = 0x20B;
constexpr std::uint16_t is_dll = 0x2000;
constexpr std::uint32_t has_data = 0x40;
constexpr std::uint32_t has_code = 0x20000000;
constexpr std::uint64_t directories_at = 112;
constexpr std::uint64_t is_by_number = 1ULL << 63U;
/// No linker writes more, and a crafted file could name one table over and over.
constexpr std::size_t most_entries = 1 << 18;
constexpr std::size_t most_libraries = 1 << 10;
constexpr std::size_t longest_symbol = 1 << 13;

enum Directory : unsigned { exported = 0, imported = 1, delay_imported = 13 };

void check_count(std::size_t count, std::size_t limit) {
    if (count > limit) {
        throw archive_error("a table of a PE file is longer than any linker's");
    }
}

} // namespace

std::string_view cpu_of(std::string_view start) {
    const auto at = start.starts_with("MZ") && start.size() >= header_pointer + 4
                        ? read_at<std::uint32_t>(start, header_pointer)
                        : start.size();
    const auto header =
        at + sizeof(FileHeader) <= start.size() ? read_at<FileHeader>(start, at) : FileHeader();
    return header.signature != pe_signature ? ""
           : header.machine == 0x8664       ? "x86_64"
           : header.machine == 0xAA64       ? "aarch64"
           : header.machine == 0x14C        ? "i386"
                                            : "";
}

Image::Image(std::string_view bytes) : bytes_(bytes) {
    const std::uint64_t at = read_at<std::uint32_t>(bytes, header_pointer);
    const auto header = read_at<FileHeader>(bytes, at);
    const auto optional = slice(bytes, at + sizeof header, header.optional_size);
    if (read_at<std::uint16_t>(optional, 0) != magic_of_64_bits) {
        throw archive_error("a PE file is not for 64 bits");
    }
    is_library_ = (header.flags & is_dll) != 0;
    check_count(header.sections, most_libraries);
    for (std::uint64_t i = 0; i < header.sections; ++i) {
        const auto fields = slice(bytes, at + sizeof header + optional.size() + i * sizeof(SectionHeader),
                                  sizeof(SectionHeader));
        const auto section = read_at<SectionHeader>(fields, 0);
        sections_.push_back({cut(fields.substr(0, section.name.size()), {"\0", 1}).first, section.address,
                             section.offset, section.size,
                             (section.flags & (has_data | has_code)) == has_data});
    }
    const auto directory = [&](Directory which) {
        return which < read_at<std::uint32_t>(optional, directories_at - 4)
                   ? read_at<std::uint32_t>(optional, directories_at + 8ULL * which)
                   : 0;
    };
    for (const auto& [which, read] : {std::pair(imported, &Image::read_imports),
                                      {delay_imported, &Image::read_delayed},
                                      {exported, &Image::read_exports}}) {
        if (directory(which) != 0) {
            (this->*read)(directory(which));
        }
    }
}

/// The rest of the section that has this address.
std::string_view Image::from(std::uint64_t address) const {
    for (const auto& section : sections_) {
        if (address >= section.address && address - section.address < section.size) {
            return slice(bytes_, section.offset, section.size).substr(address - section.address);
        }
    }
    throw archive_error("an address in a PE file lies in no section");
}

std::string_view Image::string_at(std::uint64_t address) const {
    return cut(from(address).substr(0, longest_symbol), {"\0", 1}).first;
}

void Image::read_imports(std::uint32_t address) {
    const auto table = from(address);
    for (std::uint64_t i = 0; read_at<ImportEntry>(table, i * sizeof(ImportEntry)).name != 0; ++i) {
        check_count(i, most_libraries);
        const auto entry = read_at<ImportEntry>(table, i * sizeof(ImportEntry));
        const auto name = lower(string_at(entry.name));
        const auto library = keep(contains(name, ".") ? name : name + ".dll");
        add_once(needed_, std::string(library));
        const auto lookups = from(entry.lookups != 0 ? entry.lookups : entry.addresses);
        for (std::uint64_t at = 0; read_at<std::uint64_t>(lookups, at) != 0; at += sizeof(std::uint64_t)) {
            const auto lookup = read_at<std::uint64_t>(lookups, at);
            // A name follows a hint of two bytes.
            imports_.push_back({(lookup & is_by_number) != 0 ? keep(fmt::format("#{}", lookup & 0xFFFFU))
                                                             : string_at(lookup + 2),
                                {},
                                library});
            check_count(imports_.size(), most_entries);
        }
    }
}

void Image::read_delayed(std::uint32_t address) {
    const auto table = from(address);
    for (std::uint64_t i = 0; read_at<DelayedEntry>(table, i * sizeof(DelayedEntry)).name != 0; ++i) {
        check_count(i, most_libraries);
        delayed_.push_back(lower(string_at(read_at<DelayedEntry>(table, i * sizeof(DelayedEntry)).name)));
    }
}

void Image::read_exports(std::uint32_t address) {
    const auto table = read_at<ExportTable>(from(address), 0);
    check_count(table.names, most_entries);
    first_number_ = table.first_number;
    by_number_ = table.functions == 0 ? "" : slice(from(table.functions_at), 0, 4ULL * table.functions);
    for (std::uint64_t i = 0; i < table.names; ++i) {
        exports_.insert(string_at(read_at<std::uint32_t>(from(table.names_at), 4 * i)));
    }
}

bool Image::defines(const binary::Import& wanted) const {
    const auto number = wanted.name.starts_with('#') ? parse_number(wanted.name.substr(1)) : std::nullopt;
    if (!number) {
        return exports_.contains(wanted.name);
    }
    const auto index = *number - first_number_;
    return index < by_number_.size() / 4 && read_at<std::uint32_t>(by_number_, 4 * index) != 0;
}

} // namespace gpuenv::pe
