#include "prefix/inventory.hpp"

#include "support/workers.hpp"

#include <fcntl.h>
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
    std::vector<std::pair<std::string_view, std::string>> lines(items.size());
    parallel_runs(items.size(), [&](std::size_t first, std::size_t end) {
        OpenFolder open;
        for (auto i = first; i < end; ++i) {
            const auto path = join_path(folder.native(), items[i].path);
            struct stat status{};
            if (const auto [parent, name] = open.of(path);
                ::fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) != 0) {
                throw system_error("inspect", path);
            }
            // A link that gave way to a real folder is not there.
            if (!S_ISDIR(status.st_mode)) {
                const auto modified = status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec;
                lines[i] = {items[i].path, inventory_line(items[i], status.st_size, modified)};
            }
        }
    });
    std::ranges::stable_sort(lines, {}, [](const auto& line) { return line.first; });
    std::string text;
    for (const auto& line : lines) {
        text += line.second;
    }
    write_new_file(folder / inventory_file, text);
}

} // namespace gpuenv::prefix
