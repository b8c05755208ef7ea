#include "image/tar.hpp"

#include "common/relative_path.hpp"

#include <map>
#include <numeric>

namespace gpuenv::image {
namespace {

constexpr std::size_t block = 512;
constexpr std::size_t name_room = 100;
constexpr std::uint64_t largest_size = 077777777777;
constexpr unsigned largest_id = 07777777;

std::string padding(std::uint64_t size) {
    return std::string((block - size % block) % block, '\0'); // NOLINT(modernize-return-braced-init-list)
}

std::string header(const Entry& entry, std::string_view name, char type, Timestamp time) {
    std::string bytes(block, '\0');
    const auto put = [&](std::size_t at, std::string_view text) { text.copy(&bytes[at], name_room); };
    put(0, name);
    put(100, fmt::format("{:07o}", entry.mode));
    put(108, fmt::format("{:07o}", entry.user > largest_id ? 0 : entry.user));
    put(116, fmt::format("{:07o}", entry.group > largest_id ? 0 : entry.group));
    put(124, fmt::format("{:011o}", entry.size > largest_size ? 0 : entry.size));
    put(136, fmt::format("{:011o}", time));
    put(148, "        ");
    bytes[156] = type;
    put(157, entry.kind == Entry::Kind::link ? entry.bytes : "");
    put(257, "ustar");
    put(263, "00");
    const auto sum = std::accumulate(bytes.begin(), bytes.end(), 0U,
                                     [](unsigned total, unsigned char byte) { return total + byte; });
    put(148, fmt::format("{:06o}{}", sum, '\0'));
    return bytes;
}

/// A record begins with its own length, whose digits count too.
std::string pax_record(std::string_view key, std::string_view value) {
    const auto rest = fmt::format(" {}={}\n", key, value);
    auto length = rest.size();
    while (length != rest.size() + std::to_string(length).size()) {
        ++length;
    }
    return std::to_string(length) + rest;
}

void write_entry(const Entry& entry, Timestamp time, Compressor& output) {
    const bool is_link = entry.kind == Entry::Kind::link;
    const auto name = entry.kind == Entry::Kind::folder ? entry.path + "/" : entry.path;
    std::string records;
    records += name.size() > name_room ? pax_record("path", name) : "";
    records += is_link && entry.bytes.size() > name_room ? pax_record("linkpath", entry.bytes) : "";
    records += entry.size > largest_size ? pax_record("size", std::to_string(entry.size)) : "";
    records += entry.user > largest_id ? pax_record("uid", std::to_string(entry.user)) : "";
    records += entry.group > largest_id ? pax_record("gid", std::to_string(entry.group)) : "";
    if (!records.empty()) {
        output.write(header(Entry::text("", records), "PaxHeader", 'x', time) + records +
                     padding(records.size()));
    }
    output.write(header(entry, name, is_link ? '2' : entry.kind == Entry::Kind::folder ? '5' : '0', time));
    if (entry.kind == Entry::Kind::file && entry.source.empty()) {
        output.write(entry.bytes);
    } else if (entry.size != 0) {
        std::uint64_t done = 0;
        for (const auto& [offset, bytes] : entry.overlay) {
            output.copy(entry.source, entry.offset + done, offset - done);
            output.write(bytes);
            done = offset + bytes.size();
        }
        output.copy(entry.source, entry.offset + done, entry.size - done);
    }
    output.write(padding(entry.size));
}

} // namespace

void write_tar(const std::vector<Entry>& entries, Timestamp time, Compressor& output) {
    std::map<std::string_view, const Entry*> sorted;
    for (const auto& entry : entries) {
        if (base_name(entry.path).starts_with(".wh.") && entry.kind != Entry::Kind::deletion) {
            throw Error(
                Code::bad_image,
                fmt::format("/{} cannot be in a layer, where `.wh.` marks a deleted file", entry.path),
                "rename it, or leave it out");
        }
        sorted[entry.path] = &entry;
        for (auto parent = dir_name(entry.path); !parent.empty() && sorted.emplace(parent, nullptr).second;) {
            parent = dir_name(parent);
        }
    }
    for (const auto& [path, entry] : sorted) {
        if (entry != nullptr) {
            write_entry(*entry, time, output);
        } else {
            write_entry(Entry::folder(std::string(path)), time, output);
        }
    }
    output.write(std::string(2 * block, '\0'));
}

} // namespace gpuenv::image
