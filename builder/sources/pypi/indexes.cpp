#include "sources/pypi/indexes.hpp"

#include "archive/tar.hpp"
#include "sources/pypi/page_cache.hpp"
#include "sources/pypi/remote_metadata.hpp"
#include "sources/pypi/wheel.hpp"

namespace gpuenv::pypi {
namespace {

constexpr const char* page_types =
    "application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html;q=0.2, text/html;q=0.1";

std::string without_kind(const std::string& index) {
    return index.substr(index.starts_with(flat_index)       ? flat_index.size()
                        : index.starts_with(unlisted_index) ? unlisted_index.size()
                                                            : 0);
}

bool is_below(const std::string& address, const std::string& folder) {
    return (address + "/").starts_with(folder.ends_with('/') ? folder : folder + "/");
}

} // namespace

std::optional<Link> Project::link_to(const std::string& file) const {
    const auto all = links();
    const auto link = std::ranges::find(all, file, &Link::file);
    return link == all.end() ? std::nullopt : std::optional(*link);
}

Indexes::Indexes(fetch::Documents& documents, fetch::Url default_index, platform::Platform platform,
                 Variables variables)
    : documents_(documents), platform_(platform), variables_(std::move(variables)) {
    add("", std::move(default_index));
}

void Indexes::add(const std::string& index, fetch::Url url) {
    addresses_.insert_or_assign(index, std::move(url));
}

void Indexes::add_known(const std::string& name, const KnownIndex& index) {
    known_.insert_or_assign(name, index);
}

std::string Indexes::name_of(const fetch::Url& url) const {
    for (const auto& [name, index] : known_) {
        if (url.shown() == url.str() && is_below(url.str(), index.address)) {
            const auto path = url.str().substr(index.address.size());
            return path == "/" ? name : name + path;
        }
    }
    return url.shown();
}

std::optional<fetch::Url> Indexes::known_address(const std::string& index) const {
    const auto path = without_kind(index);
    const auto [name, folder] = cut(path, "/");
    const auto found = known_.find(std::string(name));
    if (found == known_.end()) {
        return std::nullopt;
    }
    const auto url = fetch::Url::parse(found->second.address);
    return folder.empty() ? url : url / folder;
}

fetch::Url Indexes::own_address(const std::string& index) const {
    if (const auto found = addresses_.find(without_kind(index)); found != addresses_.end()) {
        return found->second;
    }
    const auto known = known_address(index);
    return known ? *known : fetch::Url::parse(without_kind(index), variables_);
}

fetch::Url Indexes::address(const std::string& index) const {
    return documents_.client().mirrors().apply(own_address(index));
}

fetch::Url Indexes::address_of(const Project& project, const Link& file) const {
    return documents_.client().mirrors().follow(project.base, file.href);
}

/// From any other index, 403 means that we may not look, and passing it over would take a stranger's package.
bool Indexes::forbids_absent(const fetch::Url& url) const {
    return std::ranges::any_of(known_, [&](const auto& entry) {
        // A mirror that is a whole host may have private indexes beside it.
        const auto mirror = address(entry.first);
        return entry.second.forbids_absent &&
               (is_below(url.str(), entry.second.address) ||
                (is_below(url.str(), mirror.str()) && mirror.str() != mirror.resolve("/").str()));
    });
}

std::optional<Project> Indexes::list_folder(const std::string& index, const std::string& name) const {
    const auto folder = address(index) / "";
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

std::optional<Project> Indexes::read_page(const fetch::Url& url, const std::string& index,
                                          const std::string& name) {
    const auto& document = documents_by_address_.get(
        url.str(), [&] { return documents_.get(url, page_types, forbids_absent(url)); });
    if (!document) {
        return std::nullopt;
    }
    const SavedPage page(document->file, name, platform_);
    return Project{name, sources::FromIndex{index},
                   page.base().empty() ? document->url : document->url.resolve(page.base()),
                   [page] { return page.links(); }};
}

const Project* Indexes::project(const std::string& index, const std::string& name) {
    const auto& project = projects_.get(index + " " + name, [&]() -> std::optional<Project> {
        if (index.starts_with(unlisted_index)) {
            return Project{name, sources::FromIndex{index}, address(index) / "",
                           [] { return std::vector<Link>(); }};
        }
        if (!index.starts_with(flat_index)) {
            return read_page(own_address(index) / (name + "/"), index, name);
        }
        const auto url = address(index);
        const bool is_folder =
            url.is_file() && fs::is_directory(url.file_path()) &&
            (own_address(index).is_file() || !path_exists(url.file_path() + "/index.html"));
        return is_folder ? list_folder(index, name) : read_page(own_address(index), index, name);
    });
    return project ? &*project : nullptr;
}

std::vector<const Project*> Indexes::default_projects(const std::string& name) {
    std::vector found{project("", name)};
    for (const auto& extra : extras_) {
        found.push_back(extra_project(extra, name));
    }
    return found;
}

const Project* Indexes::extra_project(const ExtraIndex& extra, const std::string& name) {
    const auto& page = projects_.get(fmt::format("extra {} {}", extra.address, name), [&] {
        return with_context(fmt::format("it is an `extra-index-url` of pip's, from {}", extra.setting), [&] {
            const auto url = extra.address.starts_with('/') ? fetch::Url::of_file(extra.address)
                                                            : fetch::Url::parse(extra.address);
            // A lock repeats no address from a machine's settings, so all these are its default index.
            return read_page(url / (name + "/"), known_address(name_of(url)) ? name_of(url) : "", name);
        });
    });
    return page ? &*page : nullptr;
}

std::optional<std::pair<const Project*, Link>> Indexes::find(const sources::Artifact& artifact) {
    const auto& index = std::get<sources::FromIndex>(artifact.origin).index;
    std::optional<std::pair<const Project*, Link>> found;
    for (std::size_t i = 0; i <= (index.empty() ? extras_.size() : 0); ++i) {
        const auto* page =
            i == 0 ? project(index, artifact.name) : extra_project(extras_[i - 1], artifact.name);
        if (const auto link = page != nullptr ? page->link_to(artifact.file) : std::nullopt) {
            found.emplace(page, *link);
            if (!link->sha256 || link->sha256 == artifact.sha256) {
                break;
            }
        }
    }
    return found;
}

std::optional<std::uint64_t> Indexes::size_of(const Project& project, const Link& file) {
    const auto url = address_of(project, file);
    return sizes_.get(url.str(), [&] {
        return parse_number(documents_.remember(Sha256::of("size of " + url.str()).hex(), true, [&] {
            // Some servers refuse HEAD.
            auto response = documents_.client().open({.url = url, .range = "0-0"});
            if (response->status >= 400 && !response->not_found() && response->status != 403) {
                response = documents_.client().open({url});
            }
            if (response->not_found() || (response->status == 403 && forbids_absent(url))) {
                return std::string("absent");
            }
            response->require_success();
            return std::to_string(
                parse_number(cut(response->headers["content-range"], "/").second).value_or(0));
        }));
    });
}

const Metadata& Indexes::metadata(const Project& project, const Link& wheel) {
    // An index never replaces a file, so its address identifies one that has no digest.
    const auto key = (wheel.sha256 ? *wheel.sha256 : Sha256::of(address_of(project, wheel).str())).hex();
    return metadata_.get(key, [&] {
        return Metadata::parse(documents_.remember(key, project.is_direct() && !wheel.sha256, [&] {
            return with_context("while reading the metadata of " + wheel.file, [&] {
                const auto url = address_of(project, wheel);
                return fetch_metadata({documents_.client(), url, wheel, kept_copy(url)});
            });
        }));
    });
}

bool Indexes::has_module(const Project& project, const Link& wheel, const std::string& top) {
    const auto url = address_of(project, wheel);
    const auto names = documents_.remember(Sha256::of("names in " + url.str()).hex(), false, [&] {
        return with_context("while listing " + wheel.file, [&] {
            return join(fetch_top_names({documents_.client(), url, wheel, kept_copy(url)}), "\n");
        });
    });
    return has(split(names, '\n'), top);
}

fetch::Url Indexes::locate(const sources::Artifact& artifact) {
    if (const auto* direct = artifact.from<sources::FromAddress>()) {
        return address(direct->url).resolve_file("");
    }
    const auto& index = std::get<sources::FromIndex>(artifact.origin).index;
    if (index.starts_with(unlisted_index)) {
        return documents_.client().mirrors().apply(address(index) / fetch::percent_encode(artifact.file));
    }
    if (const auto found = find(artifact)) {
        return address_of(*found->first, found->second);
    }
    throw Error(
        Code::not_found,
        fmt::format("{} does not list {}",
                    index.starts_with(flat_index + ".") ? index : address(index).shown(), artifact.file),
        fmt::format("use a mirror that has it, or run `gpuenv lock RECIPE --upgrade {}`", artifact.name));
}

void Indexes::ask_for_files(sources::Artifact& artifact) {
    const auto url = locate(artifact);
    Link link{.file = artifact.file,
              .name = FileName::parse(artifact.file, artifact.name).value(),
              .size = artifact.size};
    if (!path_exists(kept_copy(url))) {
        std::tie(artifact.files, artifact.size) =
            fetch_digest_of_files({documents_.client(), url, link, kept_copy(url)});
    }
}

fs::path Indexes::kept_copy(const fetch::Url& url) const {
    return documents_.folder() / "metadata" / (Sha256::of(url.str()).hex() + ".whl");
}

void Indexes::unpack(const sources::Artifact& artifact, Stream& archive, archive::TreeWriter& tree) const {
    if (artifact.is_source() && !artifact.file.ends_with(".zip")) {
        archive::unpack_tar(archive, tree);
    } else {
        unpack_wheel(archive, tree);
    }
}

sources::Layout Indexes::layout(const sources::Artifact& artifact, const sources::Unpacked& unpacked,
                                const sources::Scheme& scheme) const {
    return wheel_layout(artifact, unpacked, scheme);
}

} // namespace gpuenv::pypi
