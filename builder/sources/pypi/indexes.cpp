#include "sources/pypi/indexes.hpp"

#include "archive/tar.hpp"
#include "sources/pypi/page_cache.hpp"
#include "sources/pypi/remote_metadata.hpp"
#include "sources/pypi/wheel.hpp"

namespace gpuenv::pypi {
namespace {

constexpr const char* page_types =
    "application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html;q=0.2, text/html;q=0.1";

} // namespace

std::optional<Link> Project::link_to(const std::string& file) const {
    const auto all = links();
    const auto link = std::ranges::find(all, file, &Link::file);
    return link == all.end() ? std::nullopt : std::optional(*link);
}

Indexes::Indexes(fetch::Documents& documents, fetch::Url default_index, platform::Platform platform)
    : documents_(documents), platform_(platform) {
    add("", std::move(default_index));
}

void Indexes::add(const std::string& index, fetch::Url url) {
    addresses_.insert_or_assign(index, std::move(url));
}

fetch::Url Indexes::address(const std::string& index) const {
    if (const auto found = addresses_.find(index); found != addresses_.end()) {
        return found->second;
    }
    const auto [name, folder] = cut(index, "/");
    const auto found = addresses_.find(std::string(name));
    return found != addresses_.end() ? found->second / folder : fetch::Url::parse(index);
}

std::optional<Project> Indexes::list_folder(const std::string& index, const std::string& name) const {
    const auto folder = address(index.substr(flat_index.size())) / "";
    std::vector<Link> links;
    for (const auto& entry : fs::directory_iterator(folder.file_path())) {
        if (auto link = new_link(entry.path().filename().string(), name, platform_)) {
            link->href = fetch::percent_encode(link->file);
            link->sha256 = digest_of(entry.path()); // unlike an index's files, these get replaced
            link->size = entry.file_size();
            links.push_back(std::move(*link));
        }
    }
    std::ranges::sort(links, {}, &Link::file);
    return Project{name, sources::FromIndex{index}, folder, [links] { return links; }};
}

const Project* Indexes::project(const std::string& index, const std::string& name) {
    const auto& project = projects_.get(index + " " + name, [&]() -> std::optional<Project> {
        const bool flat = index.starts_with(flat_index);
        const auto url = flat ? address(index.substr(flat_index.size())) : address(index) / (name + "/");
        if (flat && url.is_file() && fs::is_directory(url.file_path())) {
            return list_folder(index, name);
        }
        const auto& document = documents_by_address_.get(
            url.str(), [&] { return documents_.get(url, page_types, !index.empty()); });
        if (!document) {
            return std::nullopt;
        }
        const SavedPage page(document->file, name, platform_);
        return Project{name, sources::FromIndex{index},
                       page.base().empty() ? document->url : document->url.resolve(page.base()),
                       [page] { return page.links(); }};
    });
    return project ? &*project : nullptr;
}

const Metadata& Indexes::metadata(const Project& project, const Link& wheel) {
    const auto url = project.base.resolve(wheel.href);
    return metadata_.get(url.str(), [&] {
        // An index never replaces a file, so its address identifies one that has no digest.
        const auto key = wheel.sha256.value_or(Sha256::of(url.str())).hex();
        return Metadata::parse(documents_.remember(key, project.is_direct() && !wheel.sha256, [&] {
            return with_context("while reading the metadata of " + wheel.file,
                                [&] { return fetch_metadata(documents_.client(), url, wheel); });
        }));
    });
}

bool Indexes::has_module(const Project& project, const Link& wheel, const std::string& top) {
    const auto url = project.base.resolve(wheel.href);
    const auto names = documents_.remember(Sha256::of("names in " + url.str()).hex(), false, [&] {
        return with_context("while listing " + wheel.file,
                            [&] { return join(fetch_top_names(documents_.client(), url, wheel), "\n"); });
    });
    return has(split(names, '\n'), top);
}

fetch::Url Indexes::locate(const sources::Artifact& artifact) {
    if (const auto* direct = artifact.from<sources::FromAddress>()) {
        return address(direct->url);
    }
    const auto& index = std::get<sources::FromIndex>(artifact.origin).index;
    if (const auto* found = project(index, artifact.name)) {
        if (const auto link = found->link_to(artifact.file)) {
            return found->base.resolve(link->href);
        }
    }
    throw Error(
        Code::not_found,
        fmt::format("{} does not list {}", index.starts_with(flat_index) ? index : address(index).str(),
                    artifact.file),
        fmt::format("use a mirror that has it, or run `gpuenv lock RECIPE --upgrade {}`", artifact.name));
}

void Indexes::unpack(const sources::Artifact& artifact, Stream& archive, archive::TreeWriter& tree) const {
    if (artifact.is_source() && !artifact.file.ends_with(".zip")) {
        archive::unpack_tar(archive, tree);
    } else {
        unpack_wheel(archive, tree);
    }
}

sources::Layout Indexes::layout(const sources::Artifact& artifact, const sources::Unpacked& unpacked,
                                const std::string& python) const {
    return wheel_layout(artifact, unpacked, python);
}

} // namespace gpuenv::pypi
