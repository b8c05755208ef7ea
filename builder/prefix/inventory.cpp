#include "prefix/inventory.hpp"

#include <sys/stat.h>

namespace gpuenv::prefix {

void write_inventory(const std::vector<Item>& items, const fs::path& folder) {
    std::map<std::string_view, std::string> lines;
    for (const auto& item : items) {
        const auto path = folder.native() + "/" + item.path;
        struct stat status{};
        if (::lstat(path.c_str(), &status) != 0) {
            throw system_error("inspect", path);
        }
        // A link that gave way to a real folder is not there.
        if (S_ISDIR(status.st_mode) || cut(item.path, "/").first == own_folder) {
            continue;
        }
        const auto modified = status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec;
        lines[item.path] = fmt::format(
            "{}\t{}\t{}\t{}\t{}\n", item.is_link() ? 'l' : 'f', status.st_size, item.is_link() ? 0 : modified,
            item.package != nullptr ? item.package->pin.artifact.name : "", item.path);
    }
    std::string text;
    for (const auto& entry : lines) {
        text += entry.second;
    }
    write_new_file(folder / own_folder / "files.tsv", text);
}

} // namespace gpuenv::prefix
