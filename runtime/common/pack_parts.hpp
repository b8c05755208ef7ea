// A pack may be cut into files of one size: FILE, FILE.2, FILE.3 and so on. A size of 0 stands for one file.
#pragma once

#include "common/files.hpp"

namespace gpuenv {

inline fs::path part_of(const fs::path& pack, std::size_t index) {
    return index == 0 ? pack : fs::path(pack.string() + "." + std::to_string(index + 1));
}

inline std::size_t part_count(std::uint64_t size, std::uint64_t part_size) {
    return part_size == 0 ? 1 : (size + part_size - 1) / part_size;
}

} // namespace gpuenv
