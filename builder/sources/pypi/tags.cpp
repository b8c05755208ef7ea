#include "sources/pypi/tags.hpp"

#include "sources/pypi/name.hpp"
#include "support/scanner.hpp"

#include <fmt/core.h>

#include <map>

namespace gpuenv::pypi {
namespace {

std::optional<FileName> parse_wheel(std::string_view stem, std::string_view project) {
    const auto parts = split(stem, '-');
    if ((parts.size() != 5 && parts.size() != 6) || normal_name(parts[0]) != project) {
        return std::nullopt;
    }
    const auto version = Version::try_parse(parts[1]);
    if (!version) {
        return std::nullopt;
    }
    FileName name{*version};
    if (parts.size() == 6) {
        Scanner build(parts[2]);
        const auto number = parse_number(build.take_while(is_digit));
        if (!number) {
            return std::nullopt;
        }
        name.build = {static_cast<std::int64_t>(*number), std::string(build.rest())};
    }
    const auto field = [&](std::size_t from_end) {
        return split(lower(parts[parts.size() - from_end]), '.');
    };
    for (const auto& python : field(3)) {
        if (python.empty() || is_digit(python[0]) || !std::ranges::all_of(python, is_name_char)) {
            return std::nullopt; // another field, in a name that lacks a tag
        }
        for (const auto& abi : field(2)) {
            for (const auto& platform : field(1)) {
                name.tags.push_back(python + "-" + abi + "-" + platform);
            }
        }
    }
    return name;
}

/// From macOS 11 on, a tag names only the major release. A universal wheel may name one from before ARM.
Strings mac_platforms(const Dotted& macos, const std::string& machine) {
    const bool is_intel = machine == "x86_64";
    const auto kinds = is_intel ? Strings{machine, "intel", "fat64", "fat3", "universal2", "universal"}
                                : Strings{machine, "universal2"};
    Strings names;
    const auto add = [&](unsigned major, unsigned minor, const Strings& some) {
        append(names, mapped(some, [&](const auto& kind) {
                   return fmt::format("macosx_{}_{}_{}", major, minor, kind);
               }));
    };
    for (auto major = macos[0]; major > 10; --major) {
        add(major, 0, kinds);
    }
    for (auto minor = macos[0] > 10 ? 16 : macos[1]; minor >= 4; --minor) {
        add(10, minor, is_intel ? kinds : Strings{"universal2"});
    }
    return names;
}

Strings platforms(const Dotted& system, platform::Platform platform) {
    const std::string machine = about(platform).in_tag;
    if (!about(platform).is_linux()) {
        return about(platform).is_macos() ? mac_platforms(system, machine) : Strings{"win_" + machine};
    }
    const std::map<unsigned, std::string> aliases{{17, "2014"}, {12, "2010"}, {5, "1"}};
    Strings names;
    for (unsigned minor = system[1]; minor >= 5; --minor) {
        names.push_back(fmt::format("manylinux_2_{}_{}", minor, machine));
        if (aliases.contains(minor)) {
            names.push_back(fmt::format("manylinux{}_{}", aliases.at(minor), machine));
        }
    }
    // It promises nothing, so it comes last; PyTorch's own index uses it.
    names.push_back("linux_" + machine);
    return names;
}

} // namespace

std::optional<FileName> FileName::parse(std::string_view file, std::string_view project) {
    if (file.ends_with(".whl")) {
        return parse_wheel(file.substr(0, file.size() - 4), project);
    }
    for (const std::string_view ending : {".tar.gz", ".zip", ".tar.bz2"}) {
        if (!file.ends_with(ending)) {
            continue;
        }
        const auto stem = file.substr(0, file.size() - ending.size());
        for (auto dash = stem.find('-'); dash != std::string_view::npos; dash = stem.find('-', dash + 1)) {
            if (const auto version = Version::try_parse(stem.substr(dash + 1));
                version && normal_name(stem.substr(0, dash)) == project) {
                return FileName{*version};
            }
        }
    }
    return std::nullopt;
}

bool may_suit(std::string_view tag, platform::Platform platform) {
    const auto& own = about(platform);
    if (own.is_macos()) {
        return contains(tag, "macosx_") && (contains(tag, own.in_tag) || contains(tag, "universal2") ||
                                            (own.cpu == "x86_64" && !contains(tag, "arm64")));
    }
    return contains(tag, own.is_windows() ? "win_" : "linux") && contains(tag, own.in_tag) &&
           (!contains(tag, "musllinux") || contains(tag, "manylinux"));
}

Tags::Tags(const Dotted& python, const Dotted& release, platform::Platform platform) {
    const auto systems = platforms(release, platform);
    const auto add = [&](const std::string& interpreter, const std::string& abi, const Strings& on) {
        for (const auto& system : on) {
            ordered_.push_back(fmt::format("{}-{}-{}", interpreter, abi, system));
        }
    };
    const int minor = static_cast<int>(python[1]);
    const auto cpython = fmt::format("cp3{}", minor);
    Strings generic{fmt::format("py3{}", minor), "py3"};
    for (int older = minor - 1; older >= 0; --older) {
        generic.push_back(fmt::format("py3{}", older));
    }

    for (const auto& abi : Strings{minor < 8 ? cpython + "m" : cpython, "abi3", "none"}) {
        add(cpython, abi, systems);
    }
    for (int older = minor - 1; older >= 2; --older) {
        add(fmt::format("cp3{}", older), "abi3", systems);
    }
    for (const auto& interpreter : generic) {
        add(interpreter, "none", systems);
    }
    add(cpython, "none", {"any"});
    for (const auto& interpreter : generic) {
        add(interpreter, "none", {"any"});
    }
    for (const auto& tag : ordered_) {
        ranks_.emplace(tag, ranks_.size());
    }
}

std::optional<std::size_t> Tags::rank(const Strings& tags) const {
    std::optional<std::size_t> best;
    for (const auto& tag : tags) {
        if (const auto found = ranks_.find(tag); found != ranks_.end() && (!best || found->second < *best)) {
            best = found->second;
        }
    }
    return best;
}

} // namespace gpuenv::pypi
