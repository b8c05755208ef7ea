#pragma once

#include "cli/command.hpp"
#include "driver/settle.hpp"

namespace gpuenv::cli {

/// Columns padded to their widest cell.
std::string table(const std::vector<Strings>& rows);

/// Quoted only where a shell needs it.
std::string shell_word(const std::string& text);

/// "55 packages, Python 3.11.9, CUDA 12.2"
std::string describe_contents(const resolve::Lock& lock);
void add_lock_fields(const resolve::Lock& lock, nlohmann::ordered_json& json);

/// One line for each pin that was added, removed or moved.
std::string describe_changes(const resolve::Lock& before, const resolve::Lock& after);

/// What an environment holds and what it runs on.
Report settled_report(const driver::Settled& settled);

/// For a command whose whole answer is a text.
Report text_report(const std::string& text);

} // namespace gpuenv::cli
