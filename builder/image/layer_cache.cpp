#include "image/layer_cache.hpp"

#include "store/cache.hpp"
#include "support/workers.hpp"

namespace gpuenv::image {
namespace {

/// These bound the memory: a chunk in flight takes up to 12 MB.
constexpr unsigned most_layers_at_once = 3;
constexpr unsigned most_threads_a_layer = 4;

std::string key_of(const Layer& layer, Packing packing, const std::string& compressor) {
    Hasher hasher;
    hasher.update(fmt::format("{} {} {} {}\n", GPUENV_VERSION, static_cast<int>(packing.compression),
                              packing.time, compressor));
    for (const auto& entry : layer.entries) {
        hasher.update(entry.fingerprint());
    }
    return hasher.finish().hex();
}

std::optional<Packed> find(const Layer& layer, Compression compression, const fs::path& folder) {
    const auto digests = words(try_read_file(folder / "digests").value_or(""));
    if (digests.size() != 2 || !Sha256::try_parse(digests[0]) || !Sha256::try_parse(digests[1]) ||
        !is_sealed(folder / "blob")) {
        return std::nullopt;
    }
    store::mark_used(folder);
    const Blob blob{media::layer + (compression == Compression::zstd ? "+zstd" : "+gzip"),
                    Sha256::parse(digests[0]), fs::file_size(folder / "blob"), folder / "blob"};
    return Packed{layer.name, blob, Sha256::parse(digests[1])};
}

Compressor::Result write_to(const fs::path& file, const std::vector<Entry>& entries, Packing packing) {
    auto output = File::create(file, 0644);
    Compressor compressor(packing.compression, output, std::min(core_count(), most_threads_a_layer));
    write_tar(entries, packing.time, compressor);
    return compressor.finish();
}

void compress_into(const fs::path& folder, const Layer& layer, Packing packing) {
    const auto root = folder.parent_path();
    make_folders(root / "locks");
    const auto turn = File::lock(root / "locks" / folder.filename());
    if (find(layer, packing.compression, folder)) {
        return;
    }
    const TempFolder staging(root / "partial", "");
    const auto entry = staging.path() / "entry";
    make_folders(entry);
    const auto result = write_to(entry / "blob", layer.entries, packing);
    write_new_file(entry / "digests", fmt::format("{} {}\n", result.compressed.hex(), result.plain.hex()));
    seal(entry / "blob");
    swap_into_place(entry, folder);
}

} // namespace

std::vector<Packed> pack_layers(const std::vector<Layer>& layers, Packing packing, const fs::path& cache,
                                Progress& progress) {
    const auto compressor = sample_digest(packing.compression);
    std::vector<fs::path> folders;
    std::vector<std::size_t> missing;
    std::uint64_t bytes = 0;
    for (const auto& layer : layers) {
        folders.push_back(cache / "layers" / "v1" / key_of(layer, packing, compressor));
        if (!find(layer, packing.compression, folders.back())) {
            missing.push_back(folders.size() - 1);
            bytes += layer.size();
        }
    }
    if (!missing.empty()) {
        progress.step(fmt::format("Compressing {} of {} layers ({})", missing.size(), layers.size(),
                                  format_bytes(bytes)));
    }
    std::ranges::stable_sort(missing, std::greater(), [&](std::size_t i) { return layers[i].size(); });
    parallel_for(missing.size(), std::min(core_count(), most_layers_at_once), [&](std::size_t turn) {
        compress_into(folders[missing[turn]], layers[missing[turn]], packing);
    });

    std::vector<Packed> packed;
    packed.reserve(layers.size());
    for (std::size_t i = 0; i < layers.size(); ++i) {
        packed.push_back(find(layers[i], packing.compression, folders[i]).value());
    }
    return packed;
}

Written write_archive(const std::vector<Entry>& entries, Packing packing, const fs::path& file) {
    const TempFolder staging(file.parent_path(), ".gpuenv-staging-");
    const auto result = write_to(staging.path() / "archive", entries, packing);
    rename_path(staging.path() / "archive", file);
    return {file, result.compressed, result.size};
}

} // namespace gpuenv::image
