#include "image/thin_pack.hpp"

#include "image/pack.hpp"
#include "image/tar.hpp"
#include "support/json.hpp"

namespace gpuenv::image {
namespace {

constexpr std::string_view thin_template =
#include "embedded/thin.sh.inc"
    ;

/// Makes the lock name each wheel in the pack, in place of its source.
void carry_wheels(ThinPack& pack, std::vector<Entry>& entries) {
    for (auto& pin : pack.lock.pins) {
        const auto wheel = pack.wheels.find(pin.artifact.name);
        if (wheel == pack.wheels.end() || pin.artifact.ecosystem() != Ecosystem::pypi) {
            continue;
        }
        const auto file = wheel->second.filename().string();
        entries.push_back(Entry::hashed("wheels/" + file, wheel->second, false));
        pin.artifact = {sources::FromAddress{"./wheels/" + file},
                        pin.artifact.name,
                        pin.artifact.version,
                        file,
                        entries.back().size,
                        Sha256::parse(entries.back().identity)};
        pin.built_with = pin.compiled_with = {};
        pin.builds_online = false;
    }
}

/// gpuenv's own libraries and their licences, where it has them beside it.
void carry_programs(const fs::path& programs, std::vector<Entry>& entries) {
    for (const std::string name : {"gpuenv", "gpuenv-probe"}) {
        entries.push_back(Entry::hashed("bin/" + name, programs / name, true));
    }
    const auto root = programs.parent_path();
    for (const auto* folder : {"lib/gpuenv", "share/doc/gpuenv/licenses"}) {
        std::error_code absent;
        for (const auto& each : fs::recursive_directory_iterator(root / folder, absent)) {
            if (each.is_regular_file() &&
                !has(platform::names(), each.path().parent_path().filename().string())) {
                entries.push_back(
                    Entry::hashed(each.path().lexically_relative(root).string(), each.path(), false));
            }
        }
    }
}

std::string recipe_text(const recipe::Setup& setup) {
    Json recipe{{"name", setup.name}, {"pins", "pins.lock"}, {"env", setup.env}};
    recipe["check"]["imports"] = setup.check_imports;
    if (setup.run_path == recipe::RunPathMode::overridable) {
        recipe["runpath"] = "overridable";
    }
    return to_text(recipe);
}

} // namespace

bool is_portable(const fs::path& programs) {
    return path_exists(programs.parent_path() / "share/doc/gpuenv/licenses");
}

Written write_thin_pack(ThinPack pack, Timestamp time, const fs::path& file) {
    std::vector<Entry> entries;
    carry_programs(pack.programs, entries);
    carry_wheels(pack, entries);
    entries.push_back(Entry::text("recipe.yaml", recipe_text(pack.setup)));
    entries.push_back(Entry::text("pins.lock", to_text(pack.lock)));

    const TempFolder staging(file.parent_path(), ".gpuenv-staging-");
    const auto archive = write_archive(entries, {Compression::gzip, time}, staging.path() / "archive");
    auto bytes = read_file(archive.file);
    bytes.insert(0, pack_header(thin_template, platform::native,
                                {{"@id@", archive.sha256.hex()}, {"@cksum@", cksum(bytes)}}));
    write_new_file(staging.path() / "pack", bytes, 0755);
    rename_path(staging.path() / "pack", file);
    return {file, Sha256::of(bytes), bytes.size()};
}

} // namespace gpuenv::image
