// gpuenv-oracle lets the Python tests call the library, where Python holds the reference
// implementation or the fixtures. It reads one JSON request a line and answers with one line.
#pragma once

#include "common/error.hpp"
#include "support/json.hpp"

#include <map>

namespace gpuenv::oracle {

using Commands = std::map<std::string, Json (*)(const Json& request)>;

Commands elf_commands();
Commands grammar_commands();
Commands loader_commands();
Commands transfer_commands();

} // namespace gpuenv::oracle
