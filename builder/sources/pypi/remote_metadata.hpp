#pragma once

#include "fetch/client.hpp"
#include "sources/pypi/page.hpp"

namespace gpuenv::pypi {

struct RemoteWheel {
    fetch::Client& client;
    fetch::Url url;
    const Link& link;
    fs::path copy; ///< takes the wheel if the server gives it only whole, so that it is not downloaded again
};

/// The headers of a wheel's METADATA: from the index's own file of them, else from ranges of the wheel.
std::string fetch_metadata(const RemoteWheel& wheel);

/// With the wheel's size. Nothing from a server that has no ranges.
std::pair<std::optional<Sha256>, std::uint64_t> fetch_digest_of_files(const RemoteWheel& wheel);

/// The names of the modules and packages at the top of a wheel.
Strings fetch_top_names(const RemoteWheel& wheel);

} // namespace gpuenv::pypi
