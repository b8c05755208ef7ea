#include "archive/zip.hpp"
#include "oracle/commands.hpp"
#include "sources/conda/channel.hpp"
#include "sources/pypi/indexes.hpp"
#include "sources/redist/mirror.hpp"
#include "store/store.hpp"
#include "support/chunked_stream.hpp"

namespace gpuenv::oracle {
namespace {

/// What one run of gpuenv would hold. Every source is at the request's `url`.
struct Run {
    explicit Run(const Json& request)
        : url(fetch::Url::parse(string_at(request, "url"))), client(settings(request), progress),
          documents(client, string_at(request, "cache"), request.value("revalidate", false)),
          indexes(documents, url), channel(documents, url), mirror(documents, url) {}

    static fetch::Settings settings(const Json& request) {
        fetch::Settings result;
        result.offline = request.value("offline", false);
        result.first_backoff = std::chrono::milliseconds(1);
        result.stall_limit = std::chrono::seconds(request.value("stall_limit", result.stall_limit.count()));
        return result;
    }

    Progress progress;
    fetch::Url url;
    fetch::Client client;
    fetch::Documents documents;
    pypi::Indexes indexes;
    conda::Channel channel;
    redist::Mirror mirror;
};

std::string digest_of(Stream& stream) {
    Hasher hasher;
    for (auto chunk = stream.next(); !chunk.empty(); chunk = stream.next()) {
        hasher.update(chunk);
    }
    return hasher.finish().hex();
}

std::string hex_of(const std::optional<Sha256>& digest) {
    return digest ? digest->hex() : "";
}

Json get(const Json& request) {
    Run run(request);
    const auto response = run.client.open({.url = run.url, .range = string_at(request, "range")});
    response->require_success();
    return digest_of(*response);
}

Json document(const Json& request) {
    Run run(request);
    const auto found = run.documents.get(run.url, "*/*", request.value("forbidden_is_absent", false));
    return found ? Json(read_file(found->file)) : Json();
}

Json project(const Json& request) {
    Run run(request);
    const auto* found = run.indexes.project("", string_at(request, "name"));
    if (found == nullptr) {
        return nullptr;
    }
    auto links = Json::array();
    for (const auto& link : found->links()) {
        links.push_back({{"file", link.file},
                         {"url", found->base.resolve(link.href).str()},
                         {"sha256", hex_of(link.sha256)},
                         {"size", link.size},
                         {"uploaded", link.uploaded.value_or(0)},
                         {"requires_python", link.requires_python},
                         {"yanked", link.yanked ? Json(*link.yanked) : Json()},
                         {"has_metadata", link.has_metadata}});
    }
    return links;
}

/// Of the project's first file.
Json metadata(const Json& request) {
    Run run(request);
    const auto* found = run.indexes.project("", string_at(request, "name"));
    Strings requirements;
    for (const auto& each : run.indexes.metadata(*found, found->links().at(0)).requirements) {
        requirements.push_back(each.str());
    }
    return requirements;
}

Json records(const Json& request) {
    Run run(request);
    auto list = Json::array();
    for (const auto& name : request.at("names").get<Strings>()) {
        for (const auto& record : run.channel.records(name)) {
            list.push_back({{"file", record.file},
                            {"subdir", record.subdir},
                            {"sha256", hex_of(record.sha256)},
                            {"size", record.size},
                            {"depends", record.depends},
                            {"constrains", record.constrains}});
        }
    }
    return list;
}

Json manifest(const Json& request) {
    const auto parsed = redist::Manifest::parse(read_file(string_at(request, "file")),
                                                string_at(request, "product"), string_at(request, "label"));
    auto archives = Json::object();
    for (const auto& name : parsed.components()) {
        if (const auto* found = parsed.find(name, request.at("cuda").get<unsigned>())) {
            archives[name] = {join_path(std::get<sources::FromNvidia>(found->origin).folder, found->file),
                              found->size, hex_of(found->sha256)};
        }
    }
    return archives;
}

/// The digest of each file in the first `length` bytes of a zip, which arrive `chunk` at a time.
Json zip(const Json& request) {
    const MappedFile file(string_at(request, "file"));
    ChunkedStream stream(file.bytes().substr(0, request.value("length", SIZE_MAX)),
                         request.value("chunk", 1 << 16));
    std::map<std::string, std::string> digests;
    archive::stream_zip(
        stream, [&](const std::string& name, Stream& contents) { digests[name] = digest_of(contents); });
    return digests;
}

Json zip_member(const Json& request) {
    const auto file = File::open(string_at(request, "file"));
    const auto name = string_at(request, "name");
    const auto text = archive::read_zip_member(
        file.size(), [&](auto offset, auto count) { return file.read_at(offset, count); },
        [&](std::string_view each) { return each == name; }, UINT32_MAX);
    return text ? Json(Sha256::of(*text).hex()) : Json();
}

store::Wanted wanted_from(const Json& item, Run& run) {
    const auto file = string_at(item, "file");
    const auto index = string_at(item, "index");
    store::Wanted wanted{{sources::FromChannel{index}, string_at(item, "name"), "", file,
                          item.value("size", 0U), Sha256::try_parse(string_at(item, "sha256"))},
                         &run.channel};
    if (file.ends_with(".whl")) {
        wanted.artifact.origin = sources::FromIndex{index};
        wanted.source = &run.indexes;
    } else if (file.ends_with(".tar.xz")) {
        wanted.artifact.origin =
            sources::FromNvidia{index, item.value("keep_static", false), item.value("cuda_major", 0U)};
        wanted.source = &run.mirror;
    }
    return wanted;
}

Json describe(const store::Wanted& wanted, const store::Contents& contents) {
    const auto layout = wanted.source->layout(wanted.artifact, contents, {"3.11"});
    auto files = Json::object();
    for (const auto& file : layout.files) {
        files[file.path] = {
            {"member", file.member->path},
            {"size", file.member->size},
            {"link", file.member->link},
            {"rewrite", split("none shebang text binary", ' ').at(static_cast<int>(file.rewrite))}};
    }
    Strings entry_points;
    for (const auto& point : layout.entry_points) {
        entry_points.push_back(fmt::format("{}={}:{}", point.name, point.module, point.attribute));
    }
    auto binaries = Json::object();
    for (const auto& [path, binary] : contents.binaries) {
        binaries[path] = {binary.original_run_path.str(), binary.facts.run_path.str(), binary.stack_cleared};
    }
    return {{"root", contents.root.string()},
            {"sha256", contents.sha256.hex()},
            {"files", files},
            {"entry_points", entry_points},
            {"binaries", binaries},
            {"manifest", to_manifest(contents)}};
}

Json fetch_into_store(const Json& request) {
    Run run(request);
    std::vector<store::Wanted> wanted;
    for (const auto& item : request.at("artifacts")) {
        wanted.push_back(wanted_from(item, run));
    }
    auto entries = Json::array();
    for (const auto& contents :
         store::Store(string_at(request, "cache"), run.client, run.progress).fetch(wanted)) {
        entries.push_back(describe(wanted[entries.size()], *contents));
    }
    return entries;
}

} // namespace

Commands transfer_commands() {
    return {{"document", document},      {"get", get},         {"manifest", manifest},
            {"metadata", metadata},      {"project", project}, {"records", records},
            {"store", fetch_into_store}, {"zip", zip},         {"zip-member", zip_member}};
}

} // namespace gpuenv::oracle
