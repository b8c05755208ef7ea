// The file is a header, a table of entries, and the strings that they point to. The strings are in an order
// of their own, and the entries of all architectures are mixed. Before glibc 2.32, a table in an older format
// comes first.
#include "common/loader_cache.hpp"

#include <cstring>

namespace gpuenv {
namespace {

struct CacheEntry {
    std::int32_t flags;
    std::uint32_t name;
    std::uint32_t path;
    std::uint32_t unused;
    std::uint64_t capabilities;
};

constexpr std::string_view cache_magic = "glibc-ld.so.cache1.1";
constexpr std::size_t cache_header_size = 48;
#ifdef __aarch64__
constexpr std::int32_t own_flags = 0x0a03;
#else
constexpr std::int32_t own_flags = 0x0303;
#endif

} // namespace

Strings cached_libraries(const fs::path& cache) {
    std::string bytes = try_read_file(cache).value_or("");
    bytes.erase(0, bytes.find(cache_magic));
    if (bytes.size() < cache_header_size) {
        return {};
    }
    std::uint32_t count = 0;
    std::memcpy(&count, bytes.data() + cache_magic.size(), sizeof count);
    Strings paths;
    for (std::size_t i = 0;
         i < std::min<std::size_t>(count, (bytes.size() - cache_header_size) / sizeof(CacheEntry)); ++i) {
        CacheEntry entry{};
        std::memcpy(&entry, bytes.data() + cache_header_size + i * sizeof entry, sizeof entry);
        if (entry.flags == own_flags && entry.path < bytes.size()) {
            paths.emplace_back(bytes.c_str() + entry.path);
        }
    }
    return paths;
}

} // namespace gpuenv
