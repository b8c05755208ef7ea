#include "store/neighbours.hpp"

#include "sources/pypi/file_digest.hpp"
#include "sources/pypi/metadata.hpp"
#include "sources/pypi/name.hpp"
#include "sources/pypi/version.hpp"

#include <fmt/format.h>
#include <unistd.h>

namespace gpuenv::store {
namespace {

class Hashed final : public Stream {
public:
    explicit Hashed(const fs::path& file) : input_(file) {}

    std::string_view next() override {
        const auto chunk = input_.next();
        hasher.update(chunk);
        size += chunk.size();
        return chunk;
    }

    Hasher hasher;
    std::uint64_t size = 0;

private:
    FileStream input_;
};

/// Without a label, since makers put one into a wheel's name and not into the wheel.
std::string release_key(std::string_view name, std::string_view version) {
    const auto parsed = pypi::Version::try_parse(version);
    return pypi::normal_name(name) + " " + (parsed ? parsed->without_local().str() : "");
}

/// A field of CSV, as RECORD has a path.
std::string csv_field(const std::string& text) {
    return text.find_first_of(",\"") == std::string::npos ? text
                                                          : '"' + replace_all(text, "\"", "\"\"") + '"';
}

template <class Map, class Key>
std::vector<fs::path> values_at(const Map& map, const Key& key) {
    const auto [first, end] = map.equal_range(key);
    std::vector<fs::path> values;
    std::transform(first, end, std::back_inserter(values), [](const auto& entry) { return entry.second; });
    return values;
}

} // namespace

void Neighbours::look_in(const fs::path& folder) {
    if (!seen_.insert(folder).second) {
        return;
    }
    for (const auto& name : names_in(folder, {"*.dist-info", "*.whl", "*.conda", "*.tar.*"})) {
        const auto [project, version] = cut(cut(name, ".dist-info").first, "-");
        by_name_.emplace(name.ends_with(".dist-info") ? release_key(project, version) : name, folder / name);
    }
}

void Neighbours::look_in_prefix(const fs::path& prefix) {
    for (const auto* lib : {"lib", "local/lib"}) {
        for (const auto& python : children_of(prefix / lib, {"python3*"})) {
            for (const auto& site : children_of(python, {"site-packages", "dist-packages"})) {
                look_in(site);
            }
        }
    }
}

void Neighbours::look_in_uvs_cache(const fs::path& cache) {
    for (const auto& part : children_of(cache, {"archive-v*"})) {
        for (const auto& wheel : children_of(part)) {
            look_in(wheel);
        }
    }
}

/// pip names each file by a digest of its address, which another mirror changes.
void Neighbours::look_in_pips_cache(const fs::path& cache) {
    std::error_code failed;
    for (fs::recursive_directory_iterator at(cache / "http-v2", fs::directory_options::skip_permission_denied,
                                             failed);
         !failed && at != fs::recursive_directory_iterator(); at.increment(failed)) {
        if (std::error_code gone; at->path().extension() == ".body") {
            by_size_.emplace(at->file_size(gone), at->path());
        }
    }
}

void Neighbours::look_in_condas_cache(const fs::path& packages) {
    look_in(packages);
    // mamba keeps them by SCHEME/HOST/CHANNEL/SUBDIR.
    std::vector folders = children_of(packages, {"http", "https"});
    for (int depth = 0; depth < 3; ++depth) {
        for (const auto& folder : std::exchange(folders, {})) {
            append(folders, children_of(folder));
        }
    }
    for (const auto& folder : folders) {
        look_in(folder);
    }
}

void Neighbours::look_around() {
    const auto variable = [&](const char* name, const fs::path& otherwise = {}) {
        return value_of(variables_, name).empty() ? otherwise : fs::path(value_of(variables_, name));
    };
    const auto home = variable("HOME");
    if (home.empty() && variable("GPUENV_REUSE").empty()) {
        return;
    }
    for (const auto& folder : words(value_of(variables_, "GPUENV_REUSE"), ":")) {
        look_in(folder);
        look_in_prefix(folder);
        look_in_uvs_cache(folder);
        look_in_pips_cache(folder);
        look_in_condas_cache(folder);
    }
    const auto caches = variable("XDG_CACHE_HOME", home / ".cache");
    look_in_uvs_cache(variable("UV_CACHE_DIR", caches / "uv"));
    look_in_pips_cache(variable("PIP_CACHE_DIR", caches / "pip"));

    std::vector prefixes{variable("VIRTUAL_ENV"), variable("CONDA_PREFIX"), home / ".local"};
    for (const auto* name : {"python3", "python"}) {
        prefixes.push_back(
            find_program(name, value_of(variables_, "PATH")).value_or("").parent_path().parent_path());
    }
    std::erase(prefixes, "");
    for (const auto& prefix : prefixes) {
        look_in_prefix(prefix);
    }

    auto packages = mapped<fs::path>(words(value_of(variables_, "CONDA_PKGS_DIRS"), ","), std::identity());
    for (const auto& root : {variable("CONDA_EXE").parent_path().parent_path(), variable("CONDA_PREFIX"),
                             variable("MAMBA_ROOT_PREFIX", home / "micromamba"), home / ".conda",
                             home / ".mamba", home / "miniconda3", home / "miniforge3", home / "anaconda3"}) {
        packages.push_back(root.empty() ? root : root / "pkgs");
    }
    std::erase(packages, "");
    for (const auto& folder : packages) {
        look_in_condas_cache(folder);
    }
}

std::vector<fs::path> Neighbours::archives_like(const sources::Artifact& artifact) {
    std::call_once(has_looked_, [&] { look_around(); });
    auto files = values_at(by_name_, artifact.file);
    append(files, artifact.size == 0 ? std::vector<fs::path>() : values_at(by_size_, artifact.size));
    std::erase_if(files, [](const fs::path& file) {
        std::error_code gone;
        return !fs::is_regular_file(file, gone) || ::access(file.c_str(), R_OK) != 0;
    });
    return files;
}

std::vector<fs::path> Neighbours::trees_like(const sources::Artifact& wheel) {
    std::call_once(has_looked_, [&] { look_around(); });
    return values_at(by_name_, release_key(wheel.name, wheel.version));
}

std::optional<Sha256> copy_installed(const fs::path& dist_info, archive::TreeWriter& tree) {
    const auto record = try_read_file(dist_info / "RECORD").value_or("");
    auto rows = pypi::parse_record(record);
    // Scripts lie outside, and bytecode that an installer has compiled has no hash.
    std::erase_if(rows, [](const auto& row) {
        return row.first.starts_with("../") || pypi::is_installers_file(row.first) ||
               (row.first.ends_with(".pyc") && !row.second.starts_with("sha256="));
    });
    const auto site = dist_info.parent_path();
    if (std::ranges::any_of(rows, [&](const auto& row) {
            std::error_code gone;
            const auto file = site / row.first;
            return !RelativePath::try_parse(row.first) || ::access(file.c_str(), R_OK) != 0 ||
                   fs::file_size(file, gone) != parse_number(trim(cut(row.second, ",").second));
        })) {
        return std::nullopt;
    }
    std::string own;
    for (const auto& [path, stated] : rows) {
        Hashed bytes(site / path);
        const bool is_executable =
            (fs::status(site / path).permissions() & fs::perms::owner_exec) != fs::perms::none;
        tree.add_file(RelativePath::parse(path), bytes, is_executable);
        const auto hash = "sha256=" + bytes.hasher.finish().base64url();
        if (hash != cut(stated, ",").first) {
            return std::nullopt;
        }
        own += fmt::format("{},{},{}\n", csv_field(path), hash, bytes.size);
    }
    MemoryStream written(own);
    tree.add_file(RelativePath::parse(dist_info.filename().string() + "/RECORD"), written, false);
    return pypi::digest_of_files(tree.members(), own);
}

} // namespace gpuenv::store
