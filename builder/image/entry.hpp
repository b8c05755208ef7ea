#pragma once

#include "archive/tar.hpp"
#include "support/files.hpp"

#include <map>
#include <vector>

namespace gpuenv::image {

/// Where the environment lives in an image, without the leading slash.
constexpr std::string_view environment_folder = "opt/gpuenv";

/// One member of a layer.
struct Entry {
    enum class Kind { file, link, folder, deletion };

    std::string path;
    Kind kind = Kind::file;
    unsigned mode = 0644;
    std::string bytes = {}; ///< a link's target, or the contents of a file that has no `source`
    std::string source = {};
    std::uint64_t offset = 0; ///< the contents are `size` bytes of `source`, from here
    std::uint64_t size = 0;
    /// Equal for equal contents of `source`, so that a cached layer is found without reading them.
    std::string identity = {};
    unsigned user = 0;
    unsigned group = 0;
    /// Bytes that stand in for those of `source`, by their offsets in the contents. They do not overlap.
    std::map<std::uint64_t, std::string> overlay = {};

    static Entry text(std::string path, std::string bytes, bool executable = false);
    static Entry link(std::string path, std::string target);
    static Entry folder(std::string path, unsigned mode = 0755);
    /// Of a base's layer, without a file's contents.
    static Entry of(const archive::TarMember& member);
    /// A file that may change between builds, so it is read for its identity.
    static Entry hashed(std::string path, const fs::path& source, bool executable);

    /// All that is written of it.
    std::string fingerprint() const;
};

/// Where layers have the same path, the later one's counts.
struct Layer {
    std::string name;
    std::vector<Entry> entries = {};

    std::uint64_t size() const;
};

/// Where a path leads inside an image. `target_of` gives what a link holds, and nothing for anything else.
std::string follow_links(const std::string& path,
                         const std::function<std::string(const std::string&)>& target_of);

/// One layer that unpacks to the same as all of them.
Layer flatten(const std::vector<Layer>& layers);

} // namespace gpuenv::image
