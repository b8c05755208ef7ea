#pragma once

#include "common/text.hpp"
#include "platform/platform.hpp"
#include "sources/pypi/version.hpp"
#include "support/dotted.hpp"

#include <unordered_map>

namespace gpuenv::pypi {

/// What the name of a wheel or a source archive says.
struct FileName {
    Version version;
    std::pair<std::int64_t, std::string> build = {-1, ""};
    Strings tags = {}; ///< each "python-abi-platform"; none for a source archive

    /// Nothing for a file of another project or kind, or one whose version is not PEP 440.
    static std::optional<FileName> parse(std::string_view file, std::string_view project);
};

/// The wheel tags that CPython accepts (PEP 425 and 600), best first.
class Tags {
public:
    /// `release` is that of glibc, or of macOS.
    Tags(const Dotted& python, const Dotted& release, platform::Platform platform = platform::native);

    const Strings& all() const { return ordered_; }
    /// The place of the best of `tags` among ours, lower being better; nothing when none fits.
    std::optional<std::size_t> rank(const Strings& tags) const;

private:
    Strings ordered_;
    std::unordered_map<std::string, std::size_t> ranks_;
};

/// Whether a wheel's last tag could be for some release of the platform.
bool may_suit(std::string_view tag, platform::Platform platform);

} // namespace gpuenv::pypi
