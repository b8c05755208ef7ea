#include "link/loader.hpp"

#include "elf/facts.hpp"
#include "elf/symbols.hpp"
#include "oracle/commands.hpp"

namespace gpuenv::oracle {
namespace {

void add_folder(const fs::path& root, link::Tree& tree, std::deque<binary::Facts>& facts) {
    for (const auto& entry : fs::recursive_directory_iterator(root)) {
        const auto path = entry.path().lexically_relative(root).string();
        if (entry.is_symlink()) {
            tree.add({.path = path, .link = fs::read_symlink(entry.path()).string()});
        } else if (const auto found = entry.is_regular_file() ? elf::inspect(entry.path()) : std::nullopt) {
            tree.add({.path = path, .facts = &facts.emplace_back(*found), .run_path = found->run_path});
        }
    }
}

bool is_whole(const link::Process& process) {
    return std::ranges::all_of(process.objects(), [](const link::Loaded& object) {
        return std::ranges::all_of(object.needed, [](const auto& edge) {
            return edge.second != nullptr || edge.first == "libc.so.6";
        });
    });
}

/// Starts `program` in the folder `root`, then makes each call of `opens`: [caller, name], where the
/// caller counts back from the newest object. Answers with the objects after each step; the first step
/// that fails gives null, and is the last.
Json load(const Json& request) {
    link::Tree tree;
    std::deque<binary::Facts> facts;
    add_folder(string_at(request, "root"), tree, facts);
    link::Process process(tree, tree.open(string_at(request, "program")),
                          {request.value("library_path", Strings()), {}});

    auto steps = Json::array();
    const auto record = [&](bool found) {
        Strings paths;
        for (const auto& object : process.objects()) {
            paths.push_back(object.node->path);
        }
        steps.push_back(found && is_whole(process) ? Json(paths) : Json());
    };
    record(true);
    for (const auto& call : request.at("opens")) {
        if (steps.back().is_null()) {
            break;
        }
        const auto& objects = process.objects();
        const auto& caller = objects[objects.size() - 1 - call.at(0).get<std::size_t>() % objects.size()];
        record(process.open(call.at(1).get<std::string>(), &caller) != nullptr);
    }
    return steps;
}

/// The symbols of `object` that nothing in the process defines, glibc's versioned ones apart.
Strings unbound_symbols(const link::Process& process, const link::Loaded& object, const fs::path& root) {
    const MappedFile own(root / object.node->path);
    const auto own_object = elf::Object::try_parse(own.bytes()).value();
    auto imports = elf::Symbols(own_object).imports();
    for (const auto& other : process.objects()) {
        const MappedFile mapped(root / other.node->path);
        const auto parsed = elf::Object::try_parse(mapped.bytes()).value();
        const elf::Symbols symbols(parsed);
        std::erase_if(imports, [&](const binary::Import& import) {
            return import.weak || import.version.starts_with("GLIBC_") || symbols.defines(import);
        });
    }
    Strings names;
    for (const auto& import : imports) {
        names.emplace_back(import.name);
    }
    return names;
}

/// Opens each library below `root` in a fresh process of `program`.
Json load_each(const Json& request) {
    const fs::path root = string_at(request, "root");
    link::Tree tree;
    std::deque<binary::Facts> facts;
    add_folder(root, tree, facts);
    Json answers;
    for (const auto& node : tree.nodes()) {
        if (node.facts == nullptr || node.facts->program) {
            continue;
        }
        link::Process process(tree, tree.open(string_at(request, "program")), {});
        const auto* opened = process.open_path(node.path);
        Strings files;
        Strings outside;
        for (const auto& object : process.objects()) {
            files.push_back(object.node->path);
            for (const auto& [name, library] : object.needed) {
                if (library == nullptr) {
                    add_once(outside, name);
                }
            }
        }
        answers[node.path] = {
            {"files", files}, {"outside", outside}, {"unbound", unbound_symbols(process, *opened, root)}};
    }
    return answers;
}

} // namespace

Commands loader_commands() {
    return {{"load", load}, {"load-each", load_each}};
}

} // namespace gpuenv::oracle
