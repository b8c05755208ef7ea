#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

namespace gpuenv {

/// Bytes that are pulled a chunk at a time, so that download, hashing and unpacking compose into
/// one pass with bounded memory.
class Stream {
public:
    Stream() = default;
    Stream(const Stream&) = delete;
    Stream& operator=(const Stream&) = delete;
    virtual ~Stream() = default;

    /// The next chunk, valid until the next call. It is empty only at the end.
    virtual std::string_view next() = 0;

    /// Everything that is left; more than `limit` bytes is an error.
    std::string read_all(std::uint64_t limit);
    void drain();
};

class MemoryStream final : public Stream {
public:
    explicit MemoryStream(std::string_view bytes) : bytes_(bytes) {}
    std::string_view next() override { return std::exchange(bytes_, {}); }

private:
    std::string_view bytes_;
};

/// Reads fields of known length out of a stream's chunks.
class StreamReader {
public:
    explicit StreamReader(Stream& stream) : stream_(stream) {}

    /// The unread bytes at hand: at least `least` of them, unless the stream ends first.
    std::string_view peek(std::size_t least = 1);
    void consume(std::size_t count);
    /// Exactly `count` bytes, valid until the next call; a stream that ends first is an error.
    std::string_view take(std::size_t count);
    std::uint64_t position() const { return position_; }

private:
    Stream& stream_;
    std::string_view window_;
    std::string joined_;
    std::uint64_t position_ = 0;
};

} // namespace gpuenv
