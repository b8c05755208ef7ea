#pragma once

#include "common/files.hpp"

#include <functional>

namespace gpuenv {

/// New contents for a file, which go again unless they are kept: with this object, or with a signal that ends
/// the process. A process has one at a time, and two processes take turns in a folder.
class TentativeFile {
public:
    /// `contents` is called once it is this process's turn. If somebody saves the file meanwhile, it stays as
    /// they saved it, and `on_kept` says so.
    TentativeFile(const fs::path& file, const std::function<std::string()>& contents,
                  const std::function<void()>& on_wait, std::function<void()> on_kept);
    TentativeFile(const TentativeFile&) = delete;
    TentativeFile& operator=(const TentativeFile&) = delete;
    ~TentativeFile();

    void keep();

private:
    fs::path file_;
    fs::path original_; ///< where the old file is meanwhile; empty if there was none
    File turn_;
    std::function<void()> on_kept_;
};

} // namespace gpuenv
