#include "link/survey.hpp"

#include <span>

namespace gpuenv::link {
namespace {

/// Wheels may carry extension modules for other interpreters than this one.
bool is_for_this_python(const Node& node, const std::string& python) {
    if (const auto tag = node.is_dll() ? cut(base_name(node.path), ".cp").second : ""; !tag.empty()) {
        return tag.starts_with(replace_all(python, ".", "") + "-");
    }
    const auto tag = cut(base_name(node.path), ".cpython-").second;
    return tag.empty() || tag.starts_with(replace_all(python, ".", "") +
                                          (Dotted::leading(python) < Dotted{3, 8} ? "m-" : "-"));
}

} // namespace

Survey::Survey(const Environment& given, Search host)
    : environment(given), binder(given), host_(std::move(host)) {
    const auto& packages = environment.packages;
    std::vector<Imports> imports(packages.size());
    parallel_for(packages.size(), core_count(), [&](std::size_t i) {
        if (packages[i].is(Ecosystem::pypi) && !packages[i].is_provider() && !packages[i].binaries.empty()) {
            imports[i] = follow_imports(environment, packages[i]);
        }
    });
    for (std::size_t i = 0; i < packages.size(); ++i) {
        survey_package(packages[i], imports[i]);
    }
    follow_dlopens();
}

/// An extension may count on another package's library being loaded already, as torch's are by
/// `import torch`. The link plan puts such a library's folder on the run path.
std::string Survey::elsewhere(const std::string& name, const Node& asker) const {
    const auto& knowledge = environment.knowledge;
    if (knowledge.is_the_hosts(name)) {
        return {};
    }
    auto copies = environment.named(name);
    std::erase_if(copies, [&](const Node* copy) {
        const auto& owner = *copy->package;
        if (&owner == asker.package) {
            return false;
        }
        if (!owner.is(Ecosystem::pypi)) {
            return !owner.is_provider() && dir_name(copy->path) != "lib";
        }
        return knowledge.system_libraries.contains(name) ||
               any_glob_matches(owner.facts.optional, Environment::own_path(*copy));
    });
    const auto best = std::ranges::min_element(copies, {}, [&](const Node* copy) {
        return std::pair(copy->package != asker.package, !copy->package->is_provider());
    });
    return best == copies.end() ? "" : (*best)->path;
}

Reach Survey::reach(const Node& node) const {
    const auto found = reached_.find(&node);
    return found == reached_.end() ? Reach::unused : found->second;
}

Root& Survey::load(const Package& user, const Node& node, Reach reach) {
    const auto* program = node.facts != nullptr && node.facts->program ? &node : environment.interpreter();
    auto process = std::make_unique<Process>(
        environment.tree, program,
        Search{host_.library_path, [this](const std::string& name, const Node& asker) {
                   const auto path = elsewhere(name, asker);
                   return path.empty() && host_.last_resort ? host_.last_resort(name, asker) : path;
               }});
    const auto* object = process->open_path(node.path);
    auto& root = roots.emplace_back(Root{&user, std::move(process), object, reach});
    if (reach != Reach::unused) {
        root.breaks = binder.breaks(*root.process, *object);
    }
    const bool is_plugin = std::ranges::any_of(root.breaks, [&](const Break& each) {
        return each.code == Code::missing_library &&
               any_glob_matches(environment.knowledge.plugin_libraries, each.subject);
    });
    if (is_plugin && reach == Reach::possible) {
        root.reach = Reach::unused;
    }
    return root;
}

const Node* Survey::chosen_variant(const Package& package) {
    const auto& one_of = package.facts.one_of;
    const auto* leader = one_of ? environment.package(one_of->follows) : nullptr;
    if (leader == nullptr || leader->facts.cuda.empty()) {
        return nullptr;
    }
    const auto& cuda = leader->facts.cuda;
    for (auto minor = static_cast<int>(cuda[1]); minor >= 0; --minor) {
        const auto file = replace_all(replace_all(one_of->file, "{major}", std::to_string(cuda[0])),
                                      "{minor}", std::to_string(minor));
        const auto found = std::ranges::find_if(
            package.binaries, [&](const Node* node) { return Environment::own_path(*node) == file; });
        if (found != package.binaries.end()) {
            return *found;
        }
    }
    const auto message = fmt::format("{} has no build for CUDA {}, which {} uses", package.title(),
                                     cuda.str(), leader->title());
    obstacles.push_back({Finding::error(Code::missing_variant, message), &package, leader});
    return nullptr;
}

void Survey::survey_package(const Package& package, const Imports& imports) {
    const auto first_root = roots.size();
    const auto* variant = chosen_variant(package);
    // conda's and NVIDIA's packages are judged where something loads them, or when the recipe asks for them.
    const bool judged = package.pin.is_direct() || (package.is(Ecosystem::pypi) && !package.is_provider());
    std::set<const Node*> covered;
    for (const bool entry_points : {true, false}) {
        for (const auto* node : package.binaries) {
            const auto& path = Environment::own_path(*node);
            const bool named = node == variant || node == environment.interpreter() ||
                               any_glob_matches(package.facts.loads, path);
            if ((named || node->facts->python_extension || node->facts->program) != entry_points ||
                (covered.contains(node) && !entry_points)) {
                continue;
            }
            const bool optional = !judged || any_glob_matches(package.facts.optional, path) ||
                                  contains(path, "/stubs/") ||
                                  !is_for_this_python(*node, environment.lock.python()) ||
                                  (package.pin.artifact.name == "python" && package.is(Ecosystem::conda));
            const auto& root = load(package, *node,
                                    named      ? Reach::certain
                                    : optional ? Reach::unused
                                               : Reach::possible);
            if (entry_points) {
                for (const auto* object : Process::closure(*root.object)) {
                    covered.insert(object->node);
                }
            }
        }
    }
    settle_reach(package, imports, first_root);
    binder.release_pages();
}

/// A root is certain when importing the package loads it, or when the package has no other way in.
void Survey::settle_reach(const Package& package, const Imports& imports, std::size_t first_root) {
    const std::span mine(roots.begin() + static_cast<std::ptrdiff_t>(first_root), roots.end());
    const bool has_extensions = std::ranges::any_of(
        mine, [](const Root& root) { return root.object->node->facts->python_extension; });
    std::vector<Root*> doors;
    for (auto& root : mine) {
        const auto& facts = *root.object->node->facts;
        root.is_named = imports.named.contains(root.object->node);
        if (imports.eager.contains(root.object->node) &&
            (root.reach == Reach::possible || !root.breaks.empty())) {
            root.reach = Reach::certain;
        }

        if (root.reach != Reach::unused &&
            (has_extensions ? facts.python_extension : package.pin.is_direct())) {
            doors.push_back(&root);
        }
    }
    // A library that the next round may add does not make a way in broken.
    const auto& knowledge = environment.knowledge;
    const auto is_broken = [&](const Root* root) {
        return std::ranges::any_of(root->breaks, [&](const Break& each) {
            return each.code != Code::missing_library ||
                   (!knowledge.system_libraries.contains(each.subject) &&
                    knowledge.cuda.library_of(each.subject) == nullptr);
        });
    };
    if (doors.size() == 1 || std::ranges::all_of(doors, is_broken)) {
        for (auto* root : doors) {
            // A dependency with a fall-back in Python works without its accelerator.
            if (package.pin.is_direct() || !imports.guarded.contains(root->object->node)) {
                root->reach = Reach::certain;
            }
        }
    }
}

/// NVIDIA's libraries are opened by name: those that recipes/ lists for a package, those that a
/// binary's strings name, and the parts of a front library. Each becomes a root of its user's.
void Survey::follow_dlopens() {
    const auto& cuda = environment.knowledge.cuda;
    const auto open = [&](const Package& user, const std::string& name, Reach reach) {
        for (const auto* copy : environment.named(name)) {
            const auto* target = environment.tree.open(copy->path);
            if (!(copy->package->is_provider() || copy->package == &user) ||
                any_glob_matches(copy->package->facts.optional, Environment::own_path(*copy)) ||
                this->reach(*target) >= reach) {
                continue;
            }
            reached_[target] = reach;
            load(user, *copy, reach);
        }
    };
    for (const auto& package : environment.packages) {
        for (const auto& need : lock::needs_of(package.facts, cuda)) {
            open(package, need.soname, Reach::certain);
        }
    }
    for (std::size_t i = 0; i < roots.size(); ++i) { // NOLINT(modernize-loop-convert): it grows
        const auto reach = roots[i].reach;
        for (const auto* object :
             reach == Reach::unused ? std::vector<const Loaded*>() : Process::closure(*roots[i].object)) {
            const auto& node = *object->node;
            reached_[&node] = std::max(reached_[&node], reach);
            for (const auto& name : node.facts->mentions) {
                if (cuda.library_of(name) != nullptr) {
                    open(*node.package, name, reach);
                }
            }
            const auto* library = cuda.library_of(node.facts->soname);
            if (library == nullptr || !library->single) {
                continue;
            }
            for (const auto& owner : environment.packages) {
                for (const auto* part : owner.is_provider() || &owner == node.package
                                            ? owner.binaries
                                            : std::vector<const Node*>()) {
                    if (any_glob_matches(library->parts, part->facts->soname)) {
                        open(*node.package, part->facts->soname, reach);
                    }
                }
            }
        }
    }
}

} // namespace gpuenv::link
