#pragma once

#include "fetch/client.hpp"

#include <functional>

namespace gpuenv::fetch {

struct Document {
    fs::path file;      ///< the body
    Url url;            ///< after redirects; relative links start from here
    std::string digest; ///< of the body, to key whatever is derived from it
};

/// Index pages and manifests, kept on disk. A copy is used unasked for as long as the server's
/// Cache-Control allows, or when offline; otherwise it is revalidated.
class Documents {
public:
    /// With `revalidate`, no copy counts as fresh.
    Documents(Client& client, fs::path folder, bool revalidate)
        : client_(client), folder_(std::move(folder)), revalidate_(revalidate) {}

    Client& client() const { return client_; }
    const fs::path& folder() const { return folder_; }

    /// Nothing when the server has no such document. Object stores say so with 403, which
    /// `forbidden_is_absent` accepts from a server that was sent no credentials.
    std::optional<Document> get(const Url& wanted, const std::string& accept = "*/*",
                                bool forbidden_is_absent = false, std::uint64_t max_bytes = 64'000'000);

    /// A value such as the metadata of a wheel. One that may change is computed again, unless offline.
    std::string remember(const std::string& key, bool may_change,
                         const std::function<std::string()>& compute);

private:
    Client& client_;
    fs::path folder_;
    bool revalidate_;
};

} // namespace gpuenv::fetch
