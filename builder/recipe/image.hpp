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

/// A command whose changes to the image become a layer.
struct Step {
    Strings command;
    bool network = false;
    Strings secrets = {}; ///< the names of variables
    std::optional<Strings> inputs =
        {}; ///< the only ones of `files` that it sees, by their paths in the image
    std::string where = {};
};

struct Healthcheck {
    Strings command;
    std::map<std::string, std::uint64_t> settings = {}; ///< under Docker's names; times are in nanoseconds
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
    Strings ports; ///< such as "8000/tcp"
    std::optional<Healthcheck> healthcheck;
    Strings apt;
    std::vector<Step> steps;
    bool redistributable = false; ///< NVIDIA's files stay as they came
    bool zstd = false;
    std::size_t max_layers = 64;
};

Image read_image(const Yaml& node);
std::string read_base(const Yaml& node);

} // namespace gpuenv::recipe
