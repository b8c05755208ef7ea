#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gpuenv {

/// A purely numeric version: a glibc, driver, CUDA or cuDNN release. Missing parts compare as zero.
class Dotted {
public:
    Dotted() = default;
    Dotted(std::initializer_list<std::uint32_t> parts) : parts_(parts) {}

    static std::optional<Dotted> try_parse(std::string_view text);
    static Dotted parse(std::string_view text);
    /// The numbers that `text` begins with: 9.1.0 for "9.1.0.dev3", and nothing for "x".
    static Dotted leading(std::string_view text);

    bool empty() const { return parts_.empty(); }
    std::size_t size() const { return parts_.size(); }
    std::uint32_t operator[](std::size_t i) const { return i < parts_.size() ? parts_[i] : 0; }
    Dotted first(std::size_t count) const;
    /// Whether this is in the series `series`: 12.4.1 is in 12, in 12.4, and in the empty series.
    bool within(const Dotted& series) const { return first(series.size()) == series; }
    /// As it was written, since driver versions have leading zeros.
    std::string str() const;

    std::strong_ordering operator<=>(const Dotted& other) const;
    bool operator==(const Dotted& other) const { return std::is_eq(*this <=> other); }

private:
    std::vector<std::uint32_t> parts_;
    std::string text_;
};

} // namespace gpuenv
