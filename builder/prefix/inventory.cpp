#include "prefix/inventory.hpp"

#include <sys/stat.h>

namespace gpuenv::prefix {

std::string inventory_line(const Item& item, std::uint64_t size, std::int64_t modified) {
    if (cut(item.path, "/").first == own_folder) {
        return {};
    }
    return fmt::format("{}\t{}\t{}\t{}\t{}\n", item.is_link() ? 'l' : 'f', size,
                       item.is_link() ? 0 : modified,
                       item.package != nullptr ? item.package->pin.artifact.name : "", item.path);
}

void write_inventory(const std::vector<Item>& items, const fs::path& folder) {
    std::map<std::string_view, std::string> lines;
    for (const auto& item : items) {
        const auto path = folder.native() + "/" + item.path;
        struct stat status{};
        if (::lstat(path.c_str(), &status) != 0) {
            throw system_error("inspect", path);
        }
        // A link that gave way to a real folder is not there.
        if (S_ISDIR(status.st_mode)) {
            continue;
        }
        const auto modified = status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec;
        lines[item.path] = inventory_line(item, status.st_size, modified);
    }
    std::string text;
    for (const auto& entry : lines) {
        text += entry.second;
    }
    write_new_file(folder / inventory_file, text);
}

} // namespace gpuenv::prefix
