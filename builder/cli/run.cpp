#include "cli/enter.hpp"

namespace gpuenv::cli {
namespace {

Report run(const Context& context) {
    const auto command = context.arguments.all("command");
    if (command.empty()) {
        throw Error(Fault::input, "bad-usage", "there is no command to run",
                    "put it last, as in `gpuenv run recipe.yaml python train.py`");
    }
    return enter(context, command);
}

} // namespace

Command run_command() {
    auto options = sandbox_options();
    options.push_back(
        {"command", "The program, and all that follows it", Option::Takes::rest, "[--] COMMAND..."});
    return {"run", "Run a command in an environment's sandbox",
            "gpuenv run recipe.yaml --bind /data:ro -- python train.py", options, run};
}

} // namespace gpuenv::cli
