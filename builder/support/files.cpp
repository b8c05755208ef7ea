#include "support/files.hpp"

#include <sys/mman.h>

namespace gpuenv {

std::string_view FileStream::next() {
    chunk_ = file_.read_at(offset_, 1 << 18);
    offset_ += chunk_.size();
    return chunk_;
}

MappedFile::MappedFile(const fs::path& path) {
    const auto file = File::open(path);
    size_ = file.size();
    if (size_ == 0) {
        return;
    }
    address_ = ::mmap(nullptr, size_, PROT_READ, MAP_SHARED, file.descriptor(), 0);
    if (address_ == MAP_FAILED) {
        throw system_error("map", path.string());
    }
}

MappedFile::~MappedFile() {
    if (size_ != 0) {
        ::munmap(address_, size_);
    }
}

void MappedFile::release_pages() const {
    if (size_ != 0) {
        ::madvise(address_, size_, MADV_DONTNEED);
    }
}

Sha256 digest_of(const fs::path& file) {
    Hasher hasher;
    FileStream stream(file);
    for (auto chunk = stream.next(); !chunk.empty(); chunk = stream.next()) {
        hasher.update(chunk);
    }
    return hasher.finish();
}

} // namespace gpuenv
