#include "sandbox/host.hpp"

#include "common/activation.hpp"
#include "common/loader_cache.hpp"
#include "common/relative_path.hpp"
#include "platform/platform.hpp"
#include "sandbox/devices.hpp"

namespace gpuenv::sandbox {
namespace {

const Strings driver_programs{"nvidia-smi", "nvidia-debugdump", "nvidia-cuda-mps-control",
                              "nvidia-cuda-mps-server"};

fs::path first_with_driver(const Strings& folders) {
    for (const auto& folder : folders) {
        const auto file = real_path(fs::path(folder) / driver_soname);
        if (!folder.empty() && !file.empty() && file.parent_path().filename() != "stubs") {
            return real_path(folder);
        }
    }
    return {};
}

Driver find_driver(const Variables& caller, const Strings& cached, const LibraryNames& names) {
    Driver driver;
    Strings known;
    for (const auto& path : cached) {
        if (base_name(path) == driver_soname) {
            known.emplace_back(dir_name(path));
        }
        if (base_name(path) == driver_soname || base_name(path) == driver_link_name) {
            driver.listed_in.emplace(dir_name(path));
        }
    }
    auto folders = split(value_of(caller, "LD_LIBRARY_PATH"), ':');
    append(folders, known);
    append(folders, split(common::driver_folders(caller), ':'));
    driver.folder = first_with_driver(folders);
    if (driver.folder.empty()) {
        return {};
    }
    driver.is_found_unaided =
        driver.folder == first_with_driver(known) && in_base_system(real_path(driver.folder / driver_soname));
    driver.files =
        children_of(driver.folder, driver.is_found_unaided ? Strings{"libcuda.so*"} : names.driver);
    // A forward-compatible driver has only some of the libraries, and takes the rest from the installed one.
    for (const auto& path : driver.is_found_unaided ? Strings() : cached) {
        if (any_glob_matches(names.driver, base_name(path)) &&
            !path_exists(driver.folder / base_name(path)) && !in_base_system(real_path(path)) &&
            !contains(path, "/stubs/")) {
            driver.files.emplace_back(path);
        }
    }
    std::erase_if(driver.files, [](const fs::path& file) { return real_path(file).empty(); });
    for (const auto& name : driver_programs) {
        if (const auto program = find_program(name, value_of(caller, "PATH"))) {
            driver.files.push_back(*program);
        }
    }
    return driver;
}

std::vector<fs::path> driver_services(const Variables& caller) {
    const auto pipes = value_of(caller, "CUDA_MPS_PIPE_DIRECTORY");
    std::vector<fs::path> found{"/var/run/nvidia-persistenced/socket", "/var/run/nvidia-fabricmanager/socket",
                                "/var/run/nvidia-topologyd",
                                pipes.starts_with('/') ? pipes : "/tmp/nvidia-mps"};
    std::erase_if(found, [](const fs::path& path) { return real_path(path).relative_path().empty(); });
    return found;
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
    const auto cached = cached_libraries();
    return {find_driver(caller, cached, names), prepare_devices(caller), driver_services(caller),
            toolkit_files(cached, names)};
}

} // namespace gpuenv::sandbox
