#pragma once

#include "sources/conda/channel.hpp"
#include "sources/pypi/indexes.hpp"
#include "sources/redist/mirror.hpp"

namespace gpuenv::sources {

/// Where packages come from.
struct Catalog {
    pypi::Indexes& indexes;
    conda::Channel& channel;
    redist::Mirror& mirror;

    Source& source_of(const Artifact& artifact) const {
        return *std::array<Source*, 3>{&channel, &indexes, &mirror}.at(
            static_cast<std::size_t>(artifact.ecosystem()));
    }
};

} // namespace gpuenv::sources
