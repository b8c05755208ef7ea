#include "sources/conda/channel.hpp"

#include "sources/conda/package.hpp"

#include <array>
#include <set>

namespace gpuenv::conda {
namespace {

/// conda's order: no tracked features, then the newest version, build number and upload.
bool more_wanted(const Record& a, const Record& b) {
    if (a.track_features != b.track_features) {
        return a.track_features < b.track_features;
    }
    if (const auto order = a.version <=> b.version; std::is_neq(order)) {
        return std::is_gt(order);
    }
    return std::tie(a.build_number, a.timestamp, b.file) > std::tie(b.build_number, b.timestamp, a.file);
}

} // namespace

std::vector<const Repodata*> Channel::subdirs() {
    const std::array<std::string, 2> names{about(platform_).conda, "noarch"};
    const auto load = [&](const std::string& subdir) -> const std::optional<Repodata>& {
        return repodata_.get(subdir, [&]() -> std::optional<Repodata> {
            auto document =
                documents_.get(url_ / subdir / "repodata.json.zst", "*/*", true, max_repodata_bytes);
            if (!document) {
                document = documents_.get(url_ / subdir / "repodata.json", "*/*", false, max_repodata_bytes);
            }
            return document ? std::optional(Repodata(document->file, subdir)) : std::nullopt;
        });
    };
    std::vector<const Repodata*> found(names.size());
    parallel_for(names.size(), names.size(), [&](std::size_t i) {
        const auto& repodata = load(names.at(i));
        found[i] = repodata ? &*repodata : nullptr;
    });
    std::erase(found, nullptr);
    if (found.empty()) {
        throw Error(Code::not_found, fmt::format("{} has no repodata.json", url_.str()),
                    "GPUENV_CONDA_URL names the channel: the folder above noarch/");
    }
    return found;
}

const std::vector<Record>& Channel::records(const std::string& name) {
    return records_.get(name, [&] {
        std::vector<Record> all;
        for (const auto* subdir : subdirs()) {
            append(all, subdir->records(name));
        }
        std::set<std::string> files;
        for (const auto& record : all) {
            files.insert(record.file);
        }
        std::erase_if(all, [&](const Record& record) {
            return files.contains(replace_all(record.file, ".tar.bz2", ".conda")) &&
                   record.file.ends_with(".tar.bz2");
        });
        std::ranges::sort(all, more_wanted);
        return all;
    });
}

Strings Channel::names() {
    Strings all;
    for (const auto* subdir : subdirs()) {
        append(all, subdir->names());
    }
    return all;
}

fetch::Url Channel::locate(const sources::Artifact& artifact) {
    return url_ / std::get<sources::FromChannel>(artifact.origin).subdir / artifact.file;
}

void Channel::unpack(const sources::Artifact& artifact, Stream& archive, archive::TreeWriter& tree) const {
    unpack_package(artifact.file, archive, tree);
}

sources::Layout Channel::layout(const sources::Artifact& /*artifact*/, const sources::Unpacked& unpacked,
                                const sources::Scheme& scheme) const {
    return package_layout(unpacked, scheme);
}

} // namespace gpuenv::conda
