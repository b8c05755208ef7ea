#include "common/pack_parts.hpp"
#include "unpack/pack.hpp"

#include <fcntl.h>
#include <unistd.h>
#include <zstd.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <map>
#include <thread>
#include <utility>

namespace gpuenv::unpack {
namespace {

constexpr std::size_t block = 512;
constexpr unsigned most_threads = 8;
constexpr std::string_view stored_under = "opt/gpuenv/";

using Links = std::map<fs::path, std::string>;

Error damaged(const Pack& pack, const std::string& evidence) {
    return {Code::bad_archive, pack.file.string() + " is damaged: " + evidence,
            "copy or download it again, as a binary file"};
}

class Layer {
public:
    Layer(const Pack& pack, std::size_t index)
        : pack_(pack), at_(pack.offsets[index]), end_(pack.offsets[index + 1]) {}

    /// At least one byte and at most `most`, valid until the next call.
    std::string_view take(std::uint64_t most) {
        if (ready_.empty() && !fill()) {
            throw damaged(pack_, "a layer ends early");
        }
        const auto taken = ready_.substr(0, most);
        ready_.remove_prefix(taken.size());
        return taken;
    }

    std::string read(std::uint64_t size) {
        std::string bytes;
        while (bytes.size() < size) {
            bytes += take(size - bytes.size());
        }
        return bytes;
    }

    /// The last checksum comes after the last member.
    void finish() {
        while (fill()) {
        }
    }

private:
    bool fill() {
        ZSTD_outBuffer output{plain_.data(), plain_.size(), 0};
        while (output.pos == 0) {
            if (input_.pos == input_.size && at_ < end_) {
                const auto part_size = pack_.part_size == 0 ? pack_.offsets.back() : pack_.part_size;
                const auto part = File::open(part_of(pack_.file, at_ / part_size));
                const auto got = ::pread(part.descriptor(), packed_.data(),
                                         std::min<std::uint64_t>(packed_.size(), end_ - at_),
                                         static_cast<off_t>(at_ % part_size));
                if (got <= 0) {
                    throw system_error("read", pack_.file.native());
                }
                at_ += got;
                input_ = {packed_.data(), static_cast<std::size_t>(got), 0};
            }
            const bool last = input_.pos == input_.size;
            if (last && owed_ == 0) {
                return false;
            }
            owed_ = ZSTD_decompressStream(zstd_.get(), &output, &input_);
            if (ZSTD_isError(owed_) != 0) {
                throw damaged(pack_, ZSTD_getErrorName(owed_));
            }
            if (last && output.pos == 0 && owed_ != 0) {
                throw damaged(pack_, "a layer ends early");
            }
        }
        ready_ = {plain_.data(), output.pos};
        return true;
    }

    const Pack& pack_;
    std::uint64_t at_;
    std::uint64_t end_;
    std::string packed_ = std::string(1 << 20, '\0');
    std::string plain_ = std::string(1 << 20, '\0');
    ZSTD_inBuffer input_{};
    std::size_t owed_ = 0;
    std::string_view ready_;
    std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> zstd_{ZSTD_createDCtx(), ZSTD_freeDCtx};
};

std::string field(const std::string& header, std::size_t at, std::size_t size) {
    const auto text = header.substr(at, size);
    return text.substr(0, text.find('\0'));
}

std::map<std::string, std::string> pax_records(const std::string& text) {
    std::map<std::string, std::string> records;
    for (const auto& line : words(text, "\n")) {
        const auto pair = after(line, " ").value_or("");
        records[pair.substr(0, pair.find('='))] = after(pair, "=").value_or("");
    }
    return records;
}

/// Links are only listed, so that nothing is written through one.
void extract_layer(const Pack& pack, std::size_t index, const fs::path& folder, Links& links) {
    constexpr std::uint64_t largest_records = 1 << 20;
    Layer layer(pack, index);
    std::map<std::string, std::string> records;
    for (auto header = layer.read(block); header[0] != '\0'; header = layer.read(block)) {
        auto given = std::exchange(records, {});
        const auto name = given.emplace("path", field(header, 0, 100)).first->second;
        const auto size = given.contains("size") ? std::strtoull(given["size"].c_str(), nullptr, 10)
                                                 : std::strtoull(field(header, 124, 12).c_str(), nullptr, 8);
        const auto path = folder / name.substr(std::min(name.size(), stored_under.size()));
        const char type = header[156];
        // A frame's checksum comes at its end, so a header may be garbage that is not yet known as such.
        if (type == 'x' && size < largest_records) {
            records = pax_records(layer.read(size));
        } else if (name != "opt/" &&
                   (!name.starts_with(stored_under) || after(name + "/", "/../") || after(name, "//"))) {
            throw damaged(pack, "a file lies outside the environment");
        } else if (type == '5') {
            fs::create_directories(path);
        } else if (type == '2') {
            links[path] = given.emplace("linkpath", field(header, 157, 100)).first->second;
        } else {
            auto output = File::create(path, std::strtoul(field(header, 100, 8).c_str(), nullptr, 8) & 0755U);
            for (auto left = size; left > 0;) {
                const auto chunk = layer.take(left);
                output.write(chunk);
                left -= chunk.size();
            }
        }
        layer.read((block - size % block) % block);
    }
    layer.finish();
}

/// What looked like a fault of the disk may have been a damaged name, which the checksums then show.
void extract_or_blame(const Pack& pack, std::size_t index, const fs::path& folder, Links& links) {
    try {
        extract_layer(pack, index, folder, links);
    } catch (const std::exception&) {
        Layer(pack, index).finish();
        throw;
    }
}

} // namespace

void extract(const Pack& pack, const fs::path& folder) {
    const auto count = part_count(pack.offsets.back(), pack.part_size);
    for (std::size_t index = 0; index < count; ++index) {
        const Pack part{part_of(pack.file, index), {}, {}};
        const auto wanted = index + 1 < count ? pack.part_size : pack.offsets.back() - index * pack.part_size;
        if (!fs::exists(part.file)) {
            throw Error(Code::bad_archive,
                        "the pack has " + std::to_string(count) + " parts, and " + part.file.string() +
                            " is missing",
                        "put all of them in one folder, under the names that they were written with");
        }
        if (const auto size = fs::file_size(part.file); size != wanted) {
            throw damaged(part, "it has " + std::to_string(size) + " bytes and should have " +
                                    std::to_string(wanted));
        }
    }
    std::atomic<std::size_t> next = 0;
    const auto work = [&] {
        Links links;
        for (auto index = next++; index + 1 < pack.offsets.size(); index = next++) {
            extract_or_blame(pack, index, folder, links);
        }
        return links;
    };
    std::vector<std::future<Links>> workers(
        std::clamp(std::thread::hardware_concurrency(), 1U, most_threads));
    std::ranges::generate(workers, [&] { return std::async(std::launch::async, work); });
    Links links;
    for (auto& worker : workers) {
        links.merge(worker.get());
    }
    for (const auto& [path, target] : links) {
        if (fs::canonical(path.parent_path()) != path.parent_path()) {
            throw damaged(pack, "a link lies inside another link");
        }
        fs::create_symlink(target, path);
    }
}

} // namespace gpuenv::unpack
