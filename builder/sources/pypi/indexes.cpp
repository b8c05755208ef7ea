#include "sources/pypi/indexes.hpp"

#include "sources/pypi/remote_metadata.hpp"
#include "sources/pypi/wheel.hpp"
#include "support/error.hpp"

namespace gpuenv::pypi {
namespace {

constexpr std::uint64_t max_page_bytes = 200'000'000;
constexpr const char* page_types =
    "application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html;q=0.2, text/html;q=0.1";

} // namespace

Indexes::Indexes(fetch::Documents& documents, fetch::Url default_index) : documents_(documents) {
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

const Project* Indexes::project(const std::string& index, const std::string& name) {
    const auto& project = projects_.get(index + " " + name, [&]() -> std::optional<Project> {
        const auto document = documents_.get(address(index) / (name + "/"), page_types, !index.empty());
        if (!document) {
            return std::nullopt;
        }
        auto page = parse_page(FileStream(document->file).read_all(max_page_bytes), name);
        return Project{name, index, page.base.empty() ? document->url : document->url.resolve(page.base),
                       std::move(page.links)};
    });
    return project ? &*project : nullptr;
}

const Metadata& Indexes::metadata(const Project& project, const Link& wheel) {
    return metadata_.get(project.index + " " + wheel.file, [&] {
        const auto url = project.base.resolve(wheel.href);
        // An index never replaces a file, so its address identifies one that has no digest.
        const auto key = wheel.sha256.value_or(Sha256::of(url.str())).hex();
        return Metadata::parse(documents_.remember(key, [&] {
            return with_context("while reading the metadata of " + wheel.file,
                                [&] { return fetch_metadata(documents_.client(), url, wheel); });
        }));
    });
}

fetch::Url Indexes::locate(const sources::Artifact& artifact) {
    if (const auto* found = project(artifact.index, artifact.name)) {
        if (const auto link = std::ranges::find(found->links, artifact.file, &Link::file);
            link != found->links.end()) {
            return found->base.resolve(link->href);
        }
    }
    throw Error(Fault::transfer, "not-found",
                fmt::format("{} does not list {}", address(artifact.index).str(), artifact.file),
                fmt::format("use a mirror that has it, or run `gpuenv lock --upgrade {}`", artifact.name));
}

void Indexes::unpack(const sources::Artifact& /*artifact*/, Stream& archive,
                     sources::TreeWriter& tree) const {
    unpack_wheel(archive, tree);
}

sources::Layout Indexes::layout(const sources::Artifact& artifact, const sources::Unpacked& unpacked,
                                const std::string& python) const {
    return wheel_layout(artifact, unpacked, python);
}

} // namespace gpuenv::pypi
