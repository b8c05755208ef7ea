#pragma once

#include "fetch/client.hpp"
#include "sources/pypi/page.hpp"

namespace gpuenv::pypi {

/// The header part of a wheel's METADATA, by the cheapest way that the server offers: its own
/// file (PEP 658), else range requests, else the whole wheel.
std::string fetch_metadata(fetch::Client& client, const fetch::Url& url, const Link& wheel);

/// The names at the top of a wheel, without their endings, from its directory alone where the server allows.
Strings fetch_top_names(fetch::Client& client, const fetch::Url& url, const Link& wheel);

} // namespace gpuenv::pypi
