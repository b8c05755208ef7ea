#include "support/crc.hpp"

#include <isa-l/crc.h>

#include <algorithm>
#include <string>

namespace gpuenv {
namespace {

/// Polynomials over GF(2) modulo the CRC's own, with the lowest power in the highest bit.
std::uint32_t multiply(std::uint32_t a, std::uint32_t b) {
    constexpr std::uint32_t polynomial = 0xEDB88320;
    std::uint32_t product = 0;
    for (; a != 0; a <<= 1U) {
        product ^= (a >> 31U) * b;
        b = (b >> 1U) ^ ((b & 1U) * polynomial);
    }
    return product;
}

/// The register after `count` more zero bytes.
std::uint32_t after_zeros(std::uint32_t state, std::uint64_t count) {
    for (std::uint32_t power = 1U << 23U; count != 0; count >>= 1U, power = multiply(power, power)) {
        state = (count & 1U) != 0 ? multiply(power, state) : state;
    }
    return state;
}

} // namespace

std::uint32_t crc_of(std::uint32_t so_far, std::string_view bytes) {
    return crc32_gzip_refl(so_far, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
}

// A CRC is linear: that of a changed file is the old one plus that of the difference.
void RunningCrc::overwrite(std::uint64_t offset, std::string_view before, std::string_view bytes) {
    const auto end = offset + bytes.size();
    value = ~after_zeros(~value, end - std::min(end, size));
    size = std::max(size, end);
    std::string difference(bytes);
    for (std::size_t i = 0; i < before.size(); ++i) {
        difference[i] = static_cast<char>(difference[i] ^ before[i]);
    }
    value ^= after_zeros(~crc_of(~0U, difference), size - end);
}

} // namespace gpuenv
