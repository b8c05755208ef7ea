#include "probe/cuda/kernels.hpp"

namespace gpuenv::probe::cuda {
namespace {

constexpr const char* axpy_ptx =
#include "embedded/axpy.ptx.inc"
    ;

void launch_axpy(const Device& device, const void* image) {
    const Library& driver = device.driver();
    const Owned<> module(driver, cu::load_module, cu::unload_module, image);
    Handle function = nullptr;
    driver.call(cu::get_function, &function, *module, "axpy");

    // Not a multiple of the block, and shorter than the arrays: the values past it must stay as they are.
    unsigned count = 1000;
    constexpr unsigned block = 128;
    constexpr unsigned blocks = 8;
    float scale = 3;
    const Floats x = sample(blocks * block, 1);
    Floats y = sample(blocks * block, 2);
    const DeviceArray device_x(device, x);
    const DeviceArray device_y(device, y);
    float* x_address = device_x.data();
    float* y_address = device_y.data();
    std::vector<void*> parameters{&count, &scale, static_cast<void*>(&x_address),
                                  static_cast<void*>(&y_address)};
    driver.call(cu::launch, function, blocks, 1, 1, block, 1, 1, 0, nullptr, parameters.data(), nullptr);

    for (unsigned i = 0; i < count; ++i) {
        y[i] += scale * x[i];
    }
    expect_close(device_y.download(), y);
}

class Program {
public:
    explicit Program(const Library& library) : library_(library), destroy_(library.get(nvrtc::destroy)) {
        library.call(nvrtc::create, &handle_, axpy_source, "probe.cu", 0, nullptr, nullptr);
    }
    Program(const Program&) = delete;
    Program& operator=(const Program&) = delete;
    ~Program() { destroy_(&handle_); }

    /// False when this NVRTC does not know one of the options.
    [[nodiscard]] bool compile(const std::vector<const char*>& options) const {
        const int status = library_.get(nvrtc::compile)(handle_, options.size(), options.data());
        if (status != 0 && (status != nvrtc::invalid_option || options.empty())) {
            const std::string log = fetch(nvrtc::log_size, nvrtc::log);
            throw std::runtime_error("nvrtcCompileProgram returned " + std::to_string(status) + "\n" +
                                     log.substr(0, log.find('\0')));
        }
        return status == 0;
    }

    [[nodiscard]] std::string fetch(Symbol<int(Handle, std::size_t*)> measure,
                                    Symbol<int(Handle, char*)> copy) const {
        std::size_t size = 0;
        library_.call(measure, handle_, &size);
        std::string bytes(size, '\0');
        library_.call(copy, handle_, bytes.data());
        return bytes;
    }

private:
    const Library& library_;
    int (*destroy_)(Handle*);
    Handle handle_ = nullptr;
};

/// Machine code comes first, as in the frameworks: PTX from a newer toolkit than the driver's would not load.
/// An NVRTC older than the GPU can still make PTX for an earlier one.
std::vector<std::string> architectures_for(int capability, bool makes_cubins) {
    std::vector<std::string> names;
    if (makes_cubins) {
        names.push_back("sm_" + std::to_string(capability));
    }
    names.push_back("compute_" + std::to_string(capability));
    for (const int earlier : {120, 100, 90, 80, 75, 70, 60, 50, 35}) {
        if (earlier < capability) {
            names.push_back("compute_" + std::to_string(earlier));
        }
    }
    return names;
}

} // namespace

std::string run_embedded_kernel() {
    launch_axpy(Device(), axpy_ptx);
    return "compiled by the driver, matches the CPU";
}

std::string run_compiled_kernel(const Library& nvrtc_library, const Device& device) {
    for (const std::string& name : architectures_for(device.capability(), nvrtc_library.has(nvrtc::cubin))) {
        const Program program(nvrtc_library);
        const std::string option = "--gpu-architecture=" + name;
        if (program.compile({option.c_str()})) {
            const std::string image = name.starts_with("sm_") ? program.fetch(nvrtc::cubin_size, nvrtc::cubin)
                                                              : program.fetch(nvrtc::ptx_size, nvrtc::ptx);
            launch_axpy(device, image.c_str());
            return "a kernel compiled for " + name + " matches the CPU";
        }
    }
    throw Error(Code::no_kernel, "this NVRTC cannot compile for sm_" + std::to_string(device.capability()));
}

void compile_kernel(const Library& nvrtc_library) {
    static_cast<void>(Program(nvrtc_library).compile({}));
}

} // namespace gpuenv::probe::cuda
