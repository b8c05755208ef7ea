#include "probe/cuda/lazy_parts.hpp"

#include "probe/cuda/kernels.hpp"

namespace gpuenv::probe::cuda {
namespace {

/// cuDNN asks for the longest name first, which lets a host's copy win over a prefix that has only the
/// soname.
void open_engine(const std::string& soname, std::size_t version) {
    const std::string minor = soname + "." + std::to_string(version / 100 % 100);
    for (const std::string& name : {minor + "." + std::to_string(version % 100), minor, soname}) {
        try {
            const Library engine(name);
            return;
        } catch (const std::runtime_error&) {
            if (name == soname) {
                throw;
            }
        }
    }
}

} // namespace

Strings lazy_calls(const std::string& name) {
    if (name != "cudnn") {
        return {};
    }
    // No descriptor lives in the training halves of cuDNN 8, so their version checks stand in.
    return {cudnn::create_tensor.name,   cudnn::create_convolution.name, cudnn::create_rnn.name,
            "cudnnOpsTrainVersionCheck", "cudnnCnnTrainVersionCheck",    "cudnnAdvTrainVersionCheck"};
}

Strings engines_of(const std::string& name, const std::string& soname, const Strings& provided) {
    const std::string version = after(soname, ".so.").value_or("");
    const std::string suffix = ".so." + version.substr(0, version.find('.'));
    Strings engines;
    for (const std::string& other : provided) {
        if (name == "cudnn" &&
            any_glob_matches({"libcudnn_engines_*" + suffix, "libcudnn_heuristic" + suffix}, other)) {
            engines.push_back(other);
        }
    }
    return engines;
}

void wake(const std::string& name, const Library& library, const Strings& engines) {
    for (const std::string& call : lazy_calls(name)) {
        if (const Symbol<int(Handle*)> symbol{call.c_str()}; library.has(symbol)) {
            Handle unused = nullptr;
            library.call(symbol, &unused);
        }
    }
    for (const std::string& soname : engines) {
        open_engine(soname, library.get(cudnn::version)());
    }
    if (name == "nvrtc") {
        compile_kernel(library);
    }
}

} // namespace gpuenv::probe::cuda
