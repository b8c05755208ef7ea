#include "image/windows_pack.hpp"

#include "archive/zip_writer.hpp"

namespace gpuenv::image {
namespace {

std::vector<archive::ZipMember> members_of(const link::Environment& environment,
                                           const std::vector<prefix::Item>& items,
                                           std::vector<Finding>& findings) {
    std::map<std::string, archive::ZipMember> by_name;
    for (const auto& item : items) {
        const auto* node = item.is_link() ? environment.tree.open(item.path) : item.node;
        // Bytecode is tied to its source's time, and Python makes it again.
        if ((item.node != nullptr && node == nullptr) || contains(item.path, "/__pycache__/")) {
            continue;
        }
        const auto [kept, is_new] =
            by_name.try_emplace(item.path == windows_pack_mark ? "" : lower(item.path),
                                archive::ZipMember{item.path, item.bytes, node != nullptr ? node->file : ""});
        if (!is_new && kept->second.path != item.path) {
            findings.push_back(
                Finding::warning(Code::file_conflict,
                                 fmt::format("{} and {} are one file to Windows, so the second is left out",
                                             kept->second.path, item.path),
                                 "if the code needs both, leave out one of their packages with `exclude`"));
        }
    }
    return mapped<archive::ZipMember>(by_name, [](const auto& entry) { return entry.second; });
}

} // namespace

Written write_windows_pack(const link::Environment& environment, const std::vector<prefix::Item>& items,
                           const fs::path& file, std::vector<Finding>& findings) {
    const TempFolder staging(file.parent_path(), ".gpuenv-staging-");
    auto output = File::create(staging.path() / "pack", 0644);
    Hasher hasher;
    archive::write_zip(members_of(environment, items, findings), [&](std::string_view bytes) {
        hasher.update(bytes);
        output.write(bytes);
    });
    rename_path(staging.path() / "pack", file);
    return {file, hasher.finish(), fs::file_size(file)};
}

} // namespace gpuenv::image
