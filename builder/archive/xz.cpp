#include "archive/decoders.hpp"
#include "common/error.hpp"
#include "common/text.hpp"
#include "support/workers.hpp"

#include <lzma.h>

#include <atomic>

namespace gpuenv::archive {
namespace {

/// `xz -9` needs 65 MB.
constexpr std::uint64_t max_memory = 280'000'000;

/// A thread holds its whole block, some 40 MB. So one archive at a time has threads: the first to come,
/// which is the largest.
constexpr std::uint64_t memory_for_threads = 150'000'000;
std::atomic<bool> threads_taken = false;

class XzDecoder final : public Stream {
public:
    explicit XzDecoder(StreamReader& input) : input_(input), has_threads_(!threads_taken.exchange(true)) {}
    ~XzDecoder() override {
        lzma_end(&state_);
        if (has_threads_) {
            threads_taken = false;
        }
    }

    void start() {
#if LZMA_VERSION >= 50040002
        if (has_threads_) {
            lzma_mt options{};
            options.flags = LZMA_CONCATENATED;
            options.threads = core_count();
            options.memlimit_threading = memory_for_threads;
            options.memlimit_stop = max_memory;
            check(lzma_stream_decoder_mt(&state_, &options));
            return;
        }
#endif
        check(lzma_stream_decoder(&state_, max_memory, LZMA_CONCATENATED));
    }

    std::string_view next() override {
        state_.next_out = reinterpret_cast<std::uint8_t*>(output_.data());
        state_.avail_out = output_.size();
        while (!ended_ && state_.avail_out != 0) {
            const auto input = input_.peek();
            state_.next_in = reinterpret_cast<const std::uint8_t*>(input.data());
            state_.avail_in = input.size();
            check(lzma_code(&state_, input.empty() ? LZMA_FINISH : LZMA_RUN));
            input_.consume(input.size() - state_.avail_in);
        }
        return {output_.data(), output_.size() - state_.avail_out};
    }

private:
    void check(lzma_ret status) {
        ended_ = status == LZMA_STREAM_END;
        if (status == LZMA_MEMLIMIT_ERROR) {
            throw archive_error(
                fmt::format("the xz data needs more than {} of memory", format_bytes(max_memory)));
        }
        if (status != LZMA_OK && !ended_) {
            throw archive_error("the xz data is damaged or cut short");
        }
    }

    StreamReader& input_;
    bool has_threads_;
    bool ended_ = false;
    lzma_stream state_{};
    std::string output_ = std::string(1 << 18, '\0');
};

} // namespace

std::unique_ptr<Stream> decode_xz(StreamReader& input) {
    auto decoder = std::make_unique<XzDecoder>(input);
    decoder->start();
    return decoder;
}

} // namespace gpuenv::archive
