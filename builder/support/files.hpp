#pragma once

#include "common/files.hpp"
#include "support/sha256.hpp"
#include "support/stream.hpp"

namespace gpuenv {

class FileStream final : public Stream {
public:
    explicit FileStream(const fs::path& path) : file_(File::open(path)) {}
    std::string_view next() override;

private:
    File file_;
    std::uint64_t offset_ = 0;
    std::string chunk_;
};

class MappedFile {
public:
    explicit MappedFile(const fs::path& path);
    MappedFile(const MappedFile&) = delete;
    MappedFile& operator=(const MappedFile&) = delete;
    ~MappedFile();

    std::string_view bytes() const { return {static_cast<const char*>(address_), size_}; }
    /// Gives back the pages read so far, which would otherwise count as this process's memory.
    void release_pages() const;

private:
    void* address_ = nullptr;
    std::size_t size_ = 0;
};

Sha256 digest_of(const fs::path& file);

} // namespace gpuenv
