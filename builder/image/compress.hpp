// Data is cut into chunks of a fixed size that are compressed apart, so the result depends neither on
// the number of threads nor on how the data arrived. gzip's chunks join into one member, as pigz's do;
// zstd's are frames, each with a checksum.
#pragma once

#include "support/files.hpp"
#include "support/sha256.hpp"

#include <deque>
#include <future>
#include <vector>

namespace gpuenv::image {

enum class Compression { none, gzip, zstd };

/// The digest of a fixed sample, compressed. It tells apart libraries and CPUs that give other bytes.
std::string sample_digest(Compression compression);
/// Whether this machine's library and CPU give the bytes that this release of gpuenv expects.
bool gives_known_answer(Compression compression);

class Compressor {
public:
    struct Result {
        Sha256 plain;
        Sha256 compressed;
        std::uint64_t size;
    };

    Compressor(Compression compression, File& output, unsigned threads);

    void write(std::string_view bytes);
    /// Throws when the file has fewer bytes.
    void copy(const std::string& file, std::uint64_t offset, std::uint64_t size);
    Result finish();

private:
    struct Chunk;
    void submit();
    void collect();
    void emit(std::string_view bytes);

    Compression compression_;
    File& output_;
    unsigned threads_;
    std::shared_ptr<Chunk> filling_;
    std::vector<std::shared_ptr<Chunk>> spare_;
    std::deque<std::future<std::shared_ptr<Chunk>>> compressing_;
    Hasher plain_;
    Hasher compressed_;
    std::uint32_t crc_ = 0;
    std::uint64_t plain_size_ = 0;
    std::uint64_t size_ = 0;
};

} // namespace gpuenv::image
