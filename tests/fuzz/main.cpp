#include "fuzz/targets.hpp"

#include <cstdint>
#include <cstdlib>

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    static const char* const target = std::getenv("GPUENV_FUZZ_TARGET");
    gpuenv::fuzz::run_target(target != nullptr ? target : "", {reinterpret_cast<const char*>(data), size});
    return 0;
}
