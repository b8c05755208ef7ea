#pragma once

#include "fetch/documents.hpp"
#include "sources/redist/manifest.hpp"
#include "support/workers.hpp"

namespace gpuenv::redist {

/// NVIDIA's redistributable archives, or a mirror of them. They merge into one toolkit at the
/// root of the prefix.
class Mirror final : public sources::Source {
public:
    Mirror(fetch::Documents& documents, fetch::Url url, platform::Platform platform = platform::native)
        : documents_(documents), url_(std::move(url)), platform_(platform) {}

    /// Null when there is no manifest with this label.
    const Manifest* manifest(const std::string& product, const std::string& label);
    /// The labels on the product's page, the newest first. A mirror may have no such page.
    Strings labels(const std::string& product);

    fetch::Url locate(const sources::Artifact& artifact) override;
    void unpack(const sources::Artifact& artifact, Stream& archive, archive::TreeWriter& tree) const override;
    sources::Layout layout(const sources::Artifact& artifact, const sources::Unpacked& unpacked,
                           const sources::Scheme& scheme) const override;

private:
    fetch::Documents& documents_;
    fetch::Url url_;
    platform::Platform platform_;
    Memo<std::optional<Manifest>> manifests_;
};

} // namespace gpuenv::redist
