#pragma once

#include "support/sha256.hpp"

namespace gpuenv::image {

/// `[REGISTRY/]NAME[:TAG][@DIGEST]`, with Docker's defaults filled in.
struct Reference {
    std::string registry;
    std::string repository;
    std::string tag;
    std::optional<Sha256> digest;

    static Reference parse(std::string_view text);
    /// In full, without the digest: "docker.io/library/debian:12".
    std::string str() const { return registry + "/" + repository + ":" + tag; }
};

inline const std::string docker_hub = "docker.io";

/// A name that a registry accepts, made from any text.
std::string repository_name(std::string_view text);

} // namespace gpuenv::image
