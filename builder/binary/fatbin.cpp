#include "binary/fatbin.hpp"

#include "support/bytes.hpp"
#include "support/scanner.hpp"

namespace gpuenv::binary {
namespace {

struct ContainerHeader {
    std::uint32_t magic;
    std::uint16_t version;
    std::uint16_t header_size;
    std::uint64_t entries_size;
};

struct EntryHeader {
    std::uint16_t kind;
    std::uint16_t version;
    std::uint32_t header_size;
    std::uint64_t payload_size;
    std::uint32_t compressed_size;
    std::uint32_t unused_1;
    std::uint16_t minor;
    std::uint16_t major;
    std::uint32_t arch;
    std::uint64_t unused_2;
    std::uint64_t flags;
};

constexpr std::uint32_t container_magic = 0xBA55ED50;
constexpr std::uint16_t kind_ptx = 1;
constexpr std::uint16_t kind_cubin = 2;
constexpr std::uint64_t flag_one_gpu = 0x100000;
constexpr std::uint64_t flag_one_family = 0x200000;

/// Read, not mapped: a page for each header would add up to hundreds of megabytes.
template <class Header>
Header read_header(const File& file, std::uint64_t offset) {
    return read_at<Header>(file.read_at(offset, sizeof(Header)), 0);
}

std::uint64_t unpacked_size(const File& file, std::uint64_t at, const EntryHeader& entry) {
    constexpr std::uint64_t field = 56;
    return std::max(entry.payload_size, entry.header_size < field + sizeof(std::uint64_t)
                                            ? 0
                                            : read_header<std::uint64_t>(file, at + field));
}

void list_container(const File& file, std::uint64_t at, std::uint64_t end, Kernels& kernels) {
    KernelTargets targets;
    Containers own{1, end - at};
    while (at + sizeof(EntryHeader) <= end) {
        const auto entry = read_header<EntryHeader>(file, at);
        if (entry.header_size < sizeof entry || entry.header_size > end - at ||
            entry.payload_size > end - at) {
            break;
        }
        if (entry.kind == kind_ptx || entry.kind == kind_cubin) {
            targets.insert({entry.kind == kind_ptx, entry.arch,
                            (entry.flags & flag_one_gpu) != 0      ? 'a'
                            : (entry.flags & flag_one_family) != 0 ? 'f'
                                                                   : '\0'});
        }
        if (entry.kind == kind_ptx) {
            own.ptx_isa = std::max(own.ptx_isa, Dotted{entry.major, entry.minor});
            own.ptx_bytes = std::max(own.ptx_bytes, unpacked_size(file, at, entry));
        }
        at += entry.header_size + entry.payload_size;
    }
    if (!targets.empty()) {
        kernels.containers[targets] += own;
    }
}

} // namespace

std::string KernelTarget::str() const {
    return fmt::format("{}_{}{}", ptx ? "compute" : "sm", arch, std::string(suffix != 0 ? 1 : 0, suffix));
}

KernelTarget KernelTarget::parse(std::string_view text) {
    Scanner scanner(text);
    const bool ptx = scanner.accept("compute_");
    const auto arch =
        ptx || scanner.accept("sm_") ? parse_number(scanner.take_while(is_digit)) : std::nullopt;
    const char suffix = scanner.peek();
    scanner.accept_one_of("af");
    if (!arch || !scanner.done()) {
        throw syntax_error(fmt::format("`{}` is not a GPU architecture", text),
                           "write sm_86 for a cubin, or compute_86 for PTX");
    }
    return {ptx, static_cast<unsigned>(*arch), suffix};
}

bool KernelTarget::runs_on(unsigned gpu_arch) const {
    if (suffix == 'a') {
        return gpu_arch == arch;
    }
    return gpu_arch >= arch && ((ptx && suffix == 0) || gpu_arch / 10 == arch / 10);
}

Containers& Containers::operator+=(const Containers& more) {
    return *this = {count + more.count, bytes + more.bytes, ptx_bytes + more.ptx_bytes,
                    std::max(ptx_isa, more.ptx_isa)};
}

KernelTargets Kernels::targets() const {
    KernelTargets all;
    for (const auto& [targets, sum] : containers) {
        all.insert(targets.begin(), targets.end());
    }
    return all;
}

Containers Kernels::total() const {
    Containers all;
    for (const auto& [targets, sum] : containers) {
        all += sum;
    }
    return all;
}

void list_kernels(const File& file, std::uint64_t offset, std::uint64_t size, Kernels& kernels) {
    const auto end = std::min(file.size(), offset + size);
    while (offset < end && end - offset >= sizeof(ContainerHeader)) {
        const auto container = read_header<ContainerHeader>(file, offset);
        if (container.magic == 0) {
            offset += 8;
            continue;
        } // padding
        if (container.magic != container_magic || container.header_size < sizeof container ||
            container.entries_size > end - offset) {
            return;
        }
        offset += container.header_size;
        list_container(file, std::min(end, offset), std::min(end, offset + container.entries_size), kernels);
        offset += container.entries_size;
    }
}

} // namespace gpuenv::binary
