#pragma once

#include "lock/lock.hpp"

namespace gpuenv::exports {

/// What a package says of its licence: an SPDX expression where it gives one, else a name.
struct Licence {
    std::string text;
    bool is_expression = false;
};

/// Read from the package's own metadata; empty when that names none.
Licence licence_of(const sources::Artifact& artifact, const sources::Unpacked& unpacked);

/// A CycloneDX 1.5 document, with no time or serial number, so that it depends on its arguments alone.
/// `licences` is in the order of the pins, or empty.
std::string cyclonedx(const std::string& name, const std::vector<lock::Pin>& pins,
                      const std::vector<Licence>& licences);

} // namespace gpuenv::exports
