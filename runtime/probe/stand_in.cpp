#include "probe/stand_in.hpp"

#include <elf.h>

#include <array>

namespace gpuenv::probe {
namespace {

// The one function: it makes the folder whose path follows it, which shows that it ran, and returns 100.
#ifdef __aarch64__
constexpr Elf64_Half stand_in_machine = EM_AARCH64;
// mov x0, AT_FDCWD; adr x1, path; mov x2, 0; mov x8, SYS_mkdirat; svc 0; mov w0, 100; ret
constexpr std::array<std::uint32_t, 7> stand_in_code{0x92800c60, 0x100000c1, 0xd2800002, 0xd2800448,
                                                     0xd4000001, 0x52800c80, 0xd65f03c0};
#else
constexpr Elf64_Half stand_in_machine = EM_X86_64;
// lea rdi, path; mov esi, 0700; mov eax, SYS_mkdir; syscall; mov eax, 100; ret
constexpr std::array<std::uint8_t, 25> stand_in_code{0x48, 0x8d, 0x3d, 18,   0,  0, 0,   0xbe, 0xc0,
                                                     1,    0,    0,    0xb8, 83, 0, 0,   0,    0x0f,
                                                     0x05, 0xb8, 100,  0,    0,  0, 0xc3};
#endif

/// What code that opens the driver by name asks for first.
const Strings first_calls{"cuInit",           "cuDriverGetVersion", "cuDeviceGetCount", "cuGetErrorName",
                          "cuGetErrorString", "nvmlInit",           "nvmlInit_v2"};

template <class Value>
void put(std::string& bytes, const Value& value) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

/// One segment with the code and the tables, and a writable one with the dynamic section. The hash table has
/// a single bucket, whose chain is all the symbols.
std::string stand_in_library(const std::string& soname, const Strings& symbols, const fs::path& mark) {
    constexpr std::uint64_t page = 0x10000;
    constexpr Elf64_Half segments = 4;
    constexpr std::uint64_t code = sizeof(Elf64_Ehdr) + segments * sizeof(Elf64_Phdr);
    std::string body(code, '\0');
    const auto aligned_end = [&] {
        body.resize((body.size() + 8) / 8 * 8);
        return std::uint64_t{body.size()};
    };
    put(body, stand_in_code);
    body += mark.native();

    const auto table = aligned_end();
    std::string names = '\0' + soname + '\0';
    put(body, Elf64_Sym{});
    for (const std::string& symbol : symbols) {
        put(body, Elf64_Sym{static_cast<Elf64_Word>(names.size()), ELF64_ST_INFO(STB_GLOBAL, STT_FUNC), 0, 1,
                            code, sizeof stand_in_code});
        names += symbol + '\0';
    }
    const auto hash = aligned_end();
    const auto last = static_cast<Elf64_Word>(symbols.size());
    put(body, std::array<Elf64_Word, 4>{1, last + 1, last, 0});
    for (Elf64_Word next = 0; next < last; ++next) {
        put(body, next);
    }
    const auto strings = aligned_end();
    body += names;
    const auto dynamic = aligned_end();
    const std::array<Elf64_Dyn, 7> entries{{{DT_SONAME, {1}},
                                            {DT_HASH, {hash}},
                                            {DT_SYMTAB, {table}},
                                            {DT_SYMENT, {sizeof(Elf64_Sym)}},
                                            {DT_STRTAB, {strings}},
                                            {DT_STRSZ, {names.size()}},
                                            {DT_NULL, {0}}}};
    put(body, entries);

    const Elf64_Ehdr file{
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_DYN,
        .e_machine = stand_in_machine,
        .e_version = EV_CURRENT,
        .e_phoff = sizeof(Elf64_Ehdr),
        .e_ehsize = sizeof(Elf64_Ehdr),
        .e_phentsize = sizeof(Elf64_Phdr),
        .e_phnum = segments};
    const auto address = dynamic + page;
    std::string head;
    put(head, file);
    put(head, Elf64_Phdr{PT_LOAD, PF_R | PF_X, 0, 0, 0, dynamic, dynamic, page});
    put(head,
        Elf64_Phdr{PT_LOAD, PF_R | PF_W, dynamic, address, address, sizeof entries, sizeof entries, page});
    put(head,
        Elf64_Phdr{PT_DYNAMIC, PF_R | PF_W, dynamic, address, address, sizeof entries, sizeof entries, 8});
    put(head, Elf64_Phdr{PT_GNU_STACK, PF_R | PF_W});
    return body.replace(0, head.size(), head);
}

} // namespace

StandInDriver::StandInDriver(const fs::path& parent, Strings symbols) : folder_(parent, "gpuenv-driver") {
    append(symbols, first_calls);
    for (const char* soname : {"libcuda.so.1", "libnvidia-ml.so.1"}) {
        write_new_file(folder() / soname, stand_in_library(soname, symbols, folder() / "called"), 0755);
    }
    make_symlink("libcuda.so.1", folder() / "libcuda.so");
}

} // namespace gpuenv::probe
