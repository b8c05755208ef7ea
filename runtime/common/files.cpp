#include "common/files.hpp"

#include "common/relative_path.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <mutex>
#include <random>
#include <shared_mutex>

namespace gpuenv {
namespace {

/// False with `errno` set when it fails.
bool make_folder(const fs::path& path) {
    static std::shared_mutex modes; // no thread may see a parent before it has its mode
    const auto above = path.has_parent_path() ? path.parent_path() : ".";
    struct stat parent{};
    if (const std::shared_lock lock(modes); ::stat(above.c_str(), &parent) != 0) {
        return false;
    }
    if ((parent.st_mode & (S_IWGRP | S_ISVTX)) != S_IWGRP) {
        return ::mkdir(path.c_str(), 0777) == 0 || errno == EEXIST;
    }
    const std::scoped_lock lock(modes);
    struct stat made{};
    if (::mkdir(path.c_str(), 0777) != 0 || ::stat(path.c_str(), &made) != 0) {
        return errno == EEXIST;
    }
    const bool in_group = made.st_gid == parent.st_gid || ::chown(path.c_str(), -1, parent.st_gid) == 0;
    const mode_t shared = (parent.st_mode & S_IWOTH) != 0 ? S_IRWXG | S_IRWXO : in_group ? S_IRWXG : 0;
    ::chmod(path.c_str(), made.st_mode | (parent.st_mode & shared));
    return true;
}

/// The age keeps us off a folder in the moment between its creation and its lock.
void remove_abandoned(const fs::path& parent, std::string_view stem) {
    std::error_code ignored;
    const auto long_ago = fs::file_time_type::clock::now() - std::chrono::minutes(1);
    for (const auto& entry : fs::directory_iterator(parent, ignored)) {
        const auto name = entry.path().filename().string();
        if (!name.starts_with(stem) || name.size() != stem.size() + 16 ||
            !parse_number(name.substr(stem.size()), 16) || entry.last_write_time(ignored) > long_ago) {
            continue;
        }
        if (const auto held = File::try_lock(entry.path())) {
            fs::remove_all(entry.path(), ignored);
        }
    }
}

} // namespace

Descriptor::~Descriptor() {
    if (is_open()) {
        ::close(number_);
    }
}

std::pair<int, const char*> OpenFolder::of(const std::string& path) {
    if (const auto folder = dir_name(path); folder != path_ || !folder_.is_open()) {
        path_ = folder;
        folder_ = Descriptor(::open(folder.empty() ? "." : path_.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
    }
    return {folder_.number(), path.c_str() + path.size() - base_name(path).size()};
}

File::File(const fs::path& path, int flags, unsigned mode, std::string_view action)
    : descriptor_(::open(path.c_str(), flags | O_CLOEXEC, mode)), path_(path.string()) {
    if (descriptor() < 0 && !action.empty()) {
        throw system_error(action, path_);
    }
}

File File::open(const fs::path& path) {
    return {path, O_RDONLY, 0, "read"};
}

File File::open_for_update(const fs::path& path) {
    return {path, O_RDWR | O_NOFOLLOW, 0, "change"};
}

File File::create(const fs::path& path, unsigned mode) {
    File file(path, O_RDWR | O_CREAT | O_EXCL, mode, "create");
    file.set_mode(mode);
    return file;
}

File File::lock(const fs::path& path, const std::function<void()>& on_wait) {
    File file(path, O_RDWR | O_CREAT, 0666, "");
    if (file.descriptor() >= 0) {
        file.set_mode(0666); // NFS locks only what is open for writing
    } else if (errno != EACCES || !path_exists(path)) {
        throw system_error("create", path.string());
    } else {
        file = open(path);
    }
    // Some cluster file systems have no locks. They only spare repeated work, so go on without.
    if (::flock(file.descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        if (on_wait) {
            on_wait();
        }
        while (::flock(file.descriptor(), LOCK_EX) != 0 && errno == EINTR) {
        }
    }
    return file;
}

std::optional<File> File::try_lock(const fs::path& path) {
    File file(path, O_RDONLY | O_NOFOLLOW, 0, "");
    if (file.descriptor() < 0 || ::flock(file.descriptor(), LOCK_EX | LOCK_NB) != 0) {
        return std::nullopt;
    }
    return file;
}

std::uint64_t File::size() const {
    struct stat status{};
    if (::fstat(descriptor(), &status) != 0) {
        throw system_error("examine", path_);
    }
    return status.st_size;
}

bool File::is_in_place() const {
    struct stat opened{};
    struct stat named{};
    return ::fstat(descriptor(), &opened) == 0 && ::stat(path_.c_str(), &named) == 0 &&
           opened.st_ino == named.st_ino && opened.st_dev == named.st_dev;
}

std::string File::read_at(std::uint64_t offset, std::size_t count) const {
    std::string bytes(count, '\0');
    std::size_t filled = 0;
    while (filled < count) {
        const auto got =
            ::pread(descriptor(), bytes.data() + filled, count - filled, static_cast<off_t>(offset + filled));
        if (got == 0) {
            break;
        }
        if (got < 0 && errno != EINTR) {
            throw system_error("read", path_);
        }
        filled += std::max<ssize_t>(got, 0);
    }
    bytes.resize(filled);
    return bytes;
}

void File::write(std::string_view bytes) {
    while (!bytes.empty()) {
        const auto put = ::write(descriptor(), bytes.data(), bytes.size());
        if (put < 0 && errno != EINTR) {
            throw system_error("write", path_);
        }
        bytes.remove_prefix(std::max<ssize_t>(put, 0));
    }
}

void File::write_at(std::uint64_t offset, std::string_view bytes) {
    while (!bytes.empty()) {
        const auto put = ::pwrite(descriptor(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
        if (put < 0 && errno != EINTR) {
            throw system_error("write", path_);
        }
        bytes.remove_prefix(std::max<ssize_t>(put, 0));
        offset += std::max<ssize_t>(put, 0);
    }
}

void File::set_mode(unsigned mode) {
    // File systems without modes (FAT, some FUSE mounts) refuse, and are still usable.
    if (::fchmod(descriptor(), mode) != 0 && errno != EPERM && errno != ENOTSUP) {
        throw system_error("set the mode of", path_);
    }
}

void File::set_modified(std::int64_t seconds) {
    const std::array<timespec, 2> times{{{seconds, 0}, {seconds, 0}}};
    if (::futimens(descriptor(), times.data()) != 0 && errno != EPERM && errno != ENOTSUP) {
        throw system_error("set the time of", path_);
    }
}

TempFolder::TempFolder(const fs::path& parent, std::string_view stem)
    : path_(parent / (std::string(stem) + random_suffix())) {
    make_folders(parent);
    remove_abandoned(parent, stem);
    make_folders(path_);
    in_use_ = File::try_lock(path_);
}

TempFolder::~TempFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
}

std::string read_file(const fs::path& path) {
    const auto file = File::open(path);
    auto text = file.read_at(0, file.size());
    // Files in /proc claim to be empty.
    for (bool more = text.empty(); more;) {
        const auto chunk = file.read_at(text.size(), 1 << 16);
        text += chunk;
        more = !chunk.empty();
    }
    return text;
}

std::optional<std::string> try_read_file(const fs::path& path) {
    std::error_code ignored;
    if (!fs::is_regular_file(path, ignored) || ::access(path.c_str(), R_OK) != 0) {
        return std::nullopt;
    }
    return read_file(path);
}

std::optional<std::string> try_read_input(const fs::path& path, Code code) {
    constexpr std::uint64_t max_bytes = 8 << 20;
    if (std::error_code absent; fs::file_size(path, absent) > max_bytes && !absent) {
        throw Error(code,
                    fmt::format("{} is larger than the limit of {}", path.string(), format_bytes(max_bytes)),
                    "check that this is the file that you meant");
    }
    return try_read_file(path);
}

bool path_exists(const fs::path& path) {
    std::error_code ignored;
    return fs::exists(fs::symlink_status(path, ignored));
}

bool is_real_folder(const fs::path& path) {
    std::error_code ignored;
    return fs::is_directory(fs::symlink_status(path, ignored));
}

/// Every format of the loader's cache keeps its paths as C strings.
Strings names_in(const fs::path& folder, const Strings& patterns) {
    Strings names;
    const std::unique_ptr<DIR, int (*)(DIR*)> listing(::opendir(folder.c_str()), ::closedir);
    while (const auto* entry = listing ? ::readdir(listing.get()) : nullptr) {
        if (const std::string_view name = entry->d_name;
            name != "." && name != ".." && any_glob_matches(patterns, name)) {
            names.emplace_back(name);
        }
    }
    std::ranges::sort(names);
    return names;
}

std::vector<fs::path> children_of(const fs::path& folder, const Strings& patterns) {
    return mapped<fs::path>(names_in(folder, patterns), [&](const auto& name) { return folder / name; });
}

void write_new_file(const fs::path& path, std::string_view bytes, unsigned mode) {
    auto file = File::create(path, mode);
    try {
        file.write(bytes);
    } catch (const Error&) {
        ::unlink(path.c_str());
        throw;
    }
}

void replace_file(const fs::path& path, std::string_view bytes) {
    make_folders(path.parent_path());
    const auto temporary = path.parent_path() / (".gpuenv-" + random_suffix());
    try {
        write_new_file(temporary, bytes);
        rename_path(temporary, path);
    } catch (const Error&) {
        ::unlink(temporary.c_str());
        throw;
    }
}

void make_folders(const fs::path& path) {
    if (path.empty() || make_folder(path.has_filename() ? path : path.parent_path())) {
        return;
    }
    if (errno == ENOENT && path.has_relative_path()) {
        make_folders(path.parent_path());
        if (!path.has_filename() || make_folder(path)) {
            return;
        }
    }
    throw system_error("create the folder", path.string());
}

void make_symlink(const std::string& target, const fs::path& link) {
    if (::symlink(target.c_str(), link.c_str()) != 0) {
        throw system_error("create the link", link.string());
    }
}

void rename_path(const fs::path& from, const fs::path& to) {
    if (::rename(from.c_str(), to.c_str()) != 0) {
        throw system_error("write", to.string());
    }
}

void swap_into_place(const fs::path& from, const fs::path& to) {
    if (!path_exists(to)) {
        rename_path(from, to);
        return;
    }
    if (try_exchange(from, to)) {
        return;
    }
    // Here `to` is absent between two renames.
    const fs::path aside = from.string() + ".old";
    rename_path(to, aside);
    try {
        rename_path(from, to);
    } catch (const Error&) {
        rename_path(aside, to);
        throw;
    }
    rename_path(aside, from);
}

bool try_exchange(const fs::path& first, const fs::path& second) {
    constexpr unsigned exchange = 2; // RENAME_EXCHANGE, which older C libraries do not declare
    return ::syscall(SYS_renameat2, AT_FDCWD, first.c_str(), AT_FDCWD, second.c_str(), exchange) == 0;
}

bool is_within(const fs::path& path, const fs::path& folder) {
    return std::mismatch(folder.begin(), folder.end(), path.begin(), path.end()).first == folder.end();
}

fs::path full_path(const fs::path& path) {
    return normal_path(fs::weakly_canonical(fs::absolute(path)).string());
}

std::string random_suffix() {
    std::random_device device;
    return fmt::format("{:08x}{:08x}", device(), device());
}

} // namespace gpuenv
