// Old CUDA comes as bzip2, which one thread decodes at some 30 MB/s. But its blocks are independent, and
// each opens with a 48-bit marker, at any bit. So the input is cut at the markers, and each block is given
// to libbz2 on a thread of its own, as a whole file of one block. A marker can also occur by chance inside
// a block; that block then fails, and is joined with the piece that follows.
#include "archive/decoders.hpp"
#include "common/error.hpp"
#include "support/workers.hpp"

#include <bzlib.h>

#include <algorithm>
#include <future>
#include <optional>

namespace gpuenv::archive {
namespace {

constexpr unsigned marker_bits = 48;
constexpr unsigned crc_bits = 32;
constexpr std::uint64_t block_marker = 0x314159265359;
constexpr std::uint64_t end_marker = 0x177245385090;
/// A block has at most 900,000 symbols, of at most 20 bits.
constexpr std::size_t max_piece_bytes = 3'000'000;
/// A block of zeros decodes to 45 MB, which waits for the reader instead of filling the memory.
constexpr std::size_t decoded_at_once = 2'000'000;
constexpr unsigned most_threads = 8;

Error damaged() {
    return archive_error("the bzip2 data is damaged or cut short");
}

/// The bits from one marker to the next.
struct Piece {
    std::string bytes;
    std::uint64_t first = 0; ///< counted from the highest bit of `bytes`
    std::uint64_t end = 0;

    /// Up to 56 bits, from `offset` bits after the marker's start.
    std::uint64_t bits(std::uint64_t offset, unsigned count) const {
        const auto at = first + offset;
        std::uint64_t word = 0;
        for (auto i = at / 8; i < at / 8 + 8; ++i) {
            word = word << 8U | (i < bytes.size() ? static_cast<unsigned char>(bytes[i]) : 0U);
        }
        return word << (at % 8) >> (64 - count);
    }

    std::uint64_t length() const { return end - first; }
    bool is_block() const { return bits(0, marker_bits) == block_marker; }

    void join(const Piece& next) {
        bytes.replace(end / 8, std::string::npos, next.bytes);
        end += next.length();
    }

    /// With one block, the file's CRC is the block's.
    std::string as_file() const {
        std::string file = "BZh9";
        std::uint64_t waiting = 0;
        unsigned held = 0;
        const auto put = [&](std::uint64_t value, unsigned count) {
            waiting = waiting << count | value;
            for (held += count; held >= 8; held -= 8) {
                file += static_cast<char>(waiting >> (held - 8));
            }
        };
        for (std::uint64_t at = 0; at < length(); at += marker_bits) {
            const auto count = static_cast<unsigned>(std::min<std::uint64_t>(marker_bits, length() - at));
            put(bits(at, count), count);
        }
        put(end_marker, marker_bits);
        put(bits(marker_bits, crc_bits), crc_bits);
        put(0, 7);
        return file;
    }
};

class Cutter {
public:
    explicit Cutter(StreamReader& input) : input_(input) { cut(); } // the file's header

    std::optional<Piece> cut() {
        for (; scanned_ < rest_.bytes.size() || refill(); ++scanned_) {
            window_ = window_ << 8U | static_cast<unsigned char>(rest_.bytes[scanned_]);
            for (unsigned after = 0; after < 8; ++after) {
                if (const auto bits = window_ >> after & ((1ULL << marker_bits) - 1);
                    bits == block_marker || bits == end_marker) {
                    return split_at(++scanned_ * 8 - after - marker_bits);
                }
            }
        }
        rest_.end = rest_.bytes.size() * 8;
        scanned_ = 0;
        return rest_.bytes.empty() ? std::nullopt : std::optional(std::exchange(rest_, {}));
    }

private:
    bool refill() {
        if (rest_.bytes.size() > max_piece_bytes) {
            throw damaged();
        }
        const auto more = input_.peek().substr(0, 1 << 16);
        rest_.bytes += more;
        input_.consume(more.size());
        return !more.empty();
    }

    Piece split_at(std::uint64_t bit) {
        Piece piece{rest_.bytes.substr(0, bit / 8 + 1), rest_.first, bit};
        rest_.bytes.erase(0, bit / 8);
        rest_.first = bit % 8;
        scanned_ -= bit / 8;
        return piece;
    }

    StreamReader& input_;
    Piece rest_;
    std::size_t scanned_ = 0;
    std::uint64_t window_ = 0;
};

/// One block, whose first chunk is decoded on construction.
class Block final : public Stream {
public:
    explicit Block(const Piece& piece) : file_(piece.as_file()) {
        if (BZ2_bzDecompressInit(&state_, 0, 0) != BZ_OK) {
            throw std::bad_alloc();
        }
        state_.next_in = file_.data();
        state_.avail_in = file_.size();
        decode();
    }
    ~Block() override { BZ2_bzDecompressEnd(&state_); }

    bool is_sound() const { return status_ == BZ_STREAM_END || (status_ == BZ_OK && state_.avail_out == 0); }

    std::string_view next() override {
        if (!std::exchange(first_, false)) {
            if (status_ == BZ_STREAM_END) {
                return {};
            }
            decode();
        }
        if (!is_sound()) {
            throw damaged();
        }
        return {output_.data(), output_.size() - state_.avail_out};
    }

private:
    void decode() {
        state_.next_out = output_.data();
        state_.avail_out = output_.size();
        status_ = BZ2_bzDecompress(&state_);
    }

    std::string file_;
    std::string output_ = std::string(decoded_at_once, '\0');
    bz_stream state_{};
    int status_ = BZ_OK;
    bool first_ = true;
};

class Decoder final : public Stream {
public:
    explicit Decoder(StreamReader& input) : cutter_(input) {}

    std::string_view next() override {
        for (;;) {
            if (const auto chunk = block_ ? block_->next() : ""; !chunk.empty()) {
                return chunk;
            }
            block_.reset();
            auto job = take();
            if (!job && !closed_) {
                throw damaged();
            }
            if (!job) {
                return {};
            }
            closed_ = !job->piece.is_block() && job->piece.length() >= marker_bits + crc_bits;
            if (job->piece.is_block()) {
                block_ = finish(std::move(*job));
            }
        }
    }

private:
    struct Job {
        Piece piece;
        std::future<std::unique_ptr<Block>> block = {};
    };

    std::optional<Job> take() {
        while (jobs_.size() <= std::min(core_count(), most_threads)) {
            auto piece = cutter_.cut();
            if (!piece) {
                break;
            }
            if (auto& job = jobs_.emplace_back(Job{*piece}); piece->is_block()) {
                job.block = std::async(std::launch::async,
                                       [own = std::move(*piece)] { return std::make_unique<Block>(own); });
            }
        }
        if (jobs_.empty()) {
            return std::nullopt;
        }
        auto job = std::move(jobs_.front());
        jobs_.pop_front();
        return job;
    }

    std::unique_ptr<Block> finish(Job job) {
        constexpr int most_false_markers = 4;
        auto block = job.block.get();
        for (int joined = 0; !block->is_sound(); ++joined) {
            const auto following = joined < most_false_markers ? take() : std::nullopt;
            if (!following) {
                throw damaged();
            }
            job.piece.join(following->piece);
            block = std::make_unique<Block>(job.piece);
        }
        return block;
    }

    Cutter cutter_;
    std::deque<Job> jobs_;
    std::unique_ptr<Block> block_;
    bool closed_ = false;
};

} // namespace

std::unique_ptr<Stream> decode_bzip2(StreamReader& input) {
    return std::make_unique<Decoder>(input);
}

} // namespace gpuenv::archive
