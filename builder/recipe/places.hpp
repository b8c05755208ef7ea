// Where the makers of GPU extensions publish a wheel for each build of a framework, or for each CUDA.
#pragma once

#include "sources/pypi/specifier.hpp"
#include "support/dotted.hpp"
#include "support/yaml.hpp"

namespace gpuenv::recipe {

/// What one wheel is built for. docs/knowledge.md lists the placeholders that it fills.
struct Variant {
    std::string name;
    Dotted python;
    Dotted cuda;        ///< empty for the CPU
    Dotted leader = {}; ///< the framework's version
    bool cxx11_abi = false;
    std::string version = {}; ///< only for a place without a listing

    std::string fill(std::string pattern) const;
};

struct Place {
    Strings names;
    pypi::Specifiers versions;
    std::string leader; ///< empty when its wheels depend on CUDA alone
    /// Patterns of indexes, as artifacts name them.
    Strings indexes;
    /// A pattern of the file's name where there is no listing, else of the label that a listed wheel must
    /// have.
    std::string file;
    std::string label;
    /// Those that it is built for, the most wanted first. Empty: whichever its leader has.
    std::vector<Dotted> cudas;
    bool when_needed = false; ///< it is asked only when the default index's wheels will not do

    bool mentions(const std::string& placeholder) const;
};

Place read_place(const Yaml& node, const Strings& known_indexes);

} // namespace gpuenv::recipe
