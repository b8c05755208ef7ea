#include "store/sharing.hpp"

#include "store/cache.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

namespace gpuenv::store {
namespace {

/// A note takes a block of the disk, and some time.
constexpr std::uint64_t worth_sharing = 32 << 10;

bool have_same_bytes(const fs::path& first, const fs::path& second) {
    FileStream one(first);
    FileStream other(second);
    for (;;) {
        const auto chunk = one.next();
        if (chunk != other.next()) {
            return false;
        }
        if (chunk.empty()) {
            return true;
        }
    }
}

bool may_stand_for(const fs::path& twin, const fs::path& file) {
    struct stat one{};
    struct stat other{};
    return ::stat(twin.c_str(), &one) == 0 && ::stat(file.c_str(), &other) == 0 &&
           one.st_mode == other.st_mode && one.st_ino != other.st_ino && have_same_bytes(twin, file);
}

} // namespace

void share_identical_files(const Contents& contents) {
    const auto entry = contents.root.parent_path();
    const auto notes = entry.parent_path() / "by-content";
    make_folders(notes);
    bool has_shared = false;
    for (const auto& member : contents.members) {
        // Bytecode in conda's packages is valid only beside a source file with the time that it was made
        // from.
        if (member.size < worth_sharing || (member.path.ends_with(".py") && !contents.files)) {
            continue;
        }
        const auto note =
            notes / fmt::format("{}-{:08x}{}", member.size, member.crc, member.executable ? "x" : "");
        const auto target = fmt::format("../{}/files/{}", entry.filename().string(), member.path);
        if (::symlink(target.c_str(), note.c_str()) == 0) {
            continue;
        }
        const auto file = contents.root / member.path;
        const auto spare = entry / "shared";
        if (std::error_code gone; !fs::exists(note, gone)) {
            fs::remove(note, gone);
            fs::create_symlink(target, note, gone);
        } else if (::linkat(AT_FDCWD, note.c_str(), AT_FDCWD, spare.c_str(), AT_SYMLINK_FOLLOW) == 0) {
            has_shared |= may_stand_for(spare, file) && ::rename(spare.c_str(), file.c_str()) == 0;
            ::unlink(spare.c_str());
        }
    }
    // A file that is newer than its manifest is read again by every build.
    if (has_shared) {
        mark_used(entry / "manifest");
    }
}

void prune_sharing(const fs::path& store) {
    for (const auto& note : children_of(store / "by-content")) {
        if (std::error_code gone; fs::is_symlink(note, gone) && !fs::exists(note, gone)) {
            fs::remove(note, gone);
        }
    }
    ::rmdir((store / "by-content").c_str());
}

} // namespace gpuenv::store
