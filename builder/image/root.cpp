#include "image/root.hpp"

#include "archive/tar.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

namespace gpuenv::image {
namespace {

constexpr std::string_view whiteout = ".wh.";
constexpr unsigned permission_bits = 07777;

/// Only root can, and for anyone else all files are root's inside the sandbox.
void set_owner(const fs::path& path, const Entry& entry) {
    if (::geteuid() == 0 && ::lchown(path.c_str(), entry.user, entry.group) == 0 &&
        entry.kind != Entry::Kind::link) {
        ::chmod(path.c_str(), entry.mode | (entry.kind == Entry::Kind::folder ? S_IRWXU : 0));
    }
}

void write_stream(const fs::path& path, Stream& contents, const Entry& entry) {
    auto file = File::create(path, entry.mode);
    for (auto chunk = contents.next(); !chunk.empty(); chunk = contents.next()) {
        file.write(chunk);
    }
    file.set_mode(entry.mode);
    set_owner(path, entry);
}

} // namespace

Root::Root(fs::path folder) : folder_(std::move(folder)) {
    fs::create_directories(folder_);
}

fs::path Root::locate(const std::string& path) const {
    return folder_ / follow_links(path, [&](const std::string& next) {
               std::error_code is_no_link;
               return fs::read_symlink(folder_ / next, is_no_link).string();
           });
}

std::optional<fs::path> Root::prepare(const Entry& entry) {
    const auto name = base_name(entry.path);
    const auto parent = locate(std::string(dir_name(entry.path)));
    fs::create_directories(parent);
    if (name.starts_with(whiteout)) {
        const auto gone = std::string(name.substr(whiteout.size()));
        for (const auto& child : names_in(parent)) {
            if (child == gone || gone == ".wh..opq") {
                fs::remove_all(parent / child);
            }
        }
        return std::nullopt;
    }
    auto place = parent / name;
    if (name.empty() || (entry.kind == Entry::Kind::folder && is_real_folder(place))) {
        return std::nullopt;
    }
    fs::remove_all(place);
    if (entry.kind == Entry::Kind::file) {
        return place;
    }
    if (entry.kind == Entry::Kind::link) {
        make_symlink(entry.bytes, place);
    } else {
        fs::create_directory(place);
        ::chmod(place.c_str(), entry.mode | S_IRWXU);
    }
    set_owner(place, entry);
    return std::nullopt;
}

void Root::add(const Blob& layer) {
    FileStream stream(layer.file);
    archive::walk_tar(stream, [&](const archive::TarMember& member, Stream& contents) {
        const auto entry = Entry::of(member);
        if (const auto place = prepare(entry)) {
            write_stream(*place, contents, entry);
        }
    });
}

void Root::add(const Layer& layer) {
    for (const auto& entry : layer.entries) {
        const auto place = prepare(entry);
        if (!place) {
            continue;
        }
        if (!entry.overlay.empty()) {
            FileStream contents(entry.source);
            write_stream(*place, contents, entry);
            auto file = File::open_for_update(*place);
            for (const auto& [offset, bytes] : entry.overlay) {
                file.write_at(offset, bytes);
            }
            fs::resize_file(*place, entry.size);
            continue;
        }
        const bool is_whole =
            !entry.source.empty() && entry.offset == 0 && fs::file_size(entry.source) == entry.size;
        if (is_whole && entry.path.starts_with(std::string(environment_folder) + "/") &&
            ::link(entry.source.c_str(), place->c_str()) == 0) {
            continue;
        }
        if (is_whole) {
            FileStream contents(entry.source);
            write_stream(*place, contents, entry);
        } else {
            write_new_file(*place,
                           entry.source.empty() ? entry.bytes
                                                : File::open(entry.source).read_at(entry.offset, entry.size),
                           entry.mode);
        }
    }
}

std::map<std::string, std::string> Root::survey() const {
    std::map<std::string, std::string> states;
    for (fs::recursive_directory_iterator each(folder_), end; each != end; ++each) {
        const auto path = each->path().string().substr(folder_.string().size() + 1);
        struct stat status{};
        ::lstat(each->path().c_str(), &status);
        if (path == environment_folder) {
            each.disable_recursion_pending();
        }
        // No write can leave the time of change as it was.
        states[path] = S_ISDIR(status.st_mode)
                           ? fmt::format("{} {} {}", status.st_mode, status.st_uid, status.st_gid)
                           : fmt::format("{} {} {} {}", status.st_ino, status.st_size, status.st_ctim.tv_sec,
                                         status.st_ctim.tv_nsec);
    }
    return states;
}

void Root::remember() {
    remembered_ = survey();
}

std::vector<Entry> Root::changes() const {
    const auto now = survey();
    std::map<std::string, Entry> changed;
    const auto take = [&](const std::string& path) {
        const auto place = folder_ / path;
        struct stat status{};
        ::lstat(place.c_str(), &status);
        if (!S_ISDIR(status.st_mode) && !S_ISLNK(status.st_mode) && !S_ISREG(status.st_mode)) {
            return;
        }
        auto entry = S_ISDIR(status.st_mode)   ? Entry::folder(path)
                     : S_ISLNK(status.st_mode) ? Entry::link(path, fs::read_symlink(place).string())
                                               : Entry::hashed(path, place, false);
        entry.mode = status.st_mode & permission_bits;
        entry.user = ::geteuid() == 0 ? status.st_uid : 0;
        entry.group = ::geteuid() == 0 ? status.st_gid : 0;
        changed[path] = entry;
    };
    for (const auto& [path, state] : now) {
        if (const auto before = remembered_.find(path);
            before == remembered_.end() || before->second != state) {
            take(path);
        }
    }
    for (const auto& [path, state] : remembered_) {
        if (const std::string parent(dir_name(path));
            !now.contains(path) &&
            (parent.empty() || (now.contains(parent) && is_real_folder(folder_ / parent)))) {
            const auto mark = join_path(parent, std::string(whiteout) + std::string(base_name(path)));
            changed[mark] = {mark, Entry::Kind::deletion};
        }
    }
    for (const auto& path : mapped(changed, [](const auto& entry) { return entry.first; })) {
        for (std::string above(dir_name(path)); !above.empty() && !changed.contains(above);
             above = std::string(dir_name(above))) {
            take(above);
        }
    }
    return mapped<Entry>(changed, [](const auto& entry) { return entry.second; });
}

} // namespace gpuenv::image
