#include "archive/zip.hpp"

#include "support/bytes.hpp"
#include "support/crc.hpp"

#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>

#include <algorithm>
#include <array>
#include <map>
#include <memory>

namespace gpuenv::archive {
namespace {

using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;

constexpr std::string_view local_magic = "PK\3\4";
constexpr std::string_view central_magic = "PK\1\2";
constexpr std::string_view descriptor_magic = "PK\7\10";
constexpr std::string_view end_magic = "PK\5\6";
constexpr std::string_view end64_magic = "PK\6\6";
constexpr std::string_view locator_magic = "PK\6\7";
constexpr u16 encrypted = 1;
constexpr u16 has_descriptor = 8;
constexpr u16 stored = 0;
constexpr u16 deflated = 8;
constexpr u64 see_zip64 = 0xFFFFFFFF;

void read_zip64_field(std::string_view extra, ZipEntry& entry) {
    while (extra.size() >= 4) {
        const auto field = extra.substr(4, read_at<u16>(extra, 2));
        if (read_at<u16>(extra, 0) == 1) {
            entry.zip64 = true;
            u64 at = 0;
            for (u64* value : {&entry.size, &entry.compressed_size, &entry.offset}) {
                if (*value == see_zip64) {
                    *value = read_at<u64>(field, std::exchange(at, at + 8));
                }
            }
        }
        extra.remove_prefix(4 + field.size());
    }
}

/// Local and central headers share their fields from the flags on.
ZipEntry read_header(StreamReader& reader, bool central) {
    const auto header = reader.take(central ? 46 : 30);
    const auto shared = header.substr(central ? 8 : 6);
    ZipEntry entry;
    entry.flags = read_at<u16>(shared, 0);
    entry.method = read_at<u16>(shared, 2);
    entry.crc = read_at<u32>(shared, 8);
    entry.compressed_size = read_at<u32>(shared, 12);
    entry.size = read_at<u32>(shared, 16);
    const auto name_size = read_at<u16>(shared, 20);
    const auto extra_size = read_at<u16>(shared, 22);
    const auto comment_size = central ? read_at<u16>(header, 32) : 0;
    if (central) {
        entry.mode = read_at<u32>(header, 38) >> 16;
        entry.offset = read_at<u32>(header, 42);
    }
    entry.name = reader.take(name_size);
    read_zip64_field(reader.take(extra_size), entry);
    reader.take(comment_size);
    return entry;
}

std::vector<ZipEntry> read_central_directory(StreamReader& reader) {
    std::vector<ZipEntry> entries;
    while (reader.peek(4).starts_with(central_magic)) {
        entries.push_back(read_header(reader, true));
    }
    return entries;
}

struct Inflater {
    inflate_state state{};
    std::array<std::uint8_t, 1 << 18> output{};
};

/// The contents of the entry whose local header was just read.
class Contents final : public Stream {
public:
    Contents(StreamReader& reader, ZipEntry& entry, Inflater& inflater)
        : reader_(reader), entry_(entry), inflater_(inflater), start_(reader.position()) {
        if ((entry.flags & encrypted) != 0 || (entry.method != stored && entry.method != deflated)) {
            throw archive_error(
                fmt::format("{} is encrypted, or compressed by a method other than deflate", entry.name));
        }
        if (entry.method == deflated) {
            isal_inflate_init(&inflater.state);
        }
    }

    std::string_view next() override {
        const auto chunk = entry_.method == deflated ? inflate()
                           : sizes_follow()          ? up_to_descriptor()
                                                     : stored_bytes();
        crc_ = crc_of(crc_, chunk);
        size_ += chunk.size();
        if (size_ > (entry_.is_folder() ? 0 : sizes_follow() ? UINT64_MAX : entry_.size)) {
            throw archive_error(fmt::format("{} is larger than its recorded size", entry_.name));
        }
        return chunk;
    }

