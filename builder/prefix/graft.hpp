// Adding files to a prefix where it stands, which spares writing all the others again and keeps their
// bytecode. The prefix's own folder is exchanged first. The new one lists the coming files as gpuenv's, and
// marks the prefix as unfinished. So after a kill at any point, the next build replaces it in the usual way.
#pragma once

#include "prefix/item.hpp"

namespace gpuenv::prefix {

/// Whether the new packages' paths and top-level names are free, pip has installed nothing there, and the own
/// folder, which is exchanged, has nothing of the user's.
bool has_room_for(const fs::path& prefix, const std::vector<Item>& additions, const Location& location);

/// Moves what is staged into a prefix, and out again if need be.
class Graft {
public:
    /// The file system must be able to exchange two names.
    Graft(fs::path staged, fs::path prefix) : staged_(std::move(staged)), prefix_(std::move(prefix)) {}

    void move_in();
    void move_out();
    /// Takes the mark off, and brings the jobs' bytecode back.
    void keep() const;

private:
    void exchange_own_folders();
    void take(const fs::path& path);

    fs::path staged_;
    fs::path prefix_;
    std::vector<fs::path> added_;
    bool is_exchanged_ = false;
};

} // namespace gpuenv::prefix
