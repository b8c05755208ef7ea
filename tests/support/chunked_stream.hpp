#pragma once

#include "support/stream.hpp"

#include <algorithm>
#include <vector>

namespace gpuenv {

/// Bytes in pieces of one size. As in a download, each piece ends the life of the last. It is a block of its
/// own, so that a sanitizer sees an overrun.
class ChunkedStream final : public Stream {
public:
    ChunkedStream(std::string_view bytes, std::size_t step) : rest_(bytes), step_(step) {}

    std::string_view next() override {
        const auto piece = rest_.substr(0, step_);
        rest_.remove_prefix(piece.size());
        std::ranges::fill(chunk_, '?');
        chunk_ = std::vector<char>(piece.begin(), piece.end());
        return {chunk_.data(), chunk_.size()};
    }

private:
    std::string_view rest_;
    std::size_t step_;
    std::vector<char> chunk_;
};

} // namespace gpuenv
