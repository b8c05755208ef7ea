#pragma once

#include "sources/pypi/page.hpp"
#include "support/files.hpp"

namespace gpuenv::pypi {

/// parse_page() of a file whose contents never change. A page can be megabytes, most of it for other
/// platforms, so what is kept of it is saved beside it for the next run.
Page read_page(const fs::path& file, const std::string& project, sources::Platform platform);

} // namespace gpuenv::pypi
