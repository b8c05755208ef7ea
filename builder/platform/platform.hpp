// All that differs between platforms. Nothing else names an architecture, but the readers of binary formats.
#pragma once

#include "common/text.hpp"

#include <array>

namespace gpuenv::platform {

enum class Platform { linux_x86_64, linux_aarch64, windows_x86_64, macos_arm64, macos_x86_64 };

/// The one that gpuenv runs on.
#ifdef __aarch64__
constexpr Platform native = Platform::linux_aarch64;
#else
constexpr Platform native = Platform::linux_x86_64;
#endif

/// The one that locks, file names and recipes/ mean where they name none, on every machine.
constexpr Platform usual = Platform::linux_x86_64;

/// What others call a platform.
struct Facts {
    const char* name;
    std::string_view system;
    std::string_view cpu;  ///< to Linux, and to the readers of binary formats
    const char* in_marker; ///< Python's `platform_machine`
    const char* in_tag;    ///< how wheels' tags end
    const char* conda;
    const char* nvidia = "";
    // Only for Linux:
    const char* oci = "";
    const char* triplet = ""; ///< Debian's
    const char* conda_triplet = "";
    const char* conda_target = ""; ///< the folder of a conda toolkit's files
    const char* loader = "";
    unsigned cache_flags = 0; ///< of a library in ld.so.cache
    unsigned page_size = 0;   ///< the largest that its kernels use

    constexpr bool is_linux() const { return system == "Linux"; }
    constexpr bool is_windows() const { return system == "Windows"; }
    constexpr bool is_macos() const { return system == "Darwin"; }
    /// The system, as people call it.
    constexpr std::string_view title() const { return is_macos() ? "macOS" : system; }
};

constexpr std::array<Facts, 5> table{
    {{"linux-x86_64", "Linux", "x86_64", "x86_64", "x86_64", "linux-64", "linux-x86_64", "amd64",
      "x86_64-linux-gnu", "x86_64-conda-linux-gnu", "targets/x86_64-linux", "lib64/ld-linux-x86-64.so.2",
      0x303, 4096},
     {"linux-aarch64", "Linux", "aarch64", "aarch64", "aarch64", "linux-aarch64", "linux-sbsa", "arm64",
      "aarch64-linux-gnu", "aarch64-conda-linux-gnu", "targets/sbsa-linux", "lib/ld-linux-aarch64.so.1",
      0xa03, 65536},
     {"windows-x86_64", "Windows", "x86_64", "AMD64", "amd64", "win-64", "windows-x86_64"},
     {"macos-arm64", "Darwin", "aarch64", "arm64", "arm64", "osx-arm64"},
     {"macos-x86_64", "Darwin", "x86_64", "x86_64", "x86_64", "osx-64"}}};

constexpr const Facts& about(Platform platform) {
    return table.at(static_cast<std::size_t>(platform));
}

inline std::string to_string(Platform platform) {
    return about(platform).name;
}

/// What sets a name apart from that for the usual platform.
inline std::string suffix(std::string_view separator, Platform platform) {
    return platform == usual ? "" : std::string(separator) + to_string(platform);
}

inline Strings names() {
    return mapped(table, &Facts::name);
}

/// `name` must be one of names().
inline Platform named(std::string_view name) {
    return static_cast<Platform>(std::ranges::find(table, name, &Facts::name) - table.begin());
}

/// Where glibc's loader looks last, from the root.
inline Strings library_folders(Platform platform) {
    const std::string triplet = about(platform).triplet;
    return {"lib/" + triplet, "usr/lib/" + triplet, "lib64", "usr/lib64", "lib", "usr/lib"};
}

} // namespace gpuenv::platform
