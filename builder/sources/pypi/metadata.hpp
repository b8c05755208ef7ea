#pragma once

#include "sources/pypi/requirement.hpp"

#include <map>

namespace gpuenv::pypi {

/// The header lines of METADATA or WHEEL, by lower-case name.
std::multimap<std::string, std::string> parse_headers(std::string_view text);

/// The rows of a RECORD: each path, with its `hash,size` columns as they stand in `text`.
std::vector<std::pair<std::string, std::string_view>> parse_record(std::string_view text);

/// What resolution needs of a wheel's METADATA.
struct Metadata {
    std::string name;
    std::string version;
    std::string requires_python;
    std::vector<Requirement> requirements;
    Strings extras;
    /// Why the requirements cannot be trusted; empty when they can.
    std::string defect;
    /// For a source archive that only stands for a wheel: the address or the name of the index that has it.
    std::string wheels_at;

    static Metadata parse(std::string_view text);
};

} // namespace gpuenv::pypi
