// Windows' DLLs and programs. Only the headers and the tables of imports and exports are read, where they
// lie. Debian's one library for this is LIEF 0.9, which reads no delayed imports and copies every section
// into memory, and a part of cuDNN has 600 MB.
#pragma once

#include "binary/symbols.hpp"
#include "common/text.hpp"

#include <set>

namespace gpuenv::pe {

/// What Linux calls the processor of the file that begins with these bytes; empty for any other kind of file.
std::string_view cpu_of(std::string_view start);

struct Section {
    std::string_view name;
    std::uint32_t address;
    std::uint32_t offset;
    std::uint32_t size;
    bool is_data;
};

/// A view of a 64-bit PE file. A field that points outside the file throws.
class Image final : public binary::Symbols {
public:
    explicit Image(std::string_view bytes);

    bool is_library() const { return is_library_; }
    const std::vector<Section>& sections() const { return sections_; }
    /// The DLLs that are loaded with it, and those that are loaded on the first call into them.
    const Strings& needed() const { return needed_; }
    const Strings& delayed() const { return delayed_; }

    /// One by number is named like "#12".
    std::vector<binary::Import> imports() const override { return imports_; }
    std::vector<std::string_view> exports() const override { return {exports_.begin(), exports_.end()}; }
    bool defines(const binary::Import& wanted) const override;

private:
    std::string_view from(std::uint64_t address) const;
    std::string_view string_at(std::uint64_t address) const;
    std::string_view keep(std::string text) { return *own_texts_.insert(std::move(text)).first; }
    void read_imports(std::uint32_t address);
    void read_delayed(std::uint32_t address);
    void read_exports(std::uint32_t address);

    std::string_view bytes_;
    bool is_library_ = false;
    std::vector<Section> sections_;
    Strings needed_;
    Strings delayed_;
    std::vector<binary::Import> imports_;
    std::set<std::string_view> exports_;
    std::uint32_t first_number_ = 0;
    std::string_view by_number_; ///< the addresses of its exports
    std::set<std::string> own_texts_;
};

} // namespace gpuenv::pe
