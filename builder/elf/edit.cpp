#include "elf/edit.hpp"

#include "elf/facts.hpp"
#include "elf/symbols.hpp"
#include "support/bytes.hpp"

#include <array>

namespace gpuenv::elf {
namespace {

using binary::RunPath;

constexpr std::uint64_t max_image_bytes = 1ULL << 36;

std::uint64_t round_up(std::uint64_t value, std::uint64_t step) {
    return (value + step - 1) / step * step;
}

bool is_run_path(const Elf64_Dyn& entry) {
    return entry.d_tag == DT_RPATH || entry.d_tag == DT_RUNPATH;
}

bool names_a_string(const Elf64_Dyn& entry) {
    return has(std::array<std::int64_t, 7>{DT_NEEDED, DT_SONAME, DT_AUXILIARY, DT_FILTER, DT_AUDIT,
                                           DT_DEPAUDIT, DT_CONFIG},
               entry.d_tag);
}

template <class Item>
std::string bytes_of_all(const std::vector<Item>& items) {
    return {reinterpret_cast<const char*>(items.data()), items.size() * sizeof(Item)};
}

/// Works out every write from the unchanged file, before any is made.
class Editor {
public:
    explicit Editor(const Object& object)
        : object_(object), header_(object.header()), segments_(object.segments()),
          dynamic_(object.dynamic()) {}

    Writes plan(const Edit& edit) {
        if (edit.clear_executable_stack) {
            for (auto& segment : segments_) {
                if (segment.p_type == PT_GNU_STACK) {
                    segment.p_flags &= ~PF_X;
                }
            }
        }
        if (edit.run_path != run_path_of(object_)) {
            set_run_path(edit.run_path);
        }
        writes_.emplace_back(header_.e_phoff, bytes_of_all(segments_));
        writes_.emplace_back(0, bytes_of(header_));
        return writes_;
    }

private:
    Elf64_Phdr& segment(std::uint32_t type) {
        return *std::ranges::find(segments_, type, &Elf64_Phdr::p_type);
    }

    void set_run_path(const RunPath& run_path) {
        const auto slots = segment(PT_DYNAMIC).p_filesz / sizeof(Elf64_Dyn);
        const auto place = std::ranges::find_if(dynamic_, is_run_path) - dynamic_.begin();
        std::erase_if(dynamic_, is_run_path);
        if (!run_path.entries.empty()) {
            const auto text = join(run_path.entries, ":") + '\0';
            const auto index = reuse_old_string(text);
            dynamic_.insert(dynamic_.begin() + place,
                            {run_path.tag == RunPath::Tag::rpath ? DT_RPATH : DT_RUNPATH,
                             {index.value_or(object_.string_table().size())}});
            if (!index) {
                append_segment(text, dynamic_.size() >= slots);
            }
        }
        dynamic_.resize(std::max(dynamic_.size(), object_.dynamic().size()) + 1);
        writes_.emplace_back(segment(PT_DYNAMIC).p_offset, bytes_of_all(dynamic_));
    }

    /// Where `text` can stand in the old run path's place. Linkers let a name share the tail of a
    /// longer string, so bytes are overwritten only when nothing else reads them.
    std::optional<std::uint64_t> reuse_old_string(const std::string& text) {
        const auto old = object_.dynamic_value(object_.dynamic_value(DT_RUNPATH) ? DT_RUNPATH : DT_RPATH);
        if (!old) {
            return std::nullopt;
        }
        const auto table = object_.string_table();
        const auto room = table.substr(*old, object_.string(*old).size() + 1);
        if (room.ends_with(text)) {
            return *old + room.size() - text.size();
        }
        if (text.size() > room.size()) {
            return std::nullopt;
        }

        auto uses = Symbols(object_).string_uses();
        for (const auto& entry : dynamic_) {
            if (names_a_string(entry)) {
                uses.push_back(entry.d_un.d_val);
            }
        }
        const auto string_start = *old == 0 ? 0 : table.rfind('\0', *old - 1) + 1;
        if (std::ranges::any_of(uses,
                                [&](auto use) { return use >= string_start && use < *old + text.size(); })) {
            return std::nullopt;
        }
        writes_.emplace_back(table.data() - object_.bytes().data() + *old, text);
        return old;
    }

    /// An empty segment after everything else, in the file and in memory.
    Elf64_Phdr place_segment() {
        std::uint64_t memory_end = 0;
        for (const auto& each : segments_) {
            if (each.p_type == PT_LOAD) {
                memory_end = std::max(memory_end, each.p_vaddr + each.p_memsz);
            }
        }
        // Linux before 5.18 finds a program's headers at its base plus e_phoff. So offset and
        // address stay in step; the gap is a hole.
        const auto base = segment(PT_LOAD).p_vaddr - segment(PT_LOAD).p_offset;
        if (memory_end - base > max_image_bytes) {
            throw archive_error("an ELF file's segments span more memory than any program's");
        }
        const std::uint64_t page = header_.e_machine == EM_AARCH64 ? 0x10000 : 0x1000; // the largest in use
        const auto offset =
            round_up(std::max<std::uint64_t>(object_.bytes().size(), memory_end - base), page);
        return {PT_LOAD, PF_R, offset, base + offset, base + offset, 0, 0, page};
    }