    /// Reads what is left, completes the entry from its descriptor, and checks it.
    void finish() {
        drain();
        const u64 compressed = reader_.position() - start_;
        if (sizes_follow()) {
            if (reader_.peek(4).starts_with(descriptor_magic)) {
                reader_.consume(4);
            }
            // Java's writer widens the sizes without announcing it in the local header.
            const bool wide = entry_.zip64 || std::max(size_, compressed) >= see_zip64;
            const auto descriptor = reader_.take(wide ? 20 : 12);
            entry_.crc = read_at<u32>(descriptor, 0);
            entry_.compressed_size = wide ? read_at<u64>(descriptor, 4) : read_at<u32>(descriptor, 4);
            entry_.size = wide ? read_at<u64>(descriptor, 12) : read_at<u32>(descriptor, 8);
        }
        if (entry_.crc != crc_ || entry_.size != size_ || entry_.compressed_size != compressed) {
            throw archive_error(fmt::format("{} does not match its recorded size and CRC", entry_.name));
        }
    }

private:
    bool sizes_follow() const { return (entry_.flags & has_descriptor) != 0; }

    std::string_view more_input(std::size_t least = 1) {
        const auto input = reader_.peek(least);
        if (input.size() < least) {
            throw archive_error(fmt::format("the archive ends in the middle of {}", entry_.name));
        }
        return input;
    }

    std::string_view stored_bytes() {
        const u64 left = entry_.compressed_size - size_;
        return left == 0 ? "" : reader_.take(std::min<u64>(more_input().size(), left));
    }

    /// Stored data of unstated length ends at a descriptor that holds its CRC and size.
    std::string_view up_to_descriptor() {
        const auto input = more_input(12);
        if (input.starts_with(descriptor_magic) && read_at<u32>(input, 4) == crc_ &&
            read_at<u32>(input, 8) == static_cast<u32>(size_)) {
            return {};
        }
        return reader_.take(std::min(input.find(descriptor_magic, 1), input.size() - 3));
    }

    std::string_view inflate() {
        auto& state = inflater_.state;
        auto& output = inflater_.output;
        state.next_out = output.data();
        state.avail_out = output.size();
        while (state.block_state != ISAL_BLOCK_FINISH && state.avail_out != 0) {
            // ISA-L reads up to eight bytes ahead and reports them only at the end, so the last
            // bytes that it was given stay unconsumed until it has moved past them.
            const auto input = more_input(held_ + 1).substr(0, 1 << 30);
            state.next_in = reinterpret_cast<std::uint8_t*>(const_cast<char*>(input.data() + held_));
            state.avail_in = static_cast<u32>(input.size() - held_);
            if (isal_inflate(&state) != ISAL_DECOMP_OK) {
                throw archive_error(fmt::format("{} holds damaged compressed data", entry_.name));
            }
            const std::size_t given = input.size() - state.avail_in;
            held_ = std::min<std::size_t>(
                given, std::max(state.read_in_length, 0) / 8 +
                           (state.block_state == ISAL_BLOCK_FINISH ? 0 : state.tmp_in_size));
            reader_.consume(given - held_);
        }
        return {reinterpret_cast<const char*>(output.data()), output.size() - state.avail_out};
    }

