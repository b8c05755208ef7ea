// An import that links to libcuda.so.1 cannot start on a machine without the driver, and so hides whatever
// would fail next. The stand-in lets it go on. It is written for the functions that this environment takes,
// and each of them answers CUDA_ERROR_NO_DEVICE. It is never part of a prefix, where it could hide a real
// one.
#pragma once

#include "common/files.hpp"

namespace gpuenv::probe {

class StandInDriver {
public:
    StandInDriver(const fs::path& parent, Strings symbols);

    /// For LD_LIBRARY_PATH.
    [[nodiscard]] const fs::path& folder() const { return folder_.path(); }
    [[nodiscard]] bool was_called() const { return path_exists(folder() / "called"); }

private:
    TempFolder folder_;
};

} // namespace gpuenv::probe
