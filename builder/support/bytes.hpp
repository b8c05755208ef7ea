#pragma once

#include "common/error.hpp"

#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace gpuenv {

static_assert(std::endian::native == std::endian::little,
              "ELF, fatbin and zip fields are copied as they lie");

/// `size` bytes at `offset`, both of which come from a file and may be anything.
inline std::string_view slice(std::string_view bytes, std::uint64_t offset, std::uint64_t size) {
    if (offset > bytes.size() || size > bytes.size() - offset) {
        throw archive_error("a field points outside its file");
    }
    return bytes.substr(offset, size);
}

template <class Value>
Value read_at(std::string_view bytes, std::uint64_t offset) {
    Value value;
    const auto field = slice(bytes, offset, sizeof value);
    std::memcpy(&value, field.data(), field.size());
    return value;
}

/// Packages ship broken binaries as test data. One that is really needed is reported missing.
template <class Read>
auto unless_damaged(Read read) -> decltype(read()) {
    try {
        return read();
    } catch (const Error& error) {
        if (error.code() != Code::bad_archive) {
            throw;
        }
        return {};
    }
}

template <class Value>
std::string bytes_of(const Value& value) {
    return {reinterpret_cast<const char*>(&value), sizeof value};
}

} // namespace gpuenv
