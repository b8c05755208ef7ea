#include "image/compress.hpp"

#include "support/bytes.hpp"

#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#include <unistd.h>
#include <zstd.h>

namespace gpuenv::image {
namespace {

using namespace std::string_view_literals;

// A change to any of these changes every digest. ISA-L's level 3 would also depend on the CPU.
constexpr int gzip_level = 2;
constexpr std::size_t gzip_chunk = 1 << 20;
constexpr int zstd_level = 3;
constexpr std::size_t zstd_chunk = 4 << 20;

constexpr auto gzip_header = "\x1f\x8b\x08\0\0\0\0\0\0\xff"sv;
constexpr auto last_deflate_block = "\x03\0"sv;

std::uint8_t* unsigned_bytes(char* bytes) {
    return reinterpret_cast<std::uint8_t*>(bytes);
}

/// A chunk, with the memory that compressing it takes. That is used again, since fresh pages cost as
/// much as hashing them.
class Workbench {
public:
    explicit Workbench(Compression compression)
        : input(compression == Compression::zstd ? zstd_chunk : gzip_chunk, '\0'), compression_(compression) {
    }

    std::size_t room() const { return input.size() - used; }
    std::string_view plain() const { return {input.data(), used}; }

    void compress() {
        result = compression_ == Compression::none   ? plain()
                 : compression_ == Compression::gzip ? deflate()
                                                     : zstd_frame();
    }

    std::string input;
    std::size_t used = 0;
    std::string_view result;

private:
    std::string_view deflate() {
        output_.resize(2 * gzip_chunk);
        level_buffer_.resize(ISAL_DEF_LVL2_LARGE);
        const auto stream = std::make_unique<isal_zstream>();
        isal_deflate_stateless_init(stream.get());
        stream->level = gzip_level;
        stream->level_buf = unsigned_bytes(level_buffer_.data());
        stream->level_buf_size = level_buffer_.size();
        stream->flush = FULL_FLUSH;
        stream->end_of_stream = 0;
        stream->next_in = unsigned_bytes(input.data());
        stream->avail_in = used;
        stream->next_out = unsigned_bytes(output_.data());
        stream->avail_out = output_.size();
        if (isal_deflate_stateless(stream.get()) != COMP_OK) {
            throw Error(Code::internal, "ISA-L could not compress a chunk");
        }
        return {output_.data(), stream->total_out};
    }

    std::string_view zstd_frame() {
        output_.resize(ZSTD_compressBound(zstd_chunk));
        if (!zstd_) {
            zstd_.reset(ZSTD_createCCtx());
            ZSTD_CCtx_setParameter(zstd_.get(), ZSTD_c_compressionLevel, zstd_level);
            ZSTD_CCtx_setParameter(zstd_.get(), ZSTD_c_checksumFlag, 1);
        }
        const auto size = ZSTD_compress2(zstd_.get(), output_.data(), output_.size(), input.data(), used);
        if (ZSTD_isError(size) != 0) {
            throw Error(Code::internal, fmt::format("zstd failed: {}", ZSTD_getErrorName(size)));
        }
        return {output_.data(), size};
    }

    Compression compression_;
    std::string output_;
    std::string level_buffer_;
    std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> zstd_{nullptr, ZSTD_freeCCtx};
};

/// Noise, runs and repeats near and far, so that each of a compressor's choices is made.
void fill_with_sample(Workbench& bench) {
    auto& bytes = bench.input;
    std::uint64_t state = 1;
    const auto next = [&] { return (state = state * 6364136223846793005U + 1442695040888963407U) >> 33U; };
    for (auto& at = bench.used; at < gzip_chunk;) {
        const auto kind = next() % 4;
        const auto distance = 1 + next() % (kind == 0 ? 8 : 100'000);
        for (auto left = 1 + next() % 40; left > 0 && at < gzip_chunk; --left, ++at) {
            bytes[at] = kind < 2 && distance <= at ? bytes[at - distance]
                                                   : static_cast<char>(next() % (kind == 2 ? 16 : 256));
        }
    }
}

} // namespace

std::string sample_digest(Compression compression) {
    Workbench bench(compression);
    fill_with_sample(bench);
    bench.compress();
    return Sha256::of(bench.result).hex();
}

bool gives_known_answer(Compression compression) {
    // The tarball carries libzstd 1.5.7, and Debian 12 has 1.5.4.
    constexpr auto of_zstd = GPUENV_PORTABLE ? "e91aaa3acde374e6" : "849b90b6d70412d3";
    return compression == Compression::none ||
           sample_digest(compression)
               .starts_with(compression == Compression::gzip ? "1e88817eaac4c644" : of_zstd);
}

struct Compressor::Chunk : Workbench {
    using Workbench::Workbench;
};

Compressor::Compressor(Compression compression, File& output, unsigned threads)
    : compression_(compression), output_(output), threads_(threads),
      filling_(std::make_shared<Chunk>(compression)) {
    if (compression == Compression::gzip) {
        emit(gzip_header);
    }
}

void Compressor::write(std::string_view bytes) {
    while (!bytes.empty()) {
        const auto count = bytes.copy(filling_->input.data() + filling_->used, filling_->room());
        bytes.remove_prefix(count);
        filling_->used += count;
        if (filling_->room() == 0) {
            submit();
        }
    }
}

void Compressor::copy(const std::string& file, std::uint64_t offset, std::uint64_t size) {
    const auto input = File::open(file);
    for (const auto end = offset + size; offset < end;) {
        const auto got =
            ::pread(input.descriptor(), filling_->input.data() + filling_->used,
                    std::min<std::uint64_t>(filling_->room(), end - offset), static_cast<off_t>(offset));
        if (got < 0) {
            throw system_error("read", file);
        }
        if (got == 0) {
            throw Error(Code::disk, fmt::format("{} has become shorter", file),
                        "if it is in the cache, run `gpuenv cache verify`; then build again");
        }
        offset += got;
        filling_->used += got;
        if (filling_->room() == 0) {
            submit();
        }
    }
}

void Compressor::submit() {
    const auto plain = filling_->plain();
    plain_.update(plain);
    plain_size_ += plain.size();
    if (compression_ == Compression::gzip) {
        crc_ = crc32_gzip_refl(crc_, unsigned_bytes(filling_->input.data()), plain.size());
    }
    compressing_.push_back(std::async(std::launch::async, [chunk = filling_] {
        chunk->compress();
        return chunk;
    }));
    if (compressing_.size() > threads_) {
        collect();
    }
    if (spare_.empty()) {
        spare_.push_back(std::make_shared<Chunk>(compression_));
    }
    filling_ = std::move(spare_.back());
    spare_.pop_back();
}

void Compressor::collect() {
    auto chunk = compressing_.front().get();
    compressing_.pop_front();
    emit(chunk->result);
    chunk->used = 0;
    spare_.push_back(std::move(chunk));
}

void Compressor::emit(std::string_view bytes) {
    if (compression_ != Compression::none) {
        compressed_.update(bytes);
    }
    size_ += bytes.size();
    output_.write(bytes);
}

Compressor::Result Compressor::finish() {
    if (filling_->used != 0) {
        submit();
    }
    while (!compressing_.empty()) {
        collect();
    }
    if (compression_ == Compression::gzip) {
        emit(std::string(last_deflate_block) + bytes_of(crc_) +
             bytes_of(static_cast<std::uint32_t>(plain_size_)));
    }
    const auto plain = plain_.finish();
    return {plain, compression_ == Compression::none ? plain : compressed_.finish(), size_};
}

} // namespace gpuenv::image
