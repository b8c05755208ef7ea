#include "doctor/records.hpp"

#include "sources/pypi/name.hpp"
#include "support/crc.hpp"
#include "support/json.hpp"

namespace gpuenv::doctor {
namespace {

std::vector<archive::Member> read_record_file(const fs::path& file) {
    std::vector<archive::Member> members;
    const auto text = try_read_file(file).value_or("");
    for (const auto& [path, hash_and_size] : pypi::parse_record(text)) {
        if (!path.ends_with(".pyc")) {
            members.push_back({.path = replace_all(path, "\\", "/"), // as some installers on Windows write it
                               .size = parse_number(cut(hash_and_size, ",").second).value_or(0),
                               .crc = crc_of(0, hash_and_size)});
        }
    }
    return members;
}

std::optional<Record> read_python_package(const fs::path& info) {
    const bool is_egg = info.extension() == ".egg-info";
    const auto text = is_egg || info.extension() == ".dist-info"
                          ? try_read_file(!is_egg                  ? info / "METADATA"
                                          : fs::is_directory(info) ? info / "PKG-INFO"
                                                                   : info)
                          : std::nullopt;
    const auto metadata = pypi::Metadata::parse(text.value_or(""));
    const auto version = pypi::Version::try_parse(metadata.version);
    if (metadata.name.empty() || !version) {
        return std::nullopt;
    }
    const std::string installer(trim(try_read_file(info / "INSTALLER").value_or("")));
    // uv marks every package as requested.
    const sources::Artifact artifact{sources::OnDisk{Ecosystem::pypi}, metadata.name, version->str()};
    return Record{artifact,
                  info.parent_path(),
                  info.parent_path(),
                  read_record_file(info / "RECORD"),
                  {metadata.requirements, installer},
                  {},
                  installer == "pip" && path_exists(info / "REQUESTED")};
}

/// conda's Python packages are judged as Python's, with conda's list of their files.
void add_conda_package(const Place& place, const fs::path& file, std::map<fs::path, Record>& by_info,
                       std::vector<Record>& others) {
    const auto json = Json::parse(try_read_file(file).value_or(""), nullptr, false);
    if (!json.is_object() || !json.value("files", Json()).is_array()) {
        return;
    }
    Record record{{sources::OnDisk{Ecosystem::conda}, string_at(json, "name"), string_at(json, "version")},
                  place.sites.empty() ? place.root : place.sites.back(),
                  place.root};
    auto* owner = &record;
    bool replaced = false;
    for (const auto& entry : json["files"]) {
        const auto path = entry.is_string() ? entry.get<std::string>() : "";
        const auto inside = cut(path, "/site-packages/").second;
        if (const auto top = cut(inside, "/").first; top.ends_with("-info") && owner == &record) {
            const auto found =
                by_info.find(place.root / path.substr(0, path.size() - inside.size() + top.size()));
            replaced = found == by_info.end() || has(Strings{"pip", "uv"}, found->second.declared.installer);
            owner = replaced ? owner : &found->second;
        }
        if (!path.empty() && !path.ends_with(".pyc")) {
            record.members.push_back({path});
        }
    }
    for (const auto& line : json.value("depends", Json::array())) {
        owner->conda_depends.emplace_back(cut(line.is_string() ? line.get<std::string>() : "", " ").first);
    }
    if (owner == &record && (!replaced || record.artifact.name == "python")) {
        others.push_back(std::move(record));
    } else if (owner != &record) {
        owner->declared.installer = "conda";
        owner->members = std::move(record.members);
        for (auto& member : owner->members) {
            member.path = path_from(owner->site.string(), (place.root / member.path).string());
        }
    }
}

} // namespace

std::vector<Record> read_records(const Place& place) {
    std::map<fs::path, Record> by_info;
    std::set<std::string> seen;
    for (const auto& site : place.sites) {
        for (const auto& info : children_of(site)) {
            if (auto record = read_python_package(info);
                record && seen.insert(record->artifact.name).second) {
                by_info.emplace(info, std::move(*record));
            }
        }
    }
    std::vector<Record> records;
    for (const auto& file : children_of(place.root / "conda-meta")) {
        add_conda_package(place, file, by_info, records);
    }
    for (auto& entry : by_info) {
        records.push_back(std::move(entry.second));
    }
    return records;
}

} // namespace gpuenv::doctor
