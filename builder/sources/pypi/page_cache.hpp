#pragma once

#include "sources/pypi/page.hpp"
#include "support/files.hpp"

namespace gpuenv::pypi {

/// parse_page() of a file whose contents never change. A page can be megabytes, most of it for other
/// platforms, so what is kept of it is saved beside it. It stays there between uses, since a large
/// resolution sees hundreds of thousands of links.
class SavedPage {
public:
    SavedPage(const fs::path& file, std::string project, platform::Platform platform);

    std::string base() const;
    std::vector<Link> links() const;

private:
    std::string project_;
    std::shared_ptr<const MappedFile> saved_; ///< it outlives another run's removal of the file
};

} // namespace gpuenv::pypi
