#pragma once

#include "common/text.hpp"
#include "platform/platform.hpp"
#include "support/dotted.hpp"

#include <map>

namespace gpuenv::recipe {

struct Gpu {
    std::string name;
    unsigned arch = 0; ///< 86 for compute capability 8.6

    /// "RTX 3080 (sm_86)", or "sm_86" for one known by its architecture alone.
    std::string str() const;
    /// The inverse of str().
    static Gpu parse(std::string_view text);
};

/// "sm_86", "sm86", "compute_86" or "8.6" as 86.
std::optional<unsigned> parse_arch(std::string_view text);

/// The GPUs that people name, as patterns such as "RTX 30??", by architecture.
class GpuNames {
public:
    void add(const std::string& pattern, unsigned arch) { patterns_.emplace_back(pattern, arch); }
    /// Takes an architecture, or a name as people and drivers write it: "a100", "NVIDIA A100-SXM4-80GB".
    Gpu find(std::string_view typed) const;
    /// Every architecture that has a name, the oldest first.
    std::vector<unsigned> architectures() const;

private:
    std::vector<std::pair<std::string, unsigned>> patterns_;
};

/// The hosts that an environment must work on: any with these GPUs, and this driver and glibc or newer.
struct Target {
    std::string host; ///< "colab", "host" for the machine that locked it, or empty
    std::vector<Gpu> gpus;
    Dotted driver; ///< empty when not stated
    Dotted glibc{2, 34};
    platform::Platform platform = platform::native;
    std::string name = {};  ///< its key under `targets`
    Dotted macos{13};       ///< the oldest
    unsigned page_size = 0; ///< 0 when not stated

    /// The release of glibc, or of macOS.
    const Dotted& system_release() const { return about(platform).is_macos() ? macos : glibc; }
    unsigned largest_page() const { return page_size != 0 ? page_size : about(platform).page_size; }

    /// Whether the driver is known to be older than `needed`. A bare "535" stands for that whole series.
    bool driver_older_than(const Dotted& needed) const {
        return !driver.empty() && driver < needed.first(driver.size());
    }
};

/// One whose environments work on all of them.
Target strictest(const std::vector<Target>& targets);

/// This machine, by way of the driver's management library where there is one.
Target detect_host();

} // namespace gpuenv::recipe
