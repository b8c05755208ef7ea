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
/// Before the name of a folder that has no listing, so that its files must be known by name.
inline const std::string unlisted_index = "files:";

/// One that recipes/ names.
struct KnownIndex {
    std::string address;
    bool forbids_absent = false; ///< it answers 403 for what it does not have, as object stores do
};

/// One that the user's own settings pool with the default index.
struct ExtraIndex {
    std::string address; ///< it is not read until it is needed
    std::string setting; ///< the variable or file that names it
};

/// Every Python index that a build may ask. Pages and metadata are fetched once, from any thread.
class Indexes final : public sources::Source {
public:
    Indexes(fetch::Documents& documents, fetch::Url default_index,
            platform::Platform platform = platform::native, Variables variables = {});

    /// Says where the index that artifacts call `index` is, with its credentials.
    void add(const std::string& index, fetch::Url url);
    /// Its name also covers the folders below it: "pytorch" gives "pytorch/cu118".
    void add_known(const std::string& name, const KnownIndex& index);
    void add_extra(const ExtraIndex& index) { extras_.push_back(index); }
    /// What artifacts call the index at this address: its path from a known one, else the address itself.
    std::string name_of(const fetch::Url& url) const;
    /// The address that recipes/ has for an index; nothing for one that it does not know.
    std::optional<fetch::Url> known_address(const std::string& index) const;

    /// Null when the index does not have the project.
    const Project* project(const std::string& index, const std::string& name);
    /// The same, from the default index and from each extra one.
    std::vector<const Project*> default_projects(const std::string& name);
    /// The page and the link of an archive from an index.
    std::optional<std::pair<const Project*, Link>> find(const sources::Artifact& artifact);
    /// For a file of an unlisted index: nothing when it is not there, and 0 when the server does not tell.
    std::optional<std::uint64_t> size_of(const Project& project, const Link& file);
    const Metadata& metadata(const Project& project, const Link& wheel);
    bool has_module(const Project& project, const Link& wheel, const std::string& top);

    fetch::Url locate(const sources::Artifact& artifact) override;
    void ask_for_files(sources::Artifact& artifact) override;
    fs::path kept_copy(const fetch::Url& url) const override;
    void unpack(const sources::Artifact& artifact, Stream& archive, archive::TreeWriter& tree) const override;
    sources::Layout layout(const sources::Artifact& artifact, const sources::Unpacked& unpacked,
                           const sources::Scheme& scheme) const override;

    /// In its mirror, if it has one.
    fetch::Url address(const std::string& index) const;

private:
    fetch::Url own_address(const std::string& index) const;
    fetch::Url address_of(const Project& project, const Link& file) const;
    const Project* extra_project(const ExtraIndex& extra, const std::string& name);
    bool forbids_absent(const fetch::Url& url) const;
    std::optional<Project> read_page(const fetch::Url& url, const std::string& index,
                                     const std::string& name);
    std::optional<Project> list_folder(const std::string& index, const std::string& name) const;

    fetch::Documents& documents_;
    platform::Platform platform_;
    Variables variables_;
    std::map<std::string, fetch::Url> addresses_;
    std::map<std::string, KnownIndex> known_;
    std::vector<ExtraIndex> extras_;
    Memo<std::optional<std::uint64_t>> sizes_;
    Memo<std::optional<Project>> projects_;
    Memo<Metadata> metadata_;
    Memo<std::optional<fetch::Document>> documents_by_address_;
};

} // namespace gpuenv::pypi
