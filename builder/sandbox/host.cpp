#include "sandbox/host.hpp"

#include "common/activation.hpp"
#include "common/relative_path.hpp"
#include "platform/platform.hpp"

#include <set>

namespace gpuenv::sandbox {
namespace {

constexpr std::string_view driver_soname = "libcuda.so.1";

fs::path first_with_driver(const Strings& folders) {
    for (const auto& folder : folders) {
        const auto file = real_path(fs::path(folder) / driver_soname);
        if (!folder.empty() && !file.empty() && file.parent_path().filename() != "stubs") {
            return real_path(folder);
        }
    }
    return {};
}

fs::path driver_folder(const Variables& caller, const Strings& cached) {
    Strings known;
    for (const auto& path : cached) {
        if (base_name(path) == driver_soname) {
            known.emplace_back(dir_name(path));
        }
    }
    auto folders = split(value_of(caller, "LD_LIBRARY_PATH"), ':');
    append(folders, known);
    append(folders, split(common::driver_folders(caller), ':'));
    const auto folder = first_with_driver(folders);
    const bool unaided =
        folder == first_with_driver(known) && in_base_system(real_path(folder / driver_soname));
    return unaided ? fs::path() : folder;
}

std::vector<fs::path> toolkit_files(const Strings& cached, const LibraryNames& names) {
    const auto usual = platform::library_folders(platform::native);
    std::set<std::string_view> listed(usual.begin(), usual.end());
    for (const auto& path : cached) {
        listed.insert(dir_name(path));
    }
    std::set<fs::path> folders;
    for (const auto folder : listed) {
        if (const auto real = real_path(fs::path("/") / folder); in_base_system(real)) {
            folders.insert(real);
        }
    }
    // Distributions' own packages put the toolkit among everything else.
    auto found = children_of("/usr/lib", {"cuda", "nvidia-cuda-toolkit"});
    for (const auto* tool : {"/usr/bin/nvcc", "/usr/bin/ptxas", "/usr/bin/nvlink"}) {
        found.emplace_back(tool);
    }
    for (const auto& folder : folders) {
        append(found, children_of(folder, names.cuda));
    }
    std::vector<fs::path> files;
    for (const auto& file : found) {
        if (const auto real = real_path(file); in_base_system(real)) {
            add_once(files, real);
        }
    }
    return files;
}

/// The driver makes this node on first use, through a setuid helper that cannot work inside.
void make_memory_device(const Variables& caller) {
    if (path_exists("/proc/driver/nvidia") && !path_exists("/dev/nvidia-uvm")) {
        if (const auto helper = find_program("nvidia-modprobe", value_of(caller, "PATH"))) {
            run_to_end({{helper->string(), "-u", "-c=0"}});
        }
    }
}

} // namespace

fs::path real_path(const fs::path& path) {
    std::error_code ignored;
    return fs::canonical(path, ignored);
}

bool in_base_system(const fs::path& path) {
    return !is_within(path, "/usr/local") &&
           std::ranges::any_of(base_folders, [&](const std::string& base) { return is_within(path, base); });
}

Host survey_host(const Variables& caller, const LibraryNames& names) {
    make_memory_device(caller);
    const auto cached = cached_libraries();
    Host host{driver_folder(caller, cached),
              {},
              children_of("/dev", {"nvidia*", "dxg", "dri", "gdrdrv", "infiniband"}),
              toolkit_files(cached, names)};
    if (!host.driver_folder.empty()) {
        host.driver_files = children_of(host.driver_folder, names.driver);
        std::erase_if(host.driver_files, [](const fs::path& file) { return real_path(file).empty(); });
        if (const auto monitor = find_program("nvidia-smi", value_of(caller, "PATH"))) {
            host.driver_files.push_back(*monitor);
        }
    }
    return host;
}

} // namespace gpuenv::sandbox
