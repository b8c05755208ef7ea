#include "image/pack.hpp"

#include "common/pack_parts.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <isa-l/crc.h>

namespace gpuenv::image {
namespace {

constexpr std::string_view header_template =
#include "embedded/header.sh.inc"
    ;

/// The kind of change and the placeholder; empty for a file that needs none.
std::string relocation(const prefix::Item& item) {
    using Rewrite = sources::Placement::Rewrite;
    if (item.node == nullptr) {
        const auto* kind = item.path.starts_with("bin/")  ? "shell"
                           : item.path.ends_with(".json") ? "json"
                                                          : "text";
        return !item.run_path && contains(item.bytes, pack_placeholder)
                   ? fmt::format("{}\t{}", kind, pack_placeholder)
                   : "";
    }
    if (item.is_link() || item.node->placement->rewrite == Rewrite::none ||
        contains(item.path, "/__pycache__/")) {
        return {};
    }
    const auto& placement = *item.node->placement;
    if (placement.rewrite == Rewrite::shebang) {
        return "shell\t" + pack_placeholder;
    }
    if (placement.rewrite == Rewrite::binary_placeholder) {
        return "binary\t" + placement.placeholder;
    }
    return placement.member->elf ? "" : "text\t" + placement.placeholder;
}

/// How many files the pack at `file` was written as; 0 when there is none.
std::size_t parts_of_pack(const fs::path& file) {
    const auto header = fs::is_regular_file(file) ? File::open(file).read_at(0, pack_header_size) : "";
    return parse_number(cut(after(header, "\n# Parts: ").value_or(""), "\n").first).value_or(0);
}

/// Cuts from the end, so that the disk never holds more than one part twice.
std::vector<fs::path> cut_into_parts(const fs::path& whole, std::uint64_t part_size) {
    const auto size = fs::file_size(whole);
    std::vector<fs::path> parts(part_count(size, part_size), whole);
    for (auto index = parts.size() - 1; index > 0; --index) {
        parts[index] = part_of(whole, index);
        auto output = File::create(parts[index], 0644);
        Compressor writer(Compression::none, output, 1);
        writer.copy(whole.string(), index * part_size, std::min(part_size, size - index * part_size));
        writer.finish();
        fs::resize_file(whole, index * part_size);
    }
    return parts;
}

} // namespace

std::string cksum(std::string bytes) {
    const auto size = bytes.size();
    for (auto rest = size; rest != 0; rest >>= 8U) {
        bytes += static_cast<char>(rest & 0xFFU);
    }
    return fmt::format(
        "{} {}", crc32_ieee(~0U, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size()), size);
}

std::string pack_header(std::string_view script, platform::Platform platform,
                        std::map<std::string, std::string> values) {
    values.insert({{"@system@", fmt::format("Linux {}", about(platform).cpu)},
                   {"@first@", std::to_string(pack_header_size + 1)}});
    std::string header(script);
    for (const auto& [name, value] : values) {
        header = replace_all(header, name, value);
    }
    header.resize(pack_header_size, '\n');
    return header;
}

prefix::Item relocation_list(const std::vector<prefix::Item>& items, const UnmodifiedFiles& unmodified) {
    std::string text;
    for (const auto& item : items) {
        const auto found = unmodified.find(item.node);
        for (const auto& [offset, bytes] : found == unmodified.end() ? elf::Writes() : found->second.edits) {
            const std::vector<unsigned char> numbers(bytes.begin(), bytes.end());
            text += fmt::format("patch\t{}:{:02x}\t{}\n", offset, fmt::join(numbers, ""), item.path);
        }
        if (const auto how = relocation(item); !how.empty()) {
            text += fmt::format("{}\t{}\n", how, item.path);
        }
    }
    return {.path = join_path(prefix::own_folder, "relocate.tsv"), .bytes = text};
}

Written write_pack(const std::vector<Packed>& layers, platform::Platform platform, const fs::path& unpacker,
                   const fs::path& file, std::uint64_t part_size) {
    const auto program = read_file(unpacker);
    Strings offsets{std::to_string(pack_header_size + program.size())};
    auto end = pack_header_size + program.size();
    Hasher id;
    for (const auto& layer : layers) {
        id.update(layer.blob.digest.hex());

        offsets.push_back(std::to_string(end += layer.blob.size));
    }
    const auto header = pack_header(header_template, platform,
                                    {{"@size@", std::to_string(program.size())},
                                     {"@id@", id.finish().hex()},
                                     {"@cksum@", cksum(program)},
                                     {"@parts@", std::to_string(part_count(end, part_size))},
                                     {"@offsets@", fmt::format("{}/{}", join(offsets, ","), part_size)}});

    const TempFolder staging(file.parent_path(), ".gpuenv-staging-");
    auto output = File::create(staging.path() / "pack", 0755);
    Compressor writer(Compression::none, output, 1);
    writer.write(header + program);
    for (const auto& layer : layers) {
        writer.copy(layer.blob.file.string(), 0, layer.blob.size);
    }
    const auto written = writer.finish();
    const auto parts = cut_into_parts(staging.path() / "pack", part_size);
    Written result{file, written.plain, written.size};
    for (std::size_t index = 0; index < parts.size(); ++index) {
        result.parts.push_back(part_of(file, index));
    }
    // A further part has no mark of ours, so it is known by the pack beside it.
    const auto earlier = parts_of_pack(file);
    for (std::size_t index = 1; index < parts.size(); ++index) {
        if (index >= earlier && path_exists(result.parts[index])) {
            throw Error(Code::bad_output,
                        fmt::format("{} is in the way, and is not a part of an earlier pack",
                                    result.parts[index].string()),
                        "remove it, or name another file");
        }
    }
    for (std::size_t index = 0; index < parts.size(); ++index) {
        rename_path(parts[index], result.parts[index]);
    }
    for (auto index = parts.size(); index < earlier; ++index) {
        fs::remove(part_of(file, index));
    }
    return result;
}

} // namespace gpuenv::image
