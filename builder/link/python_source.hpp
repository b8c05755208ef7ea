// As much of Python's grammar as it takes to tell what importing a module does. No code is run.
#pragma once

#include "common/text.hpp"

namespace gpuenv::link {

/// A logical line, without its comments. It points into the source.
struct Statement {
    std::size_t indent = 0;
    std::vector<std::string_view> tokens = {};   ///< names with their dots, and single marks
    std::vector<std::string_view> literals = {}; ///< what stands between the quotes of each string
};

std::vector<Statement> read_statements(std::string_view source);

/// Moves to the left margin what stands right under `if sys.platform == "win32":` and its like.
void assume_windows(std::vector<Statement>& statements);

/// The modules that a statement may import, as paths. `folder` is the package that it stands in.
Strings imported_by(const Statement& statement, const std::string& folder);

/// The names of libraries in the calls by which a module always opens one. Variables are followed, and so are
/// calls of the module's own functions, where those name only one library and take no decision.
Strings strings_opened(const std::vector<Statement>& statements);

} // namespace gpuenv::link
