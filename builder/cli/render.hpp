#pragma once

#include "cli/command.hpp"
#include "driver/settle.hpp"

namespace gpuenv::cli {

/// Columns padded to their widest cell.
std::string table(const std::vector<Strings>& rows);

/// Quoted only where a shell needs it.
std::string shell_word(const std::string& text);

void add_lock_fields(const resolve::Lock& lock, nlohmann::ordered_json& json);

/// One line for each pin that was added, removed or moved.
std::string describe_changes(const resolve::Lock& before, const resolve::Lock& after);

/// What an environment holds and what it runs on.
Report settled_report(const driver::Settled& settled);

} // namespace gpuenv::cli