    void append_segment(const std::string& new_string, bool move_dynamic) {
        auto added = place_segment();
        const auto claim = [&](std::uint64_t size) {
            auto part = added;
            for (auto* position : {&part.p_offset, &part.p_vaddr, &part.p_paddr}) {
                *position += added.p_filesz;
            }
            part.p_filesz = size;
            added.p_memsz = added.p_filesz += size;
            return part;
        };
        const auto headers = claim(++header_.e_phnum * sizeof(Elf64_Phdr));
        header_.e_phoff = headers.p_offset;
        move_segment(PT_PHDR, headers);
        if (move_dynamic) {
            const auto table = claim((dynamic_.size() + 1) * sizeof(Elf64_Dyn));
            move_section(SHT_DYNAMIC, segment(PT_DYNAMIC).p_vaddr, table);
            move_segment(PT_DYNAMIC, table);
            added.p_flags |= PF_W; // the loader relocates the table in place
        }
        const auto strings = claim(object_.string_table().size() + new_string.size());
        writes_.emplace_back(strings.p_offset, std::string(object_.string_table()) + new_string);
        move_section(SHT_STRTAB, *object_.dynamic_value(DT_STRTAB), strings);
        for (auto& entry : dynamic_) {
            if (entry.d_tag == DT_STRTAB) {
                entry.d_un.d_ptr = strings.p_vaddr;
            }
            if (entry.d_tag == DT_STRSZ) {
                entry.d_un.d_val = strings.p_filesz;
            }
        }
        segments_.insert(std::find_if(segments_.rbegin(), segments_.rend(),
                                      [](const auto& each) { return each.p_type == PT_LOAD; })
                             .base(),
                         added);
    }

    void move_segment(std::uint32_t type, const Elf64_Phdr& to) {
        for (auto& each : segments_) {
            if (each.p_type == type) {
                each = {type,       each.p_flags, to.p_offset, to.p_vaddr,
                        to.p_paddr, to.p_filesz,  to.p_filesz, each.p_align};
            }
        }
    }

    void move_section(std::uint32_t type, std::uint64_t from, const Elf64_Phdr& to) {
        for (std::size_t index = 0; index < object_.sections().size(); ++index) {
            auto section = object_.sections()[index];
            if (section.sh_type != type || section.sh_addr != from) {
                continue;
            }
            section.sh_addr = to.p_vaddr;
            section.sh_offset = to.p_offset;
            section.sh_size = to.p_filesz;
            writes_.emplace_back(header_.e_shoff + index * sizeof section, bytes_of(section));
            move_symbols(index, from, to.p_vaddr);
        }
    }

    /// `_DYNAMIC` and the section's own symbol. Older linkers make the former absolute.
    void move_symbols(std::size_t section, std::uint64_t from, std::uint64_t to) {
        for (const auto& table : object_.sections()) {
            if (table.sh_type != SHT_SYMTAB && table.sh_type != SHT_DYNSYM) {
                continue;
            }
            for (std::uint64_t at = 0; at + sizeof(Elf64_Sym) <= table.sh_size; at += sizeof(Elf64_Sym)) {
                auto symbol = read_at<Elf64_Sym>(object_.bytes(), table.sh_offset + at);
                if (symbol.st_value != from || (symbol.st_shndx != section && symbol.st_shndx != SHN_ABS)) {
                    continue;
                }
                symbol.st_value = to;
                symbol.st_size = 0;
                writes_.emplace_back(table.sh_offset + at, bytes_of(symbol));
            }
        }
    }

    const Object& object_;
    Elf64_Ehdr header_;
    std::vector<Elf64_Phdr> segments_;
    std::vector<Elf64_Dyn> dynamic_;
    Writes writes_;
};

} // namespace

Writes plan(const Edit& edit, const fs::path& path) {
    const MappedFile mapped(path);
    const auto object = Object::try_parse(mapped.bytes());
    if (!object) {
        throw archive_error(fmt::format("{} is not a dynamically linked ELF file", path.string()));
    }
    return Editor(*object).plan(edit);
}

Writes apply(const Edit& edit, const fs::path& path, RunningCrc* crc) {
    const auto writes = plan(edit, path);
    auto replaced = writes;
    const auto mode = static_cast<unsigned>(fs::status(path).permissions());
    File::open(path).set_mode(mode | 0200);
    auto file = File::open_for_update(path);
    for (auto& [offset, bytes] : replaced) {
        const auto size = bytes.size();
        (bytes = file.read_at(offset, size)).resize(size);
    }
    for (const auto& [offset, bytes] : writes) {
        if (crc != nullptr) {
            crc->overwrite(offset, file.read_at(offset, bytes.size()), bytes);
        }
        file.write_at(offset, bytes);
    }
    file.set_mode(mode);
    return replaced;
}

} // namespace gpuenv::elf
