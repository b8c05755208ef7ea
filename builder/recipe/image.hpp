#pragma once

#include "support/files.hpp"
#include "support/yaml.hpp"

#include <map>

namespace gpuenv::recipe {

/// A file or folder of the user's, and where it goes in an image.
struct Copy {
    fs::path source; ///< relative to the recipe
    std::string destination;
    std::string where;
};

/// The recipe's `image` key. docs/images.md describes each part.
struct Image {
    bool given = false;
    std::string tag;
    std::vector<Copy> files;
    std::string workdir;
    std::optional<Strings> cmd;
    std::optional<Strings> entrypoint;
    std::string user;
    std::map<std::string, std::string> labels;
    bool zstd = false;
    std::size_t max_layers = 64;
};

Image read_image(const Yaml& node);
std::string read_base(const Yaml& node);

} // namespace gpuenv::recipe
