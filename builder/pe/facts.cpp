#include "pe/facts.hpp"

#include "pe/image.hpp"
#include "support/bytes.hpp"
#include "support/files.hpp"

namespace gpuenv::pe {
namespace {

constexpr std::size_t longest_name = 96;

/// Finds the strings that are a DLL's name and nothing else. `width` is 2 for those in UTF-16.
void find_dll_names(std::string_view bytes, std::size_t width, std::set<std::string>& names) {
    using namespace std::string_view_literals;
    const auto ending = width == 1 ? ".dll\0"sv : ".\0d\0l\0l\0\0"sv;
    for (auto at = bytes.find(ending); at != std::string_view::npos; at = bytes.find(ending, at + 1)) {
        std::string name = ".dll";
        auto first = at;
        for (; first >= width && name.size() < longest_name && (width == 1 || bytes[first - 1] == '\0') &&
               (is_alnum(bytes[first - width]) || contains("_-+.", bytes.substr(first - width, 1)));
             first -= width) {
            name.insert(name.begin(), bytes[first - width]);
        }
        if (first != at && (first < width || !contains(" /\\%", bytes.substr(first - width, 1)))) {
            names.insert(lower(name));
        }
    }
}

binary::Facts read_facts(const fs::path& path, std::string_view bytes) {
    const Image image(bytes);
    const auto file_name = path.filename().string();
    binary::Facts facts;
    facts.format = binary::Format::pe;
    facts.program = !image.is_library();
    facts.soname = facts.program ? "" : lower(file_name);
    facts.needed = image.needed();
    // Windows searches the program's folder, and Python has it search that of the DLL which it opens.
    facts.run_path.entries = {"$ORIGIN"};
    const auto initialiser = fmt::format("PyInit_{}", cut(file_name, ".").first);
    facts.python_extension = image.defines({initialiser});
    facts.calls_dlopen = std::ranges::any_of(
        image.imports(), [](const binary::Import& import) { return import.name.starts_with("LoadLibrary"); });

    std::set<std::string> mentions(image.delayed().begin(), image.delayed().end());
    for (const auto& section : image.sections()) {
        if (section.name == ".nv_fatb") {
            list_kernels(File::open(path), section.offset, section.size, facts.kernels);
        } else if (facts.calls_dlopen && section.is_data) {
            for (const std::size_t width : {1, 2}) {
                find_dll_names(slice(bytes, section.offset, section.size), width, mentions);
            }
        }
    }
    std::erase_if(mentions,
                  [&](const auto& name) { return name == facts.soname || has(facts.needed, name); });
    facts.mentions.assign(mentions.begin(), mentions.end());
    return facts;
}

} // namespace

std::optional<binary::Facts> inspect(const fs::path& path, std::string_view cpu) {
    const MappedFile mapped(path);
    return unless_damaged([&] {
        return cpu_of(mapped.bytes()) == cpu ? std::optional(read_facts(path, mapped.bytes())) : std::nullopt;
    });
}

} // namespace gpuenv::pe
