#pragma once

#include "pybuild/project.hpp"
#include "sandbox/sandbox.hpp"

namespace gpuenv::pybuild {

/// A sandbox with no network, in which one source package is built. Its paths are the same on every machine,
/// since compilers write them into what they make.
class Bench {
public:
    Bench(const Tree& tree, const fs::path& cache, const Variables& caller,
          const sandbox::LibraryNames& names, bool network);

    /// A warning when this machine has no sandbox.
    std::optional<Finding> obstacle() const;

    /// Where a prefix ("python" or "tools") must be written, and where it will be used.
    fs::path folder(std::string_view name) const { return scratch_.path() / name; }
    std::string root(std::string_view name) const;

    /// Returns the hook's result; for "wheel", the name of a file in folder("out"). A failure shows the end
    /// of the log, which is kept at `log`.
    std::string call(const std::string& hook, const Project& project, const Variables& variables,
                     const std::map<std::string, Strings>& settings, const fs::path& log) const;

private:
    TempFolder scratch_;
    std::string project_;
    Variables proxies_;
    std::optional<sandbox::Sandbox> sandbox_;
};

} // namespace gpuenv::pybuild
