#pragma once

#include "sources/conda/version.hpp"

#include <functional>

namespace gpuenv::conda {

/// `name`, `name=1.2`, `name=1.2=build`, `name >=1,<2|3.* build*` or `name[version='>=1',build=x]`,
/// optionally after `conda-forge::`.
class MatchSpec {
public:
    static MatchSpec parse(std::string_view text);

    const std::string& name() const { return name_; }
    const std::string& str() const { return text_; }
    bool matches(const Version& version, std::string_view build = {}) const;

private:
    MatchSpec() = default;

    std::string text_;
    std::string name_;
    std::function<bool(const Version&)> version_test_;
    std::string build_;
};

} // namespace gpuenv::conda
