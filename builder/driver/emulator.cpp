#include "driver/emulator.hpp"

#include "driver/passes.hpp"
#include "image/minimal.hpp"

#include <unistd.h>

namespace gpuenv::driver {
namespace {

/// qemu 7 shows a program this machine's own /proc/cpuinfo, and libraries that look for an ARM core there
/// crash.
void describe_arm_cores(const fs::path& root) {
    std::string text;
    for (long core = 0; core < ::sysconf(_SC_NPROCESSORS_CONF); ++core) {
        text += fmt::format(
            "processor\t: {}\nFeatures\t: fp asimd\nCPU implementer\t: 0x41\nCPU architecture: 8\n"
            "CPU variant\t: 0x0\nCPU part\t: 0xd08\nCPU revision\t: 3\n\n",
            core);
    }
    replace_file(root / "proc/cpuinfo", text);
}

} // namespace

std::optional<fs::path> find_qemu(platform::Platform platform, const Variables& caller) {
    if (platform == platform::native || !about(platform).is_linux()) {
        return std::nullopt;
    }
    const auto name = fmt::format("qemu-{}", about(platform).cpu);
    const auto found = find_program(name + "-static", value_of(caller, "PATH"));
    return found ? found : find_program(name, value_of(caller, "PATH"));
}

std::string why_cannot_run(platform::Platform platform, const Variables& caller) {
    if (platform == platform::native || find_qemu(platform, caller)) {
        return {};
    }
    return about(platform).is_linux()
               ? fmt::format("this machine has no qemu-{}-static to run programs for {}", about(platform).cpu,
                             to_string(platform))
               : fmt::format("gpuenv runs no programs for {}", about(platform).title());
}

std::optional<Emulator> open_emulator(Supplies& supplies, const fs::path& scratch) {
    const auto& settings = supplies.settings();
    const auto qemu = find_qemu(settings.platform, settings.caller);
    if (!qemu) {
        return std::nullopt;
    }
    const auto& system = about(settings.platform);
    const auto named = settings.caller.find("QEMU_LD_PREFIX");
    fs::path glibc = named != settings.caller.end() ? named->second : join_path("/usr", system.triplet);
    const bool is_fetched = glibc.empty() || !path_exists(glibc / system.loader);
    if (is_fetched) {
        const auto base = with_context("while fetching a glibc for qemu", [&] {
            return link_pins(supplies, image::minimal_lock(settings.platform));
        });
        image::minimal_layer(*base.environment, scratch);
        glibc = scratch / "usr";
    }
    Emulator emulator{fs::canonical(*qemu), full_path(scratch / "root"), full_path(glibc)};
    make_folders(emulator.root);
    make_symlink((emulator.glibc / (is_fetched ? "lib64" : "lib")).string(), emulator.root / "lib");
    make_symlink((emulator.glibc / "lib64").string(), emulator.root / "lib64");
    if (system.cpu == "aarch64") {
        describe_arm_cores(emulator.root);
    }
    return emulator;
}

} // namespace gpuenv::driver