    StreamReader& reader_;
    ZipEntry& entry_;
    Inflater& inflater_;
    u64 start_;
    u64 size_ = 0;
    u32 crc_ = 0;
    std::size_t held_ = 0;
};

void check_agreement(const std::map<u64, ZipEntry>& local, const std::vector<ZipEntry>& central) {
    auto unlisted = local;
    for (const auto& entry : central) {
        const auto found = unlisted.extract(entry.offset);
        if (!found || found.mapped().name != entry.name || found.mapped().crc != entry.crc ||
            found.mapped().size != entry.size || found.mapped().compressed_size != entry.compressed_size) {
            throw archive_error(
                fmt::format("the central directory and the local headers disagree about {}", entry.name));
        }
    }
    if (!unlisted.empty()) {
        throw archive_error(
            fmt::format("the central directory does not list {}", unlisted.begin()->second.name));
    }
}

/// Most installers start from the end of the file, so it must lead to the directory that was read.
void check_end_records(StreamReader& reader, u64 directory_offset) {
    std::optional<u64> stated_offset;
    if (reader.peek(4).starts_with(end64_magic)) {
        const u64 position = reader.position();
        const auto record = reader.take(56);
        stated_offset = read_at<u64>(record, 48);
        reader.take(static_cast<u16>(read_at<u64>(record, 4) - 44));
        if (const auto locator = reader.take(20);
            !locator.starts_with(locator_magic) || read_at<u64>(locator, 8) != position) {
            throw archive_error("the zip file's Zip64 end record cannot be found from its end");
        }
    }
    if (!reader.peek(4).starts_with(end_magic)) {
        throw archive_error(reader.position() == 0 ? "this is not a zip file"
                                                   : "the zip file has no end record");
    }
    const auto record = reader.take(22);
    if (stated_offset.value_or(read_at<u32>(record, 16)) != directory_offset) {
        throw archive_error("the zip file's end record does not point to its central directory");
    }
    reader.take(read_at<u16>(record, 20));
    for (auto rest = reader.peek(); !rest.empty(); rest = reader.peek()) {
        if (rest.find_first_not_of('\0') != std::string_view::npos) {
            throw archive_error("more data follows the zip file's end record");
        }
        reader.consume(rest.size());
    }
}

/// The central directory's offset and size.
std::pair<u64, u64> find_central_directory(u64 zip_size, const ReadRange& read) {
    const u64 tail_size = std::min<u64>(zip_size, 0xFFFF + 22 + 20);
    const auto tail = read(zip_size - tail_size, tail_size);
    const auto end = tail.rfind(end_magic);
    if (end == std::string::npos) {
        throw archive_error("this is not a zip file");
    }
    if (end >= 20 && slice(tail, end - 20, 4) == locator_magic) {
        const auto record = read(read_at<u64>(tail, end - 12), 56);
        return {read_at<u64>(record, 48), read_at<u64>(record, 40)};
    }
    return {read_at<u32>(tail, end + 16), read_at<u32>(tail, end + 12)};
}

} // namespace

std::vector<ZipEntry> stream_zip(Stream& zip, const std::function<void(const std::string&, Stream&)>& visit) {
    StreamReader reader(zip);
    const auto inflater = std::make_unique<Inflater>();
    std::map<u64, ZipEntry> local;
    while (reader.peek(4).starts_with(local_magic)) {
        auto& entry = local[reader.position()];
        entry = read_header(reader, false);
        Contents contents(reader, entry, *inflater);
        if (!entry.is_folder()) {
            visit(entry.name, contents);
        }
        contents.finish();
    }
    const u64 directory_offset = reader.position();
    auto central = read_central_directory(reader);
    check_end_records(reader, directory_offset);
    check_agreement(local, central);
    return central;
}

std::optional<std::string> read_zip_member(u64 zip_size, const ReadRange& read,
                                           const std::function<bool(std::string_view)>& wanted, u64 limit,
                                           std::vector<ZipEntry>* entries) {
    const auto [directory_offset, directory_size] = find_central_directory(zip_size, read);
    const auto directory_bytes = read(directory_offset, directory_size);
    MemoryStream directory_stream(directory_bytes);
    StreamReader directory_reader(directory_stream);
    const auto directory = read_central_directory(directory_reader);
    const auto found = std::ranges::find_if(directory, wanted, &ZipEntry::name);
    if (found == directory.end()) {
        return std::nullopt;
    }

    u64 end = directory_offset;
    for (const auto& entry : directory) {
        if (entry.offset > found->offset) {
            end = std::min(end, entry.offset);
        }
    }
    // The inflater may look a few bytes past the data; a directory entry always follows.
    const auto bytes = read(found->offset, end - found->offset + 16);
    MemoryStream stream(bytes);
    StreamReader reader(stream);
    auto entry = read_header(reader, false);
    const auto inflater = std::make_unique<Inflater>();
    Contents contents(reader, entry, *inflater);
    auto text = contents.read_all(limit);
    contents.finish();
    if (entries != nullptr) {
        *entries = directory;
    }
    return text;
}

} // namespace gpuenv::archive
