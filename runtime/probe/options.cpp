#include "probe/options.hpp"

namespace gpuenv::probe {
namespace {

Level require_level(const std::string& text) {
    if (const auto level = parse_level(text)) {
        return *level;
    }
    throw Error(Code::bad_arguments, "--certify takes linked, loaded or gpu, not '" + text + "'");
}

std::chrono::seconds parse_timeout(const std::string& text) {
    constexpr std::uint64_t day = 86400;
    const auto seconds = parse_number(text);
    if (!seconds || *seconds < 1 || *seconds > day) {
        throw Error(Code::bad_arguments, "--timeout takes whole seconds from 1 to 86400, not '" + text + "'");
    }
    return std::chrono::seconds(*seconds);
}

} // namespace

Options parse_options(const Strings& arguments) {
    Options options;
    for (std::size_t i = 0; i < arguments.size(); ++i) {
        const std::string& argument = arguments[i];
        const std::string flag = argument.substr(0, argument.find('='));
        const auto value = [&] {
            std::optional<std::string> text = after(argument, "=");
            if (!text && i + 1 < arguments.size()) {
                text = arguments[++i];
            }
            if (!text || text->empty()) {
                throw Error(Code::bad_arguments, flag + " needs a value");
            }
            return *text;
        };
        if (flag == "--certify") {
            options.certify = require_level(value());
        } else if (flag == "--prefix") {
            options.prefix = value();
        } else if (flag == "--output") {
            options.output = value();
        } else if (flag == "--timeout") {
            options.timeout = parse_timeout(value());
        } else if (flag == "--only") {
            options.only = value();
        } else if (flag == "--carry") {
            options.carried.push_back(value());
        } else if (argument == "--cache-bytecode") {
            options.cache_bytecode = true;
        } else if (argument == "--one-gpu") {
            options.one_gpu = true;
        } else if (argument == "--system") {
            options.system = true;
        } else if (argument == "--json") {
            options.json = true;
        } else if (argument == "--skip-files") {
            options.skip_files = true;
        } else if (argument == "--help" || argument == "-h") {
            options.help = true;
        } else {
            throw Error(Code::bad_arguments, "unknown argument '" + argument + "'");
        }
    }
    if (options.system && options.prefix) {
        throw Error(Code::bad_arguments, "--system checks the host, so it cannot be combined with --prefix");
    }
    return options;
}

std::string_view usage() {
    return R"(Usage: gpuenv-probe [OPTIONS]

Checks that this environment loads its own libraries and computes right answers on each visible GPU.

  --certify LEVEL       linked, loaded or gpu: the level that must be reached, and where to stop
                        (default: as far as this machine allows)
  --one-gpu             try only one GPU that has room, as on a shared server
  --prefix DIR          the environment (default: the one this program is in)
  --system              check the host's own CUDA libraries instead
  --json                print the certificate in place of the table
  --output FILE         where to write the certificate (default: PREFIX/.gpuenv/certificate.json)
  --timeout SECONDS     the time limit of each check (default: 300)
  --skip-files          do not look for files changed since the build
  --only CHECK          make just this check of level loaded, such as 'import torch'; it certifies nothing
  --carry CHECK         for builds: mark this check as carried over from the previous one, and do not make it
  --cache-bytecode      share compiled Python between the checks, in a temporary folder
  --help                print this text

Exit status: 0 certified; 1 the environment cannot work, or the level was not reached; 2 bad arguments or plan.
)";
}

} // namespace gpuenv::probe
