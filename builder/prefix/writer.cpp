#include "prefix/writer.hpp"

#include "elf/edit.hpp"
#include "prefix/relocate.hpp"
#include "support/workers.hpp"

#include <linux/fs.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <atomic>

namespace gpuenv::prefix {
namespace {

using Rewrite = sources::Placement::Rewrite;

class Writer {
public:
    Writer(const Location& location, fs::path folder) : location_(location), folder_(std::move(folder)) {}

    void write(const Item& item) {
        const auto path = folder_ / item.path;
        const unsigned mode = item.executable ? 0755 : 0644;
        if (item.node == nullptr) {
            write_new_file(path, item.bytes, mode);
            if (item.run_path) {
                elf::apply({*item.run_path}, path);
            }
            return;
        }
        const auto& node = *item.node;
        const auto& placement = *node.placement;
        if (item.is_shared()) {
            place(node.file, path, mode, true);
        } else if (location_.rewrites(placement) && placement.rewrite != Rewrite::binary_placeholder &&
                   !placement.member->elf) {
            write_new_file(path, relocate_text(read_file(node.file), placement, location_), mode);
        } else {
            place(node.file, path, mode, false);
            if (location_.rewrites(placement) && placement.rewrite == Rewrite::binary_placeholder) {
                relocate_binary(path, placement.placeholder, location_.root);
            }
            if (node.facts != nullptr && node.run_path != node.facts->run_path) {
                elf::apply({node.run_path}, path);
            }
        }
    }

private:
    /// The first refusal is taken to hold for the whole file system.
    bool clone(const fs::path& from, const fs::path& to, unsigned mode) {
        if (!can_clone_) {
            return false;
        }
        if (::ioctl(File::create(to, mode).descriptor(), FICLONE, File::open(from).descriptor()) == 0) {
            return true;
        }
        can_clone_ = false;
        fs::remove(to);
        return false;
    }

    /// Another file system, someone else's store and too many links all end in a copy.
    void place(const fs::path& from, const fs::path& to, unsigned mode, bool may_link) {
        if (!clone(from, to, mode)) {
            if (may_link && ::link(from.c_str(), to.c_str()) == 0) {
                return;
            }
            auto output = File::create(to, mode);
            FileStream input(from);
            for (auto chunk = input.next(); !chunk.empty(); chunk = input.next()) {
                output.write(chunk);
            }
        }
        // Bytecode in conda packages is valid only beside a source file with the time that it was made from.
        std::error_code ignored;
        fs::last_write_time(to, fs::last_write_time(from), ignored);
    }

    const Location& location_;
    fs::path folder_;
    std::atomic<bool> can_clone_ = true;
};

} // namespace

void write_items(const std::vector<Item>& items, const Location& location, const fs::path& folder) {
    std::set<std::string_view> folders;
    for (const auto& item : items) {
        for (auto parent = dir_name(item.path); folders.insert(parent).second;) {
            parent = dir_name(parent);
        }
    }
    for (const auto name : folders) {
        make_folders(folder / name);
    }

    // Links come last and give way to real folders, so nothing is ever written through one.
    Writer writer(location, folder);
    constexpr std::size_t batch = 256; // threads in one folder only wait for each other
    parallel_for(items.size() / batch + 1, core_count(), [&](std::size_t turn) {
        for (auto i = turn * batch; i < std::min(items.size(), (turn + 1) * batch); ++i) {
            if (!items[i].is_link()) {
                writer.write(items[i]);
            }
        }
    });
    for (const auto& item : items) {
        if (item.is_link() && !folders.contains(item.path)) {
            make_symlink(item.node->link, folder / item.path);
        }
    }
}

} // namespace gpuenv::prefix
