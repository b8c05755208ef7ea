#include "elf/symbols.hpp"

#include "support/bytes.hpp"

#include <algorithm>

namespace gpuenv::elf {
namespace {

constexpr std::uint16_t hidden_version = 0x8000;

/// DT_GNU_HASH: this header, a Bloom filter, the buckets, then one hash for each defined symbol.
struct GnuHashHeader {
    std::uint32_t buckets;
    std::uint32_t first_symbol;
    std::uint32_t bloom_words;
    std::uint32_t bloom_shift;

    std::uint64_t bucket_at(std::uint64_t bucket) const { return 16 + 8ULL * bloom_words + 4 * bucket; }
    std::uint64_t chain_at(std::uint64_t symbol) const {
        return bucket_at(buckets) + 4 * (symbol - first_symbol);
    }
};

std::uint32_t sysv_hash(std::string_view name) {
    std::uint32_t hash = 0;
    for (const unsigned char c : name) {
        hash = (hash << 4) + c;
        hash = (hash ^ (hash >> 24 & 0xF0)) & 0x0FFFFFFF;
    }
    return hash;
}

bool is_exported(const Elf64_Sym& symbol) {
    return symbol.st_shndx != SHN_UNDEF && ELF64_ST_BIND(symbol.st_info) != STB_LOCAL;
}

/// Walks a list whose nodes each hold the distance to the next.
template <class Node, class Visit>
void walk(std::string_view bytes, std::uint64_t offset, std::uint32_t Node::* next, Visit visit) {
    for (;;) {
        const auto node = read_at<Node>(bytes, offset);
        visit(node, offset);
        if (node.*next == 0) {
            return;
        }
        offset += node.*next;
    }
}

} // namespace

Symbols::Symbols(const Object& object) : object_(object) {
    const auto offset = [&](std::int64_t tag) {
        const auto address = object.dynamic_value(tag);
        return address ? object.offset_of(*address) : 0;
    };
    table_ = offset(DT_SYMTAB);
    version_table_ = offset(DT_VERSYM);
    gnu_hash_ = offset(DT_GNU_HASH);
    sysv_hash_ = offset(DT_HASH);
    read_hash_table();
    read_versions();
}

std::uint32_t Symbols::word(std::uint64_t offset) const {
    return read_at<std::uint32_t>(object_.bytes(), offset);
}

/// Only the section header states the number of symbols; without it the hash table tells.
void Symbols::read_hash_table() {
    const auto section =
        std::ranges::find(object_.sections(), static_cast<std::uint32_t>(SHT_DYNSYM), &Elf64_Shdr::sh_type);
    if (section != object_.sections().end()) {
        count_ = section->sh_size / sizeof(Elf64_Sym);
    } else if (sysv_hash_ != 0) {
        count_ = word(sysv_hash_ + 4);
    } else if (gnu_hash_ != 0) {
        const auto header = read_at<GnuHashHeader>(object_.bytes(), gnu_hash_);
        for (std::uint64_t i = 0; i < header.buckets; ++i) {
            count_ = std::max<std::uint64_t>(count_, word(gnu_hash_ + header.bucket_at(i)));
        }
        if (count_ < header.first_symbol) {
            count_ = header.first_symbol;
        } else {
            while ((word(gnu_hash_ + header.chain_at(count_++)) & 1) == 0) {
            }
        }
    }
    slice(object_.bytes(), table_, count_ * sizeof(Elf64_Sym));
}

void Symbols::read_versions() {
    const auto bytes = object_.bytes();
    const auto name = [&](std::uint64_t index) {
        return object_.string(version_strings_.emplace_back(index));
    };
    if (const auto address = object_.dynamic_value(DT_VERDEF)) {
        walk(bytes, object_.offset_of(*address), &Elf64_Verdef::vd_next,
             [&](const Elf64_Verdef& definition, std::uint64_t at) {
                 const auto version = name(read_at<Elf64_Verdaux>(bytes, at + definition.vd_aux).vda_name);
                 defined_versions_[definition.vd_ndx] =
                     (definition.vd_flags & VER_FLG_BASE) != 0 ? "" : version;
             });
    }
    if (const auto address = object_.dynamic_value(DT_VERNEED)) {
        walk(bytes, object_.offset_of(*address), &Elf64_Verneed::vn_next,
             [&](const Elf64_Verneed& library, std::uint64_t at) {
                 walk(bytes, at + library.vn_aux, &Elf64_Vernaux::vna_next,
                      [&](const Elf64_Vernaux& need, std::uint64_t) {
                          if (version_strings_.size() > 0x20000) {
                              throw archive_error("an ELF version table has no end");
                          }
                          needed_versions_[need.vna_other] = {name(library.vn_file), name(need.vna_name),
                                                              (need.vna_flags & VER_FLG_WEAK) != 0};
                      });
             });
    }
}

Elf64_Sym Symbols::symbol(std::uint64_t index) const {
    return read_at<Elf64_Sym>(object_.bytes(), table_ + index * sizeof(Elf64_Sym));
}

std::uint16_t Symbols::version_index(std::uint64_t index) const {
    return version_table_ == 0 ? VER_NDX_GLOBAL
                               : read_at<std::uint16_t>(object_.bytes(), version_table_ + 2 * index);
}

std::vector<Import> Symbols::imports() const {
    std::vector<Import> result;
    for (std::uint64_t i = 1; i < count_; ++i) {
        const auto entry = symbol(i);
        if (entry.st_shndx != SHN_UNDEF || entry.st_name == 0 || ELF64_ST_BIND(entry.st_info) == STB_LOCAL) {
            continue;
        }
        const auto found = needed_versions_.find(version_index(i) & ~hidden_version);
        const auto need = found == needed_versions_.end() ? VersionNeed{} : found->second;
        result.push_back({object_.string(entry.st_name), need.version, need.library,
                          ELF64_ST_BIND(entry.st_info) == STB_WEAK});
    }
    return result;
}

std::vector<std::string_view> Symbols::exports() const {
    std::vector<std::string_view> result;
    for (std::uint64_t i = 1; i < count_; ++i) {
        if (const auto entry = symbol(i); is_exported(entry)) {
            result.push_back(object_.string(entry.st_name));
        }
    }
    return result;
}

bool Symbols::satisfies(std::uint64_t index, const Import& wanted) const {
    const auto entry = symbol(index);
    if (!is_exported(entry) || object_.string(entry.st_name) != wanted.name) {
        return false;
    }
    const auto version = version_index(index);
    const bool hidden = (version & hidden_version) != 0;
    // A reference without a version takes the default one, or else the oldest.
    if (wanted.version.empty()) {
        return !hidden || (version & ~hidden_version) <= 2;
    }
    const auto defined = defined_versions_.find(version & ~hidden_version);
    return defined == defined_versions_.end() || defined->second.empty() ? !hidden
                                                                         : defined->second == wanted.version;
}

bool Symbols::defines(const Import& wanted) const {
    if (gnu_hash_ != 0) {
        const auto header = read_at<GnuHashHeader>(object_.bytes(), gnu_hash_);
        if (header.buckets == 0 || header.bloom_words == 0) {
            return false;
        }
        const auto bloom = read_at<std::uint64_t>(
            object_.bytes(), gnu_hash_ + 16 + 8ULL * (wanted.hash / 64 % header.bloom_words));
        if ((bloom >> (wanted.hash % 64) & bloom >> ((wanted.hash >> (header.bloom_shift % 32)) % 64) & 1) ==
            0) {
            return false;
        }
        for (std::uint64_t i = word(gnu_hash_ + header.bucket_at(wanted.hash % header.buckets));
             i != 0 && i >= header.first_symbol; ++i) {
            const auto hash = word(gnu_hash_ + header.chain_at(i));
            if ((hash | 1) == (wanted.hash | 1) && satisfies(i, wanted)) {
                return true;
            }
            if ((hash & 1) != 0) {
                break;
            }
        }
    } else if (const std::uint64_t buckets = sysv_hash_ != 0 ? word(sysv_hash_) : 0; buckets != 0) {
        std::uint64_t i = word(sysv_hash_ + 8 + 4 * (sysv_hash(wanted.name) % buckets));
        for (std::uint64_t steps = 0; i != 0 && steps < count_;
             ++steps, i = word(sysv_hash_ + 8 + 4 * (buckets + i))) {
            if (satisfies(i, wanted)) {
                return true;
            }
        }
    }
    return false;
}

std::vector<VersionNeed> Symbols::version_needs() const {
    std::vector<VersionNeed> result;
    result.reserve(needed_versions_.size());
    for (const auto& [index, need] : needed_versions_) {
        result.push_back(need);
    }
    return result;
}

bool Symbols::defines_version(std::string_view version) const {
    return std::ranges::any_of(defined_versions_, [&](const auto& entry) { return entry.second == version; });
}

std::vector<std::uint64_t> Symbols::string_uses() const {
    auto uses = version_strings_;
    for (std::uint64_t i = 0; i < count_; ++i) {
        uses.push_back(symbol(i).st_name);
    }
    return uses;
}

} // namespace gpuenv::elf
