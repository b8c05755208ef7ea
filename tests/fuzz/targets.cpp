#include "fuzz/targets.hpp"

#include "archive/zip.hpp"
#include "common/error.hpp"
#include "elf/edit.hpp"
#include "elf/facts.hpp"
#include "elf/symbols.hpp"
#include "lock/lock.hpp"
#include "macho/facts.hpp"
#include "pe/facts.hpp"
#include "pe/image.hpp"
#include "recipe/requirements_file.hpp"
#include "sources/conda/match_spec.hpp"
#include "sources/conda/repodata.hpp"
#include "sources/pypi/metadata.hpp"
#include "sources/pypi/page.hpp"
#include "support/chunked_stream.hpp"

#include <array>
#include <stdexcept>

namespace gpuenv::fuzz {
namespace {

void expect(bool holds, const char* rule) {
    if (!holds) {
        throw std::logic_error(rule);
    }
}

/// For what gpuenv wrote itself, a refusal is a fault too.
template <class Work>
auto unrefused(Work work) {
    try {
        return work();
    } catch (const Error& error) {
        throw std::logic_error(error.what());
    }
}

template <class Work>
void may_refuse(Work work) {
    try {
        work();
    } catch (const Error&) { // NOLINT(bugprone-empty-catch): a refusal is an answer
    }
}

/// A file that holds `bytes` until the next call.
fs::path on_disk(std::string_view bytes) {
    static const TempFolder folder(fs::temp_directory_path(), "gpuenv-fuzz-");
    const auto path = folder.path() / "input.so";
    fs::remove(path);
    write_new_file(path, bytes);
    return path;
}

void elf_file(std::string_view bytes) {
    const auto object = elf::Object::try_parse(bytes);
    if (!object) {
        return;
    }
    const elf::Symbols symbols(*object);
    for (const auto& import : symbols.imports()) {
        symbols.defines(import);
    }
    for (const auto name : symbols.exports()) {
        symbols.defines({name});
    }
    if (const auto file = on_disk(bytes); elf::inspect(file)) {
        const std::array<Strings, 3> paths{{{}, {"$ORIGIN"}, {"$ORIGIN/" + std::string(200, 'x')}}};
        elf::apply({{binary::RunPath::Tag::rpath, paths.at(bytes.back() & 1U ? 2 : bytes.size() % 2)}, true},
                   file);
    }
}

void pe_file(std::string_view bytes) {
    if (pe::inspect(on_disk(bytes), "x86_64")) {
        const pe::Image image(bytes);
        for (const auto name : image.exports()) {
            expect(name.starts_with('#') || image.defines({name}), "an export is defined");
        }
        image.defines({"#7"});
    }
}

void macho_file(std::string_view bytes) {
    for (const auto& cpu : macho::cpus_of(bytes)) {
        macho::inspect(on_disk(bytes), cpu);
    }
}

void fatbin(std::string_view bytes) {
    binary::Kernels kernels;
    binary::list_kernels(File::open(on_disk(bytes)), 0, bytes.size(), kernels);
    for (const auto& target : kernels.targets()) {
        expect(unrefused([&] { return binary::KernelTarget::parse(target.str()); }) == target,
               "a kernel's name reads back");
    }
}

void zip(std::string_view bytes) {
    const auto files_of = [&](std::size_t chunk) {
        std::vector<std::pair<std::string, std::string>> files;
        ChunkedStream stream(bytes, chunk);
        archive::stream_zip(stream, [&](const std::string& name, Stream& contents) {
            files.emplace_back(name, contents.read_all(1 << 20));
        });
        return files;
    };
    may_refuse([&] {
        const auto range = [&](std::uint64_t offset, std::uint64_t count) {
            return std::string(bytes.substr(std::min<std::uint64_t>(offset, bytes.size()), count));
        };
        archive::read_zip_member(bytes.size(), range, [](std::string_view) { return true; }, 1 << 20);
    });
    const auto whole = files_of(bytes.size());
    expect(unrefused([&] { return files_of(1 + bytes.size() % 61); }) == whole,
           "a zip reads the same in any chunks");
}

template <class Version>
void versions_of(std::string_view text) {
    std::vector<Version> versions;
    for (const auto& line : split(text, '\n')) {
        if (const auto version = versions.size() < 4 ? Version::try_parse(line) : std::nullopt) {
            expect(Version::try_parse(version->str()) == version, "a version reads back");
            versions.push_back(*version);
        }
    }
    for (const auto& a : versions) {
        for (const auto& b : versions) {
            expect((a < b) == (b > a), "the order is antisymmetric");
            for (const auto& c : versions) {
                expect(a > b || b > c || a <= c, "the order is transitive");
            }
        }
    }
}

void versions(std::string_view text) {
    versions_of<pypi::Version>(text);
    versions_of<conda::Version>(text);
    const auto [clauses, candidate] = cut(text, "\n");
    pypi::Specifiers::parse_published(clauses).contains(pypi::Version::parse(candidate));
}

void markers(std::string_view text) {
    static const auto environment = pypi::environment_for("3.11.9");
    const auto marker = pypi::Marker::parse(text);
    const bool holds = marker.holds(environment, "gpu");
    expect(unrefused([&] { return pypi::Marker::parse(marker.str()).holds(environment, "gpu"); }) == holds,
           "a marker reads back");
}

void match_specs(std::string_view text) {
    const auto [written, candidate] = cut(text, "\n");
    const auto spec = conda::MatchSpec::parse(written);
    const auto again = unrefused([&] { return conda::MatchSpec::parse(spec.str()); });
    const auto version = conda::Version::parse(candidate);
    expect(spec.matches(version, "h1_0") == again.matches(version, "h1_0"), "a match spec reads back");
}

void requirements(std::string_view text) {
    pypi::Metadata::parse(text);
    may_refuse([&] {
        const auto requirement = pypi::Requirement::parse(text);
        expect(unrefused([&] { return pypi::Requirement::parse(requirement.str()); }).name ==
                   requirement.name,
               "a requirement reads back");
    });
    // An include would make the fuzzer read this machine's files.
    if (!contains(text, "-r") && !contains(text, "-c")) {
        auto recipe = recipe::Recipe::at("/requirements.txt");
        recipe::parse_requirements(text, recipe.file(), {{"TOKEN", "secret"}}, recipe);
    }
}

void index_pages(std::string_view text) {
    if (contains(text, "\"packages")) {
        const auto file = on_disk(text);
        fs::remove_all(file.string() + ".cut");
        const conda::Repodata repodata(file, "noarch");
        for (const auto& name : repodata.names()) {
            repodata.records(name);
        }
        return;
    }
    for (const auto& link : pypi::parse_page(text, "app").links) {
        expect(!contains(link.file, "/"), "a file's name is no path");
        may_refuse([&] { fetch::Url::parse("http://127.0.0.1/simple/app/").resolve(link.href).origin(); });
    }
}

void lock(std::string_view text) {
    const auto read = lock::parse_lock(text, "app.lock");
    read.python();
    read.cuda();
    for (const auto& pin : read.pins) {
        read.chain_to(pin);
    }
    const auto written = to_text(read);
    expect(unrefused([&] { return to_text(lock::parse_lock(written, "app.lock")); }) == written,
           "a lock reads back");
}

} // namespace

void run_target(const std::string& name, std::string_view bytes) {
    static const std::map<std::string, void (*)(std::string_view)> targets{{"elf", elf_file},
                                                                           {"pe", pe_file},
                                                                           {"macho", macho_file},
                                                                           {"fatbin", fatbin},
                                                                           {"zip", zip},
                                                                           {"versions", versions},
                                                                           {"markers", markers},
                                                                           {"match-specs", match_specs},
                                                                           {"requirements", requirements},
                                                                           {"index-pages", index_pages},
                                                                           {"lock", lock}};
    may_refuse([&] { targets.at(name)(bytes); });
}

} // namespace gpuenv::fuzz
