#include "link/plan.hpp"

#include "binary/soname.hpp"
#include "common/activation.hpp"

namespace gpuenv::link {
namespace {

struct CudaFile {
    const Node* node; ///< the file or link that has the soname as its name
    const recipe::Library* library;
    binary::Soname soname;
};

/// NVIDIA's libraries under their own sonames, the newest CUDA first.
std::vector<CudaFile> cuda_files(const Environment& environment) {
    std::vector<CudaFile> files;
    for (const auto& package : environment.packages) {
        for (const auto* binary : package.binaries) {
            const auto& name = binary->facts->soname;
            const auto* library = environment.knowledge.cuda.library_of(name);
            const auto copies = library != nullptr ? environment.named(name) : std::vector<const Node*>();
            const auto own = std::ranges::find(copies, &package, &Node::package);
            if (own != copies.end() && environment.tree.open((*own)->path) == binary) {
                files.push_back({*own, library, binary::Soname::parse(name)});
            }
        }
    }
    std::ranges::stable_sort(files, std::greater(),
                             [](const CudaFile& file) { return file.node->package->facts.cuda; });
    return files;
}

void add_link(Environment& environment, const std::string& path, const Node& target) {
    environment.tree.add(
        {.path = path, .link = path_from(dir_name(path), target.path), .package = target.package});
}

/// The full version of each front library of `library`, vendored ones included.
std::set<Dotted> front_versions(const Environment& environment, const recipe::Library& library) {
    std::set<Dotted> versions;
    for (const auto& package : environment.packages) {
        if (has(package.pin.provides, library.name)) {
            versions.insert(Dotted::leading(package.pin.artifact.version).first(3));
        }
        for (const auto* binary : package.binaries) {
            if (const auto name = binary::Soname::try_parse(base_name(binary->path));
                name && name->version().size() >= 3 &&
                environment.knowledge.cuda.library_of(name->str()) == &library) {
                versions.insert(name->version().first(3));
            }
        }
    }
    return versions;
}

/// cuDNN asks for its parts by its own full version first, and some libraries ask for others with
/// no version at all. A name that the prefix does not answer to would be answered by the host.
void add_aliases(Environment& environment, const std::vector<CudaFile>& files) {
    std::set<std::string> bare_names;
    std::map<const recipe::Library*, std::set<Dotted>> fronts;
    for (const auto& [node, library, soname] : files) {
        if (soname.vendored()) {
            continue;
        }
        const auto bare = join_path(dir_name(node->path), soname.stem() + ".so");
        if (node->package->is_provider() && bare_names.insert(soname.stem()).second) {
            add_link(environment, bare, *node);
        }
        if (!library->single) {
            continue;
        }
        if (!fronts.contains(library)) {
            fronts[library] = front_versions(environment, *library);
        }
        for (const auto& version : fronts[library]) {
            for (const std::size_t numbers : {2, 3}) {
                if (version[0] == soname.version()[0]) {
                    add_link(environment, bare + "." + version.first(numbers).str(), *node);
                }
            }
        }
    }
}

/// A library opens its parts by their own names, which vendoring has changed. Returns the folders of the
/// links.
Strings name_vendored_parts(Environment& environment, const std::vector<CudaFile>& files) {
    Strings folders;
    for (const auto& [node, library, soname] : files) {
        const auto name = fmt::format("{}.so.{}", soname.stem(), soname.version().first(2).str());
        if (soname.vendored() && !library->single && any_glob_matches(library->parts, name) &&
            environment.named(name).empty()) {
            add_link(environment, join_path(dir_name(node->path), name), *node);
            add_once(folders, std::string(dir_name(node->path)));
        }
    }
    return folders;
}

/// Whether a package holds a library's files itself, or is a part that its provider brings along.
bool belongs_to(const Package& package, const recipe::Library& library, const Environment& environment) {
    return has(package.pin.provides, library.name) || package.is(Ecosystem::redist) ||
           environment.lock.has_parent(
               package.pin, [&](const lock::Pin& parent) { return has(parent.provides, library.name); });
}

bool is_served(const Package& package, const recipe::Library& library, const Environment& environment) {
    return has(package.facts.opens_with_cuda, library.name) &&
           std::ranges::any_of(environment.lock.pins, [&](const lock::Pin& pin) {
               return has(pin.provides, library.name) &&
                      (package.pin.is_direct() || pin.is_wanted_by(package.pin));
           });
}

bool add_cuda_root(Environment& environment) {
    std::vector<std::pair<std::string, const Node*>> tools;
    for (const auto& entry : environment.knowledge.cuda.libraries) {
        const auto& library = entry.second;
        if (std::ranges::none_of(environment.packages, [&](const Package& package) {
                return has(package.facts.opens, library.name) || is_served(package, library, environment);
            })) {
            continue;
        }
        for (const auto& tool : library.tools) {
            for (const auto& node : environment.tree.nodes()) {
                if (node.path.ends_with(tool) && belongs_to(*node.package, library, environment)) {
                    tools.emplace_back(join_path(cuda_root, tool), &node);
                }
            }
        }
    }
    // Each source has NVVM in another place, and its users look only for a name with a version.
    for (const auto& package : environment.packages) {
        for (const auto* binary : tools.empty() ? std::vector<const Node*>() : package.binaries) {
            if (binary->facts->soname.starts_with("libnvvm.so.")) {
                tools.emplace_back(join_path(cuda_root, "nvvm/lib64/" + binary->facts->soname), binary);
            }
        }
    }
    // With two CUDAs in the prefix, the older one's output runs on every driver that the prefix does.
    std::ranges::stable_sort(tools, {}, [](const auto& tool) {
        return Dotted::leading(tool.second->package->pin.artifact.version);
    });
    for (const auto& [path, node] : tools) {
        add_link(environment, path, *node);
    }
    return !tools.empty();
}

/// Build tools look for all of CUDA below CUDA_HOME, but each wheel has folders of its own, and so has conda.
void gather_toolkit(Environment& environment) {
    if (environment.tree.open(common::nvcc_file) == nullptr) {
        return;
    }
    std::set<std::string> taken;
    std::vector<std::pair<std::string, const Node*>> headers;
    std::vector<const Node*> libraries;
    for (const auto& node : environment.tree.nodes()) {
        const bool is_wheels = glob_matches("lib/python3*/site-packages/nvidia/*", node.path);
        const std::string header(cut(node.path, "include/").second);
        if (node.path.starts_with("include/")) {
            taken.emplace(cut(header, "/").first);
        } else if (!header.empty() && !header.ends_with(".py") &&
                   (is_wheels || node.path.starts_with("targets/"))) {
            headers.emplace_back(header, &node);
        } else if (is_wheels && node.package->is_provider() &&
                   glob_matches("lib*.so", base_name(node.path))) {
            libraries.push_back(&node);
        }
    }
    // conda's go with its nvcc.
    std::ranges::stable_partition(headers,
                                  [](const auto& each) { return each.second->path.starts_with("targets/"); });
    for (const auto& [header, node] : headers) {
        const std::string top(cut(header, "/").first);
        if (taken.insert(top).second) {
            const auto target = node->path.substr(0, node->path.size() - header.size()) + top;
            add_link(environment, "include/" + top, {.path = target, .package = node->package});
        }
    }
    for (const auto* node : libraries) {
        add_link(environment, join_path("lib", base_name(node->path)), *node);
    }
}

Strings folders_of_needed(const Loaded& object) {
    Strings folders;
    for (const auto& [name, library] : object.needed) {
        if (library != nullptr) {
            add_once(folders, library->origin);
        }
    }
    return folders;
}

} // namespace

binary::RunPath reaching(binary::RunPath path, std::string_view origin, const Strings& folders) {
    for (const auto& folder : folders) {
        if (std::ranges::none_of(path.entries, [&](const std::string& entry) {
                return binary::expand_entry(entry, origin) == folder;
            })) {
            path.entries.push_back(binary::origin_entry(origin, folder));
        }
    }
    return path;
}

Plan plan_cuda(Environment& environment) {
    const bool is_windows = environment.scheme().is_windows();
    Plan plan{{is_windows ? "Library/bin" : "lib"}};
    const auto files = cuda_files(environment);
    for (const auto& file : files) {
        if (file.node->package->is_provider()) {
            add_once(plan.folders, std::string(dir_name(file.node->path)));
        }
    }
    if (!is_windows) {
        add_aliases(environment, files);
        for (const auto& folder : name_vendored_parts(environment, files)) {
            add_once(plan.folders, folder);
        }
        gather_toolkit(environment);
    }
    plan.has_cuda_root = add_cuda_root(environment);
    for (const auto& package : environment.packages) {
        if (std::ranges::any_of(package.facts.opens_with_cuda, [&](const std::string& name) {
                const auto& library = environment.knowledge.cuda.libraries.at(name);
                return !library.tools.empty() && is_served(package, library, environment);
            })) {
            plan.served.push_back(&package);
        }
    }
    if (const auto* interpreter = environment.interpreter(); interpreter != nullptr && !is_windows) {
        environment.tree.find(interpreter->path)->run_path =
            reaching(interpreter->run_path, "bin", plan.folders);
    }
    return plan;
}

void complete_plan(Environment& environment, const Survey& survey, recipe::RunPathMode mode, Plan& plan) {
    const bool overridable = mode == recipe::RunPathMode::overridable;
    const bool inherited = !overridable && environment.interpreter() != nullptr;
    for (const auto& root : survey.roots) {
        const auto& facts = *root.object->node->facts;
        if (root.reach == Reach::unused || facts.program ||
            (root.reach == Reach::possible && !facts.python_extension)) {
            continue;
        }
        for (const auto* object : Process::closure(*root.object)) {
            // A wheel's own copy of an NVIDIA library serves everyone when no package provides another.
            if (const auto& soname = object->node->facts->soname;
                object->found_elsewhere ||
                (environment.knowledge.cuda.library_of(soname) != nullptr &&
                 !binary::Soname::parse(soname).vendored() && environment.named(soname).size() == 1)) {
                add_once(plan.folders, object->origin);
            }
        }
    }
    if (environment.scheme().is_windows()) {
        return;
    }

    std::map<const Node*, Strings> wanted;
    for (const auto& root : survey.roots) {
        const auto closure = Process::closure(*root.object);
        const auto& program = *root.object->node;
        if (program.facts->program && (&program == environment.interpreter() ||
                                       std::ranges::any_of(closure, &Loaded::found_elsewhere))) {
            append(wanted[&program], plan.folders);
            for (const auto* object : closure) {
                if (object->found_elsewhere) {
                    wanted[&program].push_back(object->origin);
                }
            }
        }
        for (const auto* object : inherited ? std::vector<const Loaded*>() : closure) {
            append(wanted[object->node], folders_of_needed(*object));
            if (object->node->facts->calls_dlopen) {
                append(wanted[object->node], plan.folders);
            }
        }
    }
    for (auto& node : environment.tree.nodes()) {
        if (node.facts == nullptr || contains(node.path, "/stubs/")) {
            continue;
        }
        if (wanted.contains(&node)) {
            node.run_path = reaching(node.run_path, dir_name(node.path), wanted[&node]);
        }
        if (overridable && !node.run_path.entries.empty()) {
            node.run_path.tag = binary::RunPath::Tag::runpath;
        }
    }
}

} // namespace gpuenv::link
