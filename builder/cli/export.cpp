#include "cli/command.hpp"

namespace gpuenv::cli {

Command export_command() {
    return {"export", "", "", {}, [](const Context&) -> Report {
                throw Error(Fault::input, "bad-usage", "`export` is not built yet");
            }};
}

} // namespace gpuenv::cli
