#include "store/binaries.hpp"

#include "elf/facts.hpp"
#include "macho/facts.hpp"
#include "pe/facts.hpp"
#include "pe/image.hpp"

#include <unistd.h>

namespace gpuenv::store {
namespace {

bool has_ending(std::string_view path, std::initializer_list<std::string_view> endings) {
    const auto dot = path.rfind('.');
    return dot != std::string_view::npos && path.size() - dot <= 6 && has(endings, lower(path.substr(dot)));
}

} // namespace

bool is_library_name(std::string_view path) {
    return has_ending(path, {".so", ".dll", ".pyd", ".dylib"}) || contains(base_name(path), ".so.");
}

bool may_be_binary(const archive::Member& member, platform::Platform platform) {
    return about(platform).is_linux()
               ? member.elf
               : member.link.empty() &&
                     (about(platform).is_macos() || has_ending(member.path, {".dll", ".pyd", ".exe"}));
}

std::optional<binary::Facts> inspect(const fs::path& file, platform::Platform platform) {
    const auto& own = about(platform);
    return own.is_linux()     ? elf::inspect(file, own.cpu)
           : own.is_windows() ? pe::inspect(file, own.cpu)
                              : macho::inspect(file, own.cpu);
}

std::string foreign_platform(const fs::path& file, platform::Platform platform) {
    const auto start = fs::is_regular_file(file) && ::access(file.c_str(), R_OK) == 0
                           ? File::open(file).read_at(0, 4096)
                           : "";
    const std::array<std::pair<std::string_view, Strings>, 3> readings{
        {{"Linux", {std::string(elf::cpu_of(start))}},
         {"Windows", {std::string(pe::cpu_of(start))}},
         {"macOS", macho::cpus_of(start)}}};
    for (const auto& [system, cpus] : readings) {
        if (!cpus.empty() && !cpus.front().empty() &&
            (system != about(platform).title() || !has(cpus, about(platform).cpu))) {
            return fmt::format("{} on {}", system, prose_list(cpus));
        }
    }
    return {};
}

} // namespace gpuenv::store
