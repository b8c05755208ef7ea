#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace gpuenv {

/// Seconds since 1970, in UTC.
using Timestamp = std::int64_t;

/// Reads `2024-12-01T10:00:00Z`, with optional fraction and offset. A bare date means the end of
/// that day, so that a release is there "as of" the day on which it came out.
std::optional<Timestamp> parse_timestamp(std::string_view text);

/// The inverse of parse_timestamp: the end of a day is written as the bare date.
std::string format_timestamp(Timestamp time);

Timestamp now();

} // namespace gpuenv
