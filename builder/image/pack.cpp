#include "image/pack.hpp"

#include <isa-l/crc.h>

namespace gpuenv::image {
namespace {

constexpr std::string_view header_template =
#include "embedded/header.sh.inc"
    ;

/// The script is padded to this, so that it can state where it ends.
constexpr std::size_t header_size = 8192;

/// What POSIX's cksum prints: that is the one checksum program that every host has.
std::string cksum(std::string bytes) {
    const auto size = bytes.size();
    for (auto rest = size; rest != 0; rest >>= 8U) {
        bytes += static_cast<char>(rest & 0xFFU);
    }
    return fmt::format(
        "{} {}", crc32_ieee(~0U, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size()), size);
}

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

} // namespace

prefix::Item relocation_list(const std::vector<prefix::Item>& items) {
    std::string text;
    for (const auto& item : items) {
        if (const auto how = relocation(item); !how.empty()) {
            text += fmt::format("{}\t{}\n", how, item.path);
        }
    }
    return {.path = join_path(prefix::own_folder, "relocate.tsv"), .bytes = text};
}

Written write_pack(const std::vector<Packed>& layers, const fs::path& unpacker, const fs::path& file) {
    const auto program = read_file(unpacker);
    Strings offsets{std::to_string(header_size + program.size())};
    auto end = header_size + program.size();
    Hasher id;
    for (const auto& layer : layers) {
        id.update(layer.blob.digest.hex());

        offsets.push_back(std::to_string(end += layer.blob.size));
    }
    auto header = std::string(header_template);
    for (const auto& [name, value] : std::map<std::string, std::string>{
             {"@system@", fmt::format("Linux {}", about(platform::native).machine)},
             {"@first@", std::to_string(header_size + 1)},
             {"@size@", std::to_string(program.size())},
             {"@id@", id.finish().hex()},
             {"@cksum@", cksum(program)},
             {"@offsets@", join(offsets, ",")}}) {
        header = replace_all(header, name, value);
    }
    header.resize(header_size, '\n');

    const TempFolder staging(file.parent_path(), ".gpuenv-staging-");
    auto output = File::create(staging.path() / "pack", 0755);
    Compressor writer(Compression::none, output, 1);
    writer.write(header + program);
    for (const auto& layer : layers) {
        writer.copy(layer.blob.file.string(), 0, layer.blob.size);
    }
    const auto written = writer.finish();
    rename_path(staging.path() / "pack", file);
    return {file, written.plain, written.size};
}

} // namespace gpuenv::image
