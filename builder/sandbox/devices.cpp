#include "sandbox/devices.hpp"

namespace gpuenv::sandbox {
namespace {

/// From a file of the driver's with lines of `Key: value`.
std::string field_of(const fs::path& file, std::string_view key) {
    const auto rest = after(try_read_file(file).value_or(""), key).value_or("");
    return std::string(trim(cut(rest, "\n").first));
}

/// Each part of a GPU under MIG has a node for itself, and one for each of its compute instances.
std::vector<fs::path> capability_files(const fs::path& driver) {
    std::vector<fs::path> files;
    for (const auto& gpu : children_of(driver / "capabilities", {"gpu*"})) {
        for (const auto& part : children_of(gpu / "mig", {"gi*"})) {
            files.push_back(part / "access");
            for (const auto& instance : children_of(part, {"ci*"})) {
                files.push_back(instance / "access");
            }
        }
    }
    return files;
}

} // namespace

std::vector<Strings> missing_nodes(const fs::path& root) {
    const auto driver = root / "proc/driver/nvidia";
    std::vector<Strings> calls;
    const auto need = [&](const std::string& node, const Strings& arguments) {
        if (path_exists(driver) && !path_exists(root / "dev" / node)) {
            calls.push_back(arguments);
        }
    };
    need("nvidiactl", {"-c", "255"});
    for (const auto& gpu : children_of(driver / "gpus")) {
        if (const auto minor = field_of(gpu / "information", "Device Minor:"); parse_number(minor)) {
            need("nvidia" + minor, {"-c", minor});
        }
    }
    need("nvidia-uvm", {"-u", "-c", "0"});
    for (const auto& file : capability_files(driver)) {
        need("nvidia-caps/nvidia-cap" + field_of(file, "DeviceFileMinor:"), {"-f", file.string()});
    }
    return calls;
}

std::vector<fs::path> prepare_devices(const Variables& caller) {
    if (const auto helper = find_program("nvidia-modprobe", value_of(caller, "PATH") + ":/usr/bin")) {
        if (!path_exists("/proc/driver/nvidia")) {
            run_to_end({{helper->string()}}); // loads the kernel module
        }
        for (auto arguments : missing_nodes("/")) {
            arguments.insert(arguments.begin(), helper->string());
            run_to_end({arguments});
        }
    }
    return children_of("/dev", {"nvidia*", "dxg", "dri", "gdrdrv", "infiniband"});
}

} // namespace gpuenv::sandbox
