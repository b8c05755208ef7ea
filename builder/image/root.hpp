#pragma once

#include "image/blob.hpp"
#include "image/entry.hpp"

#include <map>

namespace gpuenv::image {

/// An image's layers, unpacked into a folder. Links are followed as they would be inside it.
class Root {
public:
    explicit Root(fs::path folder);

    const fs::path& folder() const { return folder_; }
    /// The place on the host of a path inside, with every link followed.
    fs::path locate(const std::string& path) const;

    void add(const Blob& layer);
    /// The environment's files are hard links, so nothing may write to them.
    void add(const Layer& layer);

    void remember();
    /// What has changed since then, as a layer whose files are in the folder.
    std::vector<Entry> changes() const;

private:
    /// Clears the way for an entry, and returns its place; nothing when there is no more to do.
    std::optional<fs::path> prepare(const Entry& entry);
    std::map<std::string, std::string> survey() const;

    fs::path folder_;
    std::map<std::string, std::string> remembered_; ///< each path's status
};

} // namespace gpuenv::image
