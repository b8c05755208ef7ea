#include "prefix/writer.hpp"

#include "elf/edit.hpp"
#include "prefix/relocate.hpp"

#include <linux/fs.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <atomic>

namespace gpuenv::prefix {
namespace {

using Rewrite = sources::Placement::Rewrite;

/// Makes each item's folder, and writes it unless it is a link. For one thread.
class Writer {
public:
    Writer(const Location& location, const fs::path& folder, std::atomic<bool>& can_clone)
        : location_(location), folder_(folder), can_clone_(can_clone) {}

    void write(const Item& item) {
        const auto path = join_path(folder_.native(), item.path);
        if (target_.of(path).first < 0) {
            make_folders(dir_name(path));
        }
        if (item.is_link()) {
            return;
        }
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
    bool clone(const std::string& from, const std::string& to, unsigned mode) {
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

    bool link(const std::string& from, const std::string& to) {
        const auto [from_folder, from_name] = source_.of(from);
        const auto [to_folder, to_name] = target_.of(to);
        return ::linkat(from_folder, from_name, to_folder, to_name, 0) == 0;
    }

    /// Another file system, someone else's store and too many links all end in a copy.
    void place(const std::string& from, const std::string& to, unsigned mode, bool may_link) {
        if (!clone(from, to, mode)) {
            if (may_link && link(from, to)) {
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
    const fs::path& folder_;
    std::atomic<bool>& can_clone_;
    OpenFolder source_;
    OpenFolder target_;
};

} // namespace

void write_items(const std::vector<Item>& items, const Location& location, const fs::path& folder) {
    make_folders(folder);
    std::atomic<bool> can_clone = true;
    parallel_runs(items.size(), [&](std::size_t first, std::size_t end) {
        Writer writer(location, folder, can_clone);
        for (auto i = first; i < end; ++i) {
            writer.write(items[i]);
        }
    });
    // Links come last and give way to real folders, so nothing is ever written through one.
    parallel_runs(items.size(), [&](std::size_t first, std::size_t end) {
        for (auto i = first; i < end; ++i) {
            if (items[i].is_link() && !fs::is_directory(fs::symlink_status(folder / items[i].path))) {
                make_symlink(items[i].node->link, folder / items[i].path);
            }
        }
    });
}

} // namespace gpuenv::prefix
