#pragma once

#include "fetch/documents.hpp"
#include "platform/platform.hpp"
#include "sources/conda/repodata.hpp"
#include "sources/source.hpp"
#include "support/workers.hpp"

namespace gpuenv::conda {

/// conda-forge, or a mirror of it. Its index is fetched when first needed, from any thread.
class Channel final : public sources::Source {
public:
    Channel(fetch::Documents& documents, fetch::Url url, platform::Platform platform = platform::native)
        : documents_(documents), url_(std::move(url)), platform_(platform) {}

    /// Every build of a package, the most wanted first.
    const std::vector<Record>& records(const std::string& name);
    Strings names();

    fetch::Url locate(const sources::Artifact& artifact) override;
    void unpack(const sources::Artifact& artifact, Stream& archive, archive::TreeWriter& tree) const override;
    sources::Layout layout(const sources::Artifact& artifact, const sources::Unpacked& unpacked,
                           const sources::Scheme& scheme) const override;

private:
    std::vector<const Repodata*> subdirs();

    fetch::Documents& documents_;
    fetch::Url url_;
    platform::Platform platform_;
    Memo<std::optional<Repodata>> repodata_;
    Memo<std::vector<Record>> records_;
};

} // namespace gpuenv::conda
