#include "elf/edit.hpp"
#include "elf/facts.hpp"
#include "elf/symbols.hpp"
#include "oracle/commands.hpp"

namespace gpuenv::oracle {
namespace {

Json facts(const Json& request) {
    const auto found = elf::inspect(string_at(request, "file"));
    if (!found) {
        return nullptr;
    }
    Strings kernels;
    for (const auto& target : found->kernels.targets()) {
        kernels.push_back(target.str());
    }
    return {{"program", found->program},
            {"soname", found->soname},
            {"needed", found->needed},
            {"run_path", found->run_path.str()},
            {"executable_stack", found->executable_stack},
            {"python_extension", found->python_extension},
            {"mentions", found->mentions},
            {"must_open", found->must_open},
            {"kernels", kernels},
            {"ptx_isa", found->kernels.total().ptx_isa.str()}};
}

/// `defined` has those of the request's `NAME` or `NAME@VERSION` references that the file satisfies.
Json symbols(const Json& request) {
    const MappedFile file(string_at(request, "file"));
    const auto object = elf::Object::try_parse(file.bytes()).value();
    const elf::Symbols table(object);
    Strings imports;
    for (const auto& import : table.imports()) {
        imports.push_back(
            fmt::format("{} {} {}", import.name, import.version, import.weak ? "weak" : "strong"));
    }
    Strings needs;
    for (const auto& need : table.version_needs()) {
        needs.push_back(fmt::format("{} {}", need.library, need.version));
    }
    auto defined = request.value("references", Strings());
    std::erase_if(defined, [&](const std::string& reference) {
        const auto [name, version] = cut(reference, "@");
        return !table.defines({name, version});
    });
    return {{"imports", imports}, {"exports", table.exports()}, {"needs", needs}, {"defined", defined}};
}

Json edit(const Json& request) {
    elf::apply({binary::RunPath::parse(string_at(request, "run_path")), request.value("clear_stack", false)},
               string_at(request, "file"));
    return nullptr;
}

} // namespace

Commands elf_commands() {
    return {{"edit", edit}, {"facts", facts}, {"symbols", symbols}};
}

} // namespace gpuenv::oracle
