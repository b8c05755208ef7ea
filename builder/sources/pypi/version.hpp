#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gpuenv::pypi {

/// A PEP 440 version.
class Version {
public:
    static std::optional<Version> try_parse(std::string_view text);
    static Version parse(std::string_view text);

    /// The normal form.
    std::string str() const;
    std::uint64_t epoch() const { return epoch_; }
    const std::vector<std::uint64_t>& release() const { return release_; }
    /// The label after `+`, such as "cu118".
    const std::string& local() const { return local_; }
    bool is_prerelease() const { return pre_ || dev_; }
    bool is_postrelease() const { return post_.has_value(); }
    bool is_devrelease() const { return dev_.has_value(); }

    Version without_local() const;
    /// Epoch and release alone: 2.2.0 for 2.2.0rc1+cu118.
    Version base() const;
    /// The release that this is a post-release of.
    Version before_post() const;
    /// The earliest version that counts as a pre-release of this one.
    Version first_prerelease() const;

    std::strong_ordering operator<=>(const Version& other) const;
    bool operator==(const Version& other) const { return std::is_eq(*this <=> other); }

private:
    Version() = default;

    std::uint64_t epoch_ = 0;
    std::vector<std::uint64_t> release_;
    std::optional<std::pair<char, std::uint64_t>> pre_; ///< 'a', 'b' or 'r'
    std::optional<std::uint64_t> post_;
    std::optional<std::uint64_t> dev_;
    std::string local_;
};

} // namespace gpuenv::pypi
