#pragma once

#include <string>
#include <string_view>

namespace gpuenv::fuzz {

/// Gives any bytes to one parser, and uses what comes out. An Error is an answer. A crash, a hang or
/// any other exception is a fault.
void run_target(const std::string& name, std::string_view bytes);

} // namespace gpuenv::fuzz
