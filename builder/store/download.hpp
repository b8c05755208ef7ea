#pragma once

#include "fetch/client.hpp"
#include "sources/source.hpp"

#include <chrono>

namespace gpuenv::store {

/// An archive's bytes, of which an earlier run may have received some.
///
/// They are copied to `spool` as they come, which costs a second write. So that stops once the network has
/// proved fast, since starting again is then cheap.
class Download final : public Stream {
public:
    Download(fetch::Client& client, const fetch::Url& url, const sources::Artifact& artifact, fs::path spool);

    std::string_view next() override;
    bool resumed() const { return resumed_; }
    /// For when the bytes have served, or turned out wrong.
    void discard();

private:
    fs::path spool_path_;
    bool resumed_ = false;
    std::optional<FileStream> earlier_;
    std::optional<File> spool_;
    std::unique_ptr<fetch::Response> response_;
    std::uint64_t spooled_ = 0;
    std::uint64_t received_ = 0;
    std::chrono::duration<double> waited_{};
};

} // namespace gpuenv::store
