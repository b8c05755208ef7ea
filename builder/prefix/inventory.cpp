#include "prefix/inventory.hpp"

#include <fcntl.h>
#include <sys/stat.h>

namespace gpuenv::prefix {

bool is_own(const Item& item) {
    return cut(item.path, "/").first == own_folder;
}

std::string_view owner_of(const Item& item) {
    return item.package != nullptr ? item.package->pin.artifact.name : std::string_view();
}

std::string inventory_line(const Item& item, std::uint64_t size, std::int64_t modified) {
    if (is_own(item)) {
        return {};
    }
    return fmt::format("{}\t{}\t{}\t{}\t{}\n", item.is_link() ? 'l' : 'f', size,
                       item.is_link() ? 0 : modified, owner_of(item), item.path);
}

void write_inventory(const std::vector<Item>& items, const fs::path& folder, std::string_view earlier) {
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
    while (!earlier.empty()) {
        const auto [line, rest] = cut(earlier, "\n");
        lines.emplace_back(line.substr(line.rfind('\t') + 1), fmt::format("{}\n", line));
        earlier = rest;
    }
    std::ranges::stable_sort(lines, {}, [](const auto& line) { return line.first; });
    std::string text;
    for (const auto& line : lines) {
        text += line.second;
    }
    write_new_file(folder / inventory_file, text);
}

bool is_whole(const fs::path& prefix) {
    struct stat listed{};
    if (::stat((prefix / inventory_file).c_str(), &listed) != 0 || path_exists(prefix / unfinished_file)) {
        return false;
    }
    const auto time_of = [](const struct stat& status) {
        return std::pair(status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
    };
    const auto top = File::open(prefix);
    const MappedFile inventory(prefix / inventory_file);
    std::string folder = "/";
    bool changed = false;
    for (auto rest = inventory.bytes(); !rest.empty();) {
        const auto [line, more] = cut(rest, "\n");
        rest = more;
        const auto path = line.substr(line.rfind('\t') + 1);
        struct stat status{};
        if (dir_name(path) != folder) {
            folder = dir_name(path);
            changed = base_name(folder) != "__pycache__" &&
                      (::fstatat(top.descriptor(), folder.c_str(), &status, AT_EMPTY_PATH) != 0 ||
                       time_of(status) >= time_of(listed));
        }
        if (changed &&
            ::fstatat(top.descriptor(), std::string(path).c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) {
            return false;
        }
    }
    return true;
}

} // namespace gpuenv::prefix
