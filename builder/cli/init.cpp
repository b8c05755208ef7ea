#include "cli/command.hpp"

namespace gpuenv::cli {

Command init_command() {
    return {"init", "", "", {}, [](const Context&) -> Report {
                throw Error(Fault::input, "bad-usage", "`init` is not built yet");
            }};
}

} // namespace gpuenv::cli
