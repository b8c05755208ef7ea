#pragma once

#include "fetch/url.hpp"

namespace gpuenv::fetch {

/// Sends every address that begins in some way to another place. Of several that fit, the longest counts.
class Mirrors {
public:
    struct Mirror {
        std::string from;
        std::string to; ///< with any credentials
    };

    /// `FROM=TO`, with spaces between. A TO may be a folder.
    static Mirrors parse(std::string_view text);
    /// It wins over an earlier one with the same `from`.
    void add(std::string from, std::string to);

    const std::vector<Mirror>& all() const { return mirrors_; }
    /// Null for an address that has none, or is in a mirror already.
    const Mirror* find(std::string_view address) const;
    Url apply(const Url& url) const;
    /// The file that a page links to. A plain copy of a site keeps links that start from that site's root.
    Url follow(const Url& page, std::string_view link) const;

private:
    std::vector<Mirror> mirrors_;
};

} // namespace gpuenv::fetch
