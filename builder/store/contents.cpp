#include "store/contents.hpp"

#include "elf/facts.hpp"
#include "support/crc.hpp"
#include "support/json.hpp"

#include <fcntl.h>
#include <sys/stat.h>

namespace gpuenv::store {
namespace {

Json to_json(const Binary& binary) {
    const auto& facts = binary.facts;
    Json containers = Json::array();
    for (const auto& [targets, sum] : facts.kernels.containers) {
        containers.push_back({{"targets", mapped(targets, &binary::KernelTarget::str)},
                              {"count", sum.count},
                              {"bytes", sum.bytes},
                              {"ptx_bytes", sum.ptx_bytes},
                              {"ptx_isa", sum.ptx_isa.str()}});
    }
    Json json{{"program", facts.program},
              {"soname", facts.soname},
              {"needed", facts.needed},
              {"run_path", facts.run_path.str()},
              {"original_run_path", binary.original_run_path.str()},
              {"executable_stack", facts.executable_stack},
              {"stack_cleared", binary.stack_cleared},
              {"python_extension", facts.python_extension},
              {"calls_dlopen", facts.calls_dlopen},
              {"mentions", facts.mentions},
              {"must_open", facts.must_open},
              {"containers", containers},
              // Earlier releases that share the store read these.
              {"kernels", mapped(facts.kernels.targets(), &binary::KernelTarget::str)},
              {"ptx_isa", facts.kernels.total().ptx_isa.str()},
              {"kernel_bytes", facts.kernels.total().bytes}};
    if (facts.format != binary::Format::elf || facts.largest_page != 0) {
        json.update({{"format", facts.format},
                     {"largest_page", facts.largest_page},
                     {"oldest_system", facts.oldest_system.str()}});
    }
    return json;
}

binary::Kernels kernels_from(const Json& json, const fs::path& file) {
    // An earlier release kept only the sum of all containers.
    if (!json.contains("containers") && !json.at("kernels").empty()) {
        return elf::inspect(file).value_or(binary::Facts()).kernels;
    }
    binary::Kernels kernels;
    for (const auto& each : json.value("containers", Json::array())) {
        binary::KernelTargets targets;
        for (const auto& target : each.at("targets")) {
            targets.insert(binary::KernelTarget::parse(target.get<std::string>()));
        }
        kernels.containers[targets] = {each.at("count"), each.at("bytes"), each.at("ptx_bytes"),
                                       Dotted::leading(string_at(each, "ptx_isa"))};
    }
    return kernels;
}

Binary binary_from(const Json& json, const fs::path& file) {
    Binary binary;
    auto& facts = binary.facts;
    json.at("program").get_to(facts.program);
    json.at("soname").get_to(facts.soname);
    json.at("needed").get_to(facts.needed);
    facts.run_path = binary::RunPath::parse(string_at(json, "run_path"));
    binary.original_run_path = binary::RunPath::parse(string_at(json, "original_run_path"));
    json.at("executable_stack").get_to(facts.executable_stack);
    json.at("stack_cleared").get_to(binary.stack_cleared);
    json.at("python_extension").get_to(facts.python_extension);
    json.at("calls_dlopen").get_to(facts.calls_dlopen);
    json.at("mentions").get_to(facts.mentions);
    json.at("must_open").get_to(facts.must_open);
    facts.kernels = kernels_from(json, file);
    facts.format = json.value("format", binary::Format::elf);
    facts.largest_page = json.value("largest_page", 0U);
    facts.oldest_system = Dotted::leading(string_at(json, "oldest_system"));
    return binary;
}

} // namespace

// The first line is JSON. Members, of which there can be tens of thousands, follow as lines of
// `FLAGS SIZE CRC PATH<tab>LINK`.
std::string to_manifest(const Contents& contents) {
    Json binaries = Json::array();
    for (const auto& [path, binary] : contents.binaries) {
        binaries.push_back(Json::array({path, to_json(binary)}));
    }
    auto text = to_text({{"sha256", contents.sha256.hex()},
                         {"size", contents.archive_size},
                         {"members", contents.members.size()},
                         {"files", contents.files ? contents.files->hex() : ""},
                         {"binaries", binaries}},
                        false);
    for (const auto& member : contents.members) {
        text += fmt::format("{}{} {} {} {}\t{}\n", member.executable ? 'x' : '-', member.elf ? 'e' : '-',
                            member.size, member.crc, member.path, member.link);
    }
    return text;
}

Contents from_manifest(std::string_view text, fs::path root) {
    auto [head, lines] = cut(text, "\n");
    const auto json = parse_json(head, "a manifest in the store");
    const sources::Unpacked unpacked{std::move(root), {}};
    Contents contents{unpacked, Sha256::parse(string_at(json, "sha256")),
                      json.at("size").get<std::uint64_t>()};
    contents.files = Sha256::try_parse(string_at(json, "files"));
    for (const auto& entry : json.at("binaries")) {
        const auto path = entry.at(0).get<std::string>();
        contents.binaries.emplace(path, binary_from(entry.at(1), contents.root / path));
    }
    while (lines.size() > 3) {
        const auto [line, rest] = cut(lines.substr(3), "\n");
        const auto [size, after_size] = cut(line, " ");
        const auto [crc, names] = cut(after_size, " ");
        const auto [path, link] = cut(names, "\t");
        contents.members.push_back({std::string(path), parse_number(size).value_or(0), lines[0] == 'x',
                                    lines[1] == 'e', std::string(link),
                                    static_cast<std::uint32_t>(parse_number(crc).value_or(0))});
        lines = rest;
    }
    if (json.at("members") != contents.members.size() || !text.ends_with('\n')) {
        throw archive_error("a manifest in the store is cut short");
    }
    return contents;
}

std::optional<Contents> read_entry(const fs::path& folder) {
    try {
        const auto manifest = try_read_file(folder / "manifest");
        return manifest ? std::optional(from_manifest(*manifest, folder / "files")) : std::nullopt;
    } catch (const std::exception&) {
        return std::nullopt;
    }
}

Strings damaged_members(const Contents& contents, Scrutiny scrutiny) {
    const auto time_of = [](const struct stat& status) {
        return std::pair(status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
    };
    const auto crc_of_file = [](const fs::path& file) {
        std::uint32_t crc = 0;
        FileStream stream(file);
        for (auto chunk = stream.next(); !chunk.empty(); chunk = stream.next()) {
            crc = crc_of(crc, chunk);
        }
        return crc;
    };
    struct stat manifest{};
    ::stat((contents.root.parent_path() / "manifest").c_str(), &manifest);
    OpenFolder folder;
    Strings damaged;
    for (const auto& member : contents.members) {
        struct stat status{};
        const auto path = join_path(contents.root.native(), member.path);
        if (const auto [parent, name] = folder.of(path);
            member.link.empty() &&
            (::fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
             std::cmp_not_equal(status.st_size, member.size) ||
             ((scrutiny == Scrutiny::every_byte || time_of(status) > time_of(manifest)) &&
              crc_of_file(path) != member.crc))) {
            damaged.push_back(member.path);
        }
    }
    return damaged;
}

} // namespace gpuenv::store
