#pragma once

#include "image/base.hpp"
#include "image/entry.hpp"
#include "support/dotted.hpp"

namespace gpuenv::image {

/// What a build must know of the files in a base.
class BaseFiles {
public:
    /// Reads each layer once; the cache keeps the listing.
    BaseFiles(const std::vector<Blob>& layers, const fs::path& cache);
    explicit BaseFiles(const Layer& layer);

    /// Refuses a base that has none.
    Dotted glibc(platform::Platform platform) const;
    bool is_folder(const std::string& path) const;
    bool has_program(const std::string& name) const;
    bool has_user(const std::string& name) const;
    /// Makes a layer leave the base's folders as they are. Else it would give /tmp a new mode, and put a
    /// folder in the place of a link such as /bin.
    void fit(Layer& layer) const;

private:
    void apply(std::vector<Entry> layer);
    const Entry* find(const std::string& path) const;
    std::string resolve(const std::string& path) const;

    std::map<std::string, Entry, std::less<>> entries_;
};

} // namespace gpuenv::image
