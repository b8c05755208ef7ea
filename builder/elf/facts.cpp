#include "elf/facts.hpp"

#include "binary/soname.hpp"
#include "elf/symbols.hpp"
#include "support/bytes.hpp"
#include "support/json.hpp"

namespace gpuenv::elf {
namespace {

using binary::Facts;
using binary::Soname;

constexpr std::size_t longest_name = 96;
constexpr std::uint32_t dlopen_note_type = 0x407C0C0A;

bool is_file_name_char(char c) {
    return is_alnum(c) || c == '_' || c == '-' || c == '+' || c == '.';
}

/// Finds whole C strings of the form `libNAME.so[.N...]`. Unless `bytes` opens its section, a
/// name at its very start may be the tail of another, and was judged with the previous piece.
void find_library_names(std::string_view bytes, bool opens_section, std::set<std::string>& names) {
    const char* const end = bytes.data() + bytes.size();
    for (const char* at = bytes.data();
         (at = static_cast<const char*>(::memmem(at, end - at, ".so", 3))) != nullptr; at += 3) {
        const char* first = at;
        while (first != bytes.data() && std::cmp_less(at - first, longest_name) &&
               is_file_name_char(first[-1])) {
            --first;
        }
        const char* last =
            std::find_if_not(at, at + std::min<std::size_t>(end - at, longest_name), is_file_name_char);
        const std::string_view name(first, last);
        if (last != end && *last == '\0' && name.starts_with("lib") &&
            (first == bytes.data() ? opens_section : first[-1] != ' ' && first[-1] != '/') &&
            Soname::try_parse(name)) {
            names.emplace(name);
        }
    }
}

void scan_strings(const File& file, const Elf64_Shdr& section, std::set<std::string>& names) {
    constexpr std::uint64_t step = 1 << 18;
    for (std::uint64_t at = 0; at < std::min(section.sh_size, file.size()); at += step) {
        find_library_names(
            file.read_at(section.sh_offset + at, std::min(step + 2 * longest_name, section.sh_size - at)),
            at == 0, names);
    }
}

void read_dlopen_notes(std::string_view notes, Facts& facts, std::set<std::string>& mentions) {
    const auto padded = [](std::uint64_t size) { return (size + 3) / 4 * 4; };
    for (std::uint64_t at = 0; at + sizeof(Elf64_Nhdr) <= notes.size();) {
        const auto note = read_at<Elf64_Nhdr>(notes, at);
        at += sizeof note + padded(note.n_namesz);
        const auto text = slice(notes, at, note.n_descsz);
        at += padded(note.n_descsz);
        for (const auto& item : note.n_type == dlopen_note_type
                                    ? Json::parse(text.substr(0, text.find('\0')), nullptr, false)
                                    : Json()) {
            Strings names;
            for (const auto& name : item.contains("soname") ? item["soname"] : Json()) {
                if (name.is_string()) {
                    names.push_back(name.get<std::string>());
                }
            }
            if (string_at(item, "priority") == "required" && !names.empty()) {
                facts.must_open.push_back(names);
            }
            mentions.insert(names.begin(), names.end());
        }
    }
}

/// glibc before 2.35 goes by the stated alignment, and every loader by where a segment really lies.
unsigned largest_page(const Object& object) {
    std::uint64_t bits = 1U << 16U;
    for (const auto& segment : object.segments()) {
        bits |= segment.p_type == PT_LOAD ? segment.p_align | (segment.p_vaddr - segment.p_offset) : 0;
    }
    return 1U << static_cast<unsigned>(std::countr_zero(bits));
}

Facts read_facts(const fs::path& path, const Object& object) {
    Facts facts;
    for (const auto& entry : object.dynamic()) {
        if (entry.d_tag == DT_NEEDED) {
            facts.needed.emplace_back(object.string(entry.d_un.d_val));
        }
        if (entry.d_tag == DT_SONAME) {
            facts.soname = object.string(entry.d_un.d_val);
        }
    }
    facts.program = object.segment(PT_INTERP) != nullptr && !contains(path.filename().string(), ".so");
    facts.run_path = run_path_of(object);
    facts.largest_page = object.header().e_machine == EM_AARCH64 ? largest_page(object) : 0;
    const auto* stack = object.segment(PT_GNU_STACK);
    facts.executable_stack = stack != nullptr && (stack->p_flags & PF_X) != 0;

    const Symbols symbols(object);
    const auto file_name = path.filename().string();
    const auto initialiser = fmt::format("PyInit_{}", cut(file_name, ".").first);
    facts.python_extension = symbols.defines({initialiser});
    facts.calls_dlopen = std::ranges::any_of(symbols.imports(), [](const Import& import) {
        return import.name == "dlopen" || import.name == "dlmopen";
    });

    const auto file = File::open(path);
    std::set<std::string> mentions;
    for (const auto& section : object.sections()) {
        const auto name = object.section_name(section);
        if (section.sh_type == SHT_NOBITS) {
            continue;
        }
        if (name == ".nv_fatbin") {
            list_kernels(file, section.sh_offset, section.sh_size, facts.kernels);
        } else if (name == ".note.dlopen") {
            read_dlopen_notes(slice(object.bytes(), section.sh_offset, section.sh_size), facts, mentions);
        } else if (facts.calls_dlopen && name.starts_with(".rodata")) {
            scan_strings(file, section, mentions);
        }
    }
    mentions.erase(facts.soname);
    facts.mentions.assign(mentions.begin(), mentions.end());
    return facts;
}

} // namespace

binary::RunPath run_path_of(const Object& object) {
    using binary::RunPath;
    // With both tags present, the loader ignores DT_RPATH.
    if (const auto index = object.dynamic_value(DT_RUNPATH)) {
        return {RunPath::Tag::runpath, split(object.string(*index), ':')};
    }
    if (const auto index = object.dynamic_value(DT_RPATH)) {
        return {RunPath::Tag::rpath, split(object.string(*index), ':')};
    }
    return {};
}

std::optional<Facts> inspect(const fs::path& path, std::string_view cpu) {
    const MappedFile mapped(path);
    return unless_damaged([&] {
        const auto object = Object::try_parse(mapped.bytes());
        return object && cpu_of(mapped.bytes()) == cpu ? std::optional(read_facts(path, *object))
                                                       : std::nullopt;
    });
}

} // namespace gpuenv::elf
