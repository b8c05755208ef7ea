#pragma once

#include "common/process.hpp"
#include "image/reference.hpp"

namespace gpuenv::image {

struct Credentials {
    std::string user;
    std::string secret;
    /// `secret` is an OAuth refresh token, and there is no user.
    bool is_token = false;

    /// The value of an Authorization header.
    std::string basic() const;
};

/// What `docker login` or `podman login` left for an image, in their files or with a credential helper.
std::optional<Credentials> find_credentials(const Reference& image, const Variables& caller);

} // namespace gpuenv::image
