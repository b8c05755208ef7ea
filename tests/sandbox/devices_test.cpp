#include "sandbox/devices.hpp"
#include "support/catch.hpp"

namespace gpuenv::sandbox {

TEST_CASE("each device node that the driver knows of and that is missing is asked for") {
    const TempFolder folder(fs::temp_directory_path(), "devices");
    const auto& root = folder.path();
    CHECK(missing_nodes(root).empty());

    const auto driver = root / "proc/driver/nvidia";
    const auto part = driver / "capabilities/gpu3/mig/gi1";
    replace_file(driver / "gpus/0000:01:00.0/information",
                 "Model: \t A100\nDevice Minor: \t 0\nGPU Excluded: No\n");
    replace_file(driver / "gpus/0000:02:00.0/information", "Model: \t A100\nDevice Minor: \t 3\n");
    replace_file(part / "access", "DeviceFileMinor: 12\nDeviceFileMode: 292\n");
    replace_file(part / "ci0/access", "DeviceFileMinor: 13\n");
    replace_file(root / "dev/nvidia0", "");
    replace_file(root / "dev/nvidia-caps/nvidia-cap12", "");
    CHECK(missing_nodes(root) ==
          std::vector<Strings>{
              {"-c", "255"}, {"-c", "3"}, {"-u", "-c", "0"}, {"-f", (part / "ci0/access").string()}});
}

} // namespace gpuenv::sandbox
