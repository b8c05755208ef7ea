#pragma once

#include "sources/pypi/marker.hpp"
#include "sources/pypi/specifier.hpp"

namespace gpuenv::pypi {

/// A PEP 508 requirement. The name and the extras are in normal form.
struct Requirement {
    std::string name;
    Strings extras = {};
    Specifiers specifiers = {};
    std::string url = {}; ///< or a path; without credentials
    Marker marker = {};
    std::string credentials = {};
    // How a recipe asks for it.
    std::string group = {};
    bool is_editable = false;
    std::string secret_query = {}; ///< kept apart from `url`, like the credentials

    static Requirement parse(std::string_view text);
    /// For published metadata; see Specifiers::parse_published.
    static Requirement parse_published(std::string_view text);

    /// Without the marker.
    std::string str() const;
    void set_url(std::string_view text);
    /// With the credentials, so not for messages.
    std::string full_url() const;
};

} // namespace gpuenv::pypi
