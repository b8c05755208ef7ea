#pragma once

#include "fetch/documents.hpp"
#include "sources/pypi/metadata.hpp"
#include "sources/pypi/page.hpp"
#include "sources/source.hpp"
#include "support/workers.hpp"

namespace gpuenv::pypi {

/// A project's page on one index.
struct Project {
    std::string name;
    sources::Origin origin;
    fetch::Url base;
    std::function<std::vector<Link>()> links; ///< reads them anew

    /// Whether it is one file, folder or repository that the recipe names.
    bool is_direct() const { return !std::holds_alternative<sources::FromIndex>(origin); }
    std::optional<Link> link_to(const std::string& file) const;
};

/// Before the name of an index that is one page or folder for all projects, as pip's --find-links is.
inline const std::string flat_index = "links:";

/// Every Python index that a build may ask. Pages and metadata are fetched once, from any thread.
class Indexes final : public sources::Source {
public:
    Indexes(fetch::Documents& documents, fetch::Url default_index,
            platform::Platform platform = platform::native);

    /// Says where the index that artifacts call `index` is, with its credentials. A name also
    /// covers the folders below it: "pytorch" gives "pytorch/cu118".
    void add(const std::string& index, fetch::Url url);

    /// Null when the index does not have the project.
    const Project* project(const std::string& index, const std::string& name);
    const Metadata& metadata(const Project& project, const Link& wheel);
    bool has_module(const Project& project, const Link& wheel, const std::string& top);

    fetch::Url locate(const sources::Artifact& artifact) override;
    void unpack(const sources::Artifact& artifact, Stream& archive, archive::TreeWriter& tree) const override;
    sources::Layout layout(const sources::Artifact& artifact, const sources::Unpacked& unpacked,
                           const std::string& python) const override;

    fetch::Url address(const std::string& index) const;

private:
    std::optional<Project> list_folder(const std::string& index, const std::string& name) const;

    fetch::Documents& documents_;
    platform::Platform platform_;
    std::map<std::string, fetch::Url> addresses_;
    Memo<std::optional<Project>> projects_;
    Memo<Metadata> metadata_;
    Memo<std::optional<fetch::Document>> documents_by_address_;
};

} // namespace gpuenv::pypi
