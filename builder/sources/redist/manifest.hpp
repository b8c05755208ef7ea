#pragma once

#include "platform/platform.hpp"
#include "sources/source.hpp"

#include <map>

namespace gpuenv::redist {

/// One of NVIDIA's `redistrib_LABEL.json` files, reduced to its archives for one platform.
class Manifest {
public:
    /// `product` is the folder that it lies under, such as "cuda" or "cudnn".
    static Manifest parse(std::string_view text, const std::string& product, const std::string& label,
                          platform::Platform platform = platform::native);

    /// Null when the component is absent, or is built only for other major versions of CUDA.
    const sources::Artifact* find(const std::string& component, unsigned cuda_major) const;
    Strings components() const;

private:
    /// By component, then by CUDA's major version; 0 where the manifest does not say.
    std::map<std::string, std::map<unsigned, sources::Artifact>> archives_;
};

} // namespace gpuenv::redist
