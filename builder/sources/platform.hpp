#pragma once

#include "support/text.hpp"

#include <array>

namespace gpuenv::sources {

/// What pins can be resolved for. Only the first can be built.
enum class Platform { linux_x86_64, linux_aarch64, windows_x86_64 };

/// In the order of the enumeration.
inline const Strings platform_names{"linux-x86_64", "linux-aarch64", "windows-x86_64"};

inline const std::string& to_string(Platform platform) {
    return platform_names.at(static_cast<std::size_t>(platform));
}

/// `name` must be one of `platform_names`.
inline Platform platform_named(std::string_view name) {
    return static_cast<Platform>(std::ranges::find(platform_names, name) - platform_names.begin());
}

/// What others call a platform.
struct PlatformNames {
    const char* system;
    const char* machine; ///< as wheels' tags end
    const char* conda;
    const char* nvidia;
};

inline PlatformNames names_of(Platform platform) {
    constexpr std::array<PlatformNames, 3> names{{{"Linux", "x86_64", "linux-64", "linux-x86_64"},
                                                  {"Linux", "aarch64", "linux-aarch64", "linux-sbsa"},
                                                  {"Windows", "amd64", "win-64", "windows-x86_64"}}};
    return names.at(static_cast<std::size_t>(platform));
}

} // namespace gpuenv::sources
