#include "support/stream.hpp"

#include "common/error.hpp"
#include "common/text.hpp"

namespace gpuenv {

std::string Stream::read_all(std::uint64_t limit) {
    std::string bytes;
    for (auto chunk = next(); !chunk.empty(); chunk = next()) {
        if (bytes.size() + chunk.size() > limit) {
            throw Error(Code::too_large,
                        fmt::format("the data is larger than the limit of {}", format_bytes(limit)),
                        "check that the address is that of a package index");
        }
        bytes += chunk;
    }
    return bytes;
}

void Stream::drain() {
    while (!next().empty()) {
    }
}

std::string_view StreamReader::peek(std::size_t least) {
    if (window_.empty() && least > 0) {
        window_ = stream_.next();
    }
    if (window_.size() < least) {
        joined_ = std::string(window_);
        while (joined_.size() < least) {
            const auto chunk = stream_.next();
            if (chunk.empty()) {
                break;
            }
            joined_ += chunk;
        }
        window_ = joined_;
    }
    return window_;
}

void StreamReader::consume(std::size_t count) {
    window_.remove_prefix(count);
    position_ += count;
}

std::string_view StreamReader::take(std::size_t count) {
    const auto bytes = peek(count).substr(0, count);
    if (bytes.size() < count) {
        throw archive_error("the archive ends in the middle of an entry");
    }
    consume(count);
    return bytes;
}

} // namespace gpuenv
