#pragma once

#include "common/error.hpp"
#include "common/text.hpp"

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace gpuenv {

namespace fs = std::filesystem;

/// A descriptor that has no file's name to give in an error: a pipe or a namespace.
class Descriptor {
public:
    explicit Descriptor(int number = -1) : number_(number) {}
    Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
    Descriptor& operator=(Descriptor&& other) noexcept {
        std::swap(number_, other.number_);
        return *this;
    }
    ~Descriptor();

    int number() const { return number_; }
    bool is_open() const { return number_ >= 0; }

private:
    int number_;
};

/// Keeps the folder of the last path open. For the `*at` calls on many small files, walking each whole
/// path would be a third of the work.
class OpenFolder {
public:
    /// The descriptor of the folder that holds `path`, negative if there is none, and the name within it.
    std::pair<int, const char*> of(const std::string& path);

private:
    std::string path_;
    Descriptor folder_;
};

/// An open file descriptor. Every failure is an Error that names the file.
class File {
public:
    static File open(const fs::path& path);
    static File open_for_update(const fs::path& path);
    /// A new file with exactly `mode`, whatever the umask. It never replaces or follows anything.
    static File create(const fs::path& path, unsigned mode);
    /// Waits for an exclusive lock on `path`, which is held until the file is closed.
    static File lock(const fs::path& path, const std::function<void()>& on_wait = {});
    /// Locks an existing file or folder unless another holds it.
    static std::optional<File> try_lock(const fs::path& path);

    int descriptor() const { return descriptor_.number(); }
    std::uint64_t size() const;
    /// Whether its path still leads to it.
    bool is_in_place() const;
    /// Up to `count` bytes; fewer only at the end of the file.
    std::string read_at(std::uint64_t offset, std::size_t count) const;
    void write(std::string_view bytes);
    void write_at(std::uint64_t offset, std::string_view bytes);
    void set_mode(unsigned mode);
    void set_modified(std::int64_t seconds);

private:
    File(const fs::path& path, int flags, unsigned mode, std::string_view action);
    Descriptor descriptor_;
    std::string path_;
};

/// A folder that is removed with its owner. Creating one also removes those of the same stem that
/// a killed process left behind.
class TempFolder {
public:
    TempFolder(const fs::path& parent, std::string_view stem);
    TempFolder(TempFolder&& other) noexcept
        : path_(std::exchange(other.path_, {})), in_use_(std::move(other.in_use_)) {}
    TempFolder& operator=(TempFolder&&) = delete;
    ~TempFolder();

    const fs::path& path() const { return path_; }

private:
    fs::path path_;
    std::optional<File> in_use_;
};

std::string read_file(const fs::path& path);
/// Nothing when `path` is not a regular file that can be read.
std::optional<std::string> try_read_file(const fs::path& path);
/// The same for a file that people write, such as a recipe. One of over 8 MB is refused unread, under `code`.
std::optional<std::string> try_read_input(const fs::path& path, Code code = Code::bad_recipe);
/// The same as names_in(), as paths.
std::vector<fs::path> children_of(const fs::path& folder, const Strings& patterns = {"*"});
/// A write that fails leaves no file.
void write_new_file(const fs::path& path, std::string_view bytes, unsigned mode = 0644);
/// Readers see the old contents or the new, never a mix. Missing folders are made.
void replace_file(const fs::path& path, std::string_view bytes);
/// Whoever may write to the parent may write to a new folder too, whatever the umask, so that a group's cache
/// stays the group's. They could replace the folder in any case.
void make_folders(const fs::path& path);
void make_symlink(const std::string& target, const fs::path& link);
void rename_path(const fs::path& from, const fs::path& to);
/// Moves the folder `from` to `to`; whatever was at `to` ends up at `from`.
void swap_into_place(const fs::path& from, const fs::path& to);
/// Swaps two folders in one step. NFS and Lustre cannot.
bool try_exchange(const fs::path& first, const fs::path& second);
/// Whether anything, a dangling link included, is at `path`.
bool path_exists(const fs::path& path);
/// A folder, and not a link to one.
bool is_real_folder(const fs::path& path);
/// The names in a folder that are like one of `patterns`, sorted; none when it cannot be read.
Strings names_in(const fs::path& folder, const Strings& patterns = {"*"});
/// Whether `path` is `folder` or lies below it, going by their names alone.
bool is_within(const fs::path& path, const fs::path& folder);
/// Absolute, and with every link followed as far as the path exists.
fs::path full_path(const fs::path& path);
/// Hex digits for a name that no other process will choose.
std::string random_suffix();

} // namespace gpuenv
