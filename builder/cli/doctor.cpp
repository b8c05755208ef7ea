#include "cli/command.hpp"

namespace gpuenv::cli {

Command doctor_command() {
    return {"doctor", "", "", {}, [](const Context&) -> Report {
                throw Error(Fault::input, "bad-usage", "`doctor` is not built yet");
            }};
}

} // namespace gpuenv::cli
