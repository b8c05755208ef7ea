#pragma once

#include "sources/pypi/tags.hpp"
#include "support/sha256.hpp"
#include "support/timestamp.hpp"

namespace gpuenv::pypi {

/// One file on a project's page.
struct Link {
    std::string file;
    FileName name;
    std::string href = {};
    std::optional<Sha256> sha256 = {};
    std::uint64_t size = 0;
    std::optional<Timestamp> uploaded = {};
    std::string requires_python = {};
    std::optional<std::string> yanked = {}; ///< the reason, which may be empty
    bool has_metadata = false;              ///< PEP 658
    std::optional<Sha256> metadata_sha256 = {};
};

struct Page {
    std::string base; ///< an HTML page's <base href>
    std::vector<Link> links;
};

/// Reads a project's page of the simple index, as JSON (PEP 691 and 700) or HTML (PEP 503). Only
/// source archives and wheels that could suit the platform are kept.
Page parse_page(std::string_view text, const std::string& project,
                platform::Platform platform = platform::native);
/// Nothing for a file that such a page would leave out.
std::optional<Link> new_link(std::string_view file, const std::string& project, platform::Platform platform);

} // namespace gpuenv::pypi
