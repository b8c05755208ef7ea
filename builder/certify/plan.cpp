#include "certify/plan.hpp"

#include "binary/soname.hpp"
#include "elf/symbols.hpp"
#include "prefix/contents.hpp"
#include "support/json.hpp"

namespace gpuenv::certify {
namespace {

/// A library this large carries its own copy of a compiler or a runtime, which can clash with another's.
constexpr std::uint64_t large_library = 64'000'000;
/// Each pair is imported in both orders, so five make twenty checks.
constexpr std::size_t most_native = 5;

bool is_framework(const link::Package& package) {
    return !package.facts.gpu_check.empty() || !package.facts.loaded_check.empty();
}

/// Other dependencies are imported only as their users do it: many do not import alone.
bool is_imported(const link::Package& package) {
    return package.is(Ecosystem::pypi) && !package.is_provider() &&
           (package.pin.is_direct() || is_framework(package));
}

/// The largest library of a package, or of a dependency that is imported only through it.
std::uint64_t native_size(const link::Environment& environment, const link::Package& package) {
    std::uint64_t largest = 0;
    for (const auto& other : environment.packages) {
        const bool behind = other.is(Ecosystem::pypi) && !other.is_provider() && !is_imported(other) &&
                            other.pin.is_wanted_by(package.pin);
        if (&other != &package && !behind) {
            continue;
        }
        for (const auto* binary : other.binaries) {
            largest = std::max<std::uint64_t>(largest, fs::file_size(binary->file));
        }
    }
    return std::max(largest, is_framework(package) ? large_library : 0);
}

Json imports(const link::Environment& environment, const recipe::Setup& setup) {
    Json list = Json::array();
    Strings modules;
    const auto add = [&](const std::string& module, const std::string& package) {
        if (!has(modules, module)) {
            modules.push_back(module);
            list.push_back({{"module", module}, {"package", package}, {"native", false}});
        }
    };
    std::multimap<std::uint64_t, std::size_t, std::greater<>> by_size;
    for (const auto& package : environment.packages) {
        const auto first = modules.size();
        for (const auto& module : is_imported(package) ? link::top_modules(package) : Strings()) {
            add(module, package.pin.artifact.name);
        }
        if (modules.size() > first) {
            by_size.emplace(native_size(environment, package), first);
        }
    }
    std::size_t native = 0;
    for (const auto& [size, index] : by_size) {
        list[index]["native"] = size >= large_library && ++native <= most_native;
    }
    for (const auto& module : setup.check_imports) {
        add(module, "");
    }
    return list;
}

/// For each package that the recipe names: its top module, and then its extension modules.
Json compiled_modules(const link::Environment& environment, const link::Linked& linked) {
    Json list = Json::array();
    for (const auto& package : environment.packages) {
        auto names = is_imported(package) && package.pin.is_direct() ? link::top_modules(package) : Strings();
        if (names.empty()) {
            continue;
        }
        names.resize(1);
        for (const auto* node : linked.extensions) {
            const auto path = package.in_site(node->path);
            const auto module = join_path(dir_name(path), cut(base_name(path), ".").first);
            if (node->package == &package && !path.empty() &&
                !any_glob_matches({"*.*", "*-*", "*/test*", "*_test*"}, module)) {
                add_once(names, replace_all(module, "/", "."));
            }
        }
        if (names.size() > 1) {
            list.push_back({{"package", package.pin.artifact.name}, {"names", names}});
        }
    }
    return list;
}

/// The last of `checks` that fits the package's release; null when none does.
template <class Check>
const Check* check_for(const link::Package& package, const std::vector<Check>& checks) {
    const auto& artifact = package.pin.artifact;
    const auto version =
        package.is(Ecosystem::pypi) ? pypi::Version::try_parse(artifact.version) : std::nullopt;
    const auto last = std::find_if(checks.rbegin(), checks.rend(), [&](const Check& each) {
        return version && any_glob_matches(each.names, artifact.name) &&
               each.versions.contains(version->base());
    });
    return last == checks.rend() ? nullptr : &*last;
}

void add_first_uses(const link::Environment& environment, Json& plan) {
    plan["lazy"] = plan["first_uses"] = Json::array();
    for (const auto& package : environment.packages) {
        const auto& artifact = package.pin.artifact;
        const auto* use = check_for(package, environment.knowledge.first_uses);
        if (use != nullptr && !use->lazy.empty()) {
            plan["lazy"].push_back({{"package", artifact.name}, {"names", use->lazy}});
        }
        if (use != nullptr && !use->script.empty()) {
            plan["first_uses"].push_back({{"package", artifact.name}, {"python", use->script}});
        }
    }
}

/// The target's, or else one that every release of CUDA from 10 to 13 can compile for.
Strings gpus_to_compile_for(const recipe::Target& target) {
    Strings archs;
    for (const auto& gpu : target.gpus) {
        add_once(archs, std::to_string(gpu.arch));
    }
    return archs.empty() ? Strings{"75"} : archs;
}

/// A frozen list of packages names them all, so being named says little of one that another package needs.
bool is_there_to_compile(const link::Environment& environment, const link::Package& package) {
    if (!package.facts.opens_with_cuda.empty()) {
        return std::ranges::any_of(environment.lock.pins, [&](const lock::Pin& pin) {
            return !pin.provides.empty() && pin.is_wanted_by(package.pin);
        });
    }
    return is_framework(package) ||
           std::ranges::none_of(package.pin.because, [](const auto& edge) { return edge.from.has_value(); });
}

Json compile_checks(const link::Environment& environment) {
    const auto is_there = [&](const std::string& part) {
        return std::ranges::any_of(environment.packages,
                                   [&](const auto& package) { return has(package.pin.provides, part); }) ||
               environment.tree.open("bin/" + part) != nullptr;
    };
    Json list = Json::array();
    for (const auto& package : environment.packages) {
        const auto* check = check_for(package, environment.knowledge.compile_checks);
        if (check != nullptr && std::ranges::all_of(check->with, is_there)) {
            list.push_back({{"package", package.pin.artifact.name},
                            {"python", check->script},
                            {"gpus", gpus_to_compile_for(environment.lock.target)},
                            {"optional", check->optional || !is_there_to_compile(environment, package)}});
        }
    }
    return list;
}

/// What a stand-in for the driver must have.
std::set<std::string> driver_symbols(const link::Environment& environment) {
    std::set<std::string> names;
    for (const auto& package : environment.packages) {
        for (const auto* binary : package.binaries) {
            if (std::ranges::none_of(binary->facts->needed, [&](const std::string& soname) {
                    return any_glob_matches(environment.knowledge.driver_libraries, soname);
                })) {
                continue;
            }
            const MappedFile file(binary->file);
            const auto object = elf::Object::try_parse(file.bytes()).value();
            for (const auto& import : elf::Symbols(object).imports()) {
                const auto name = import.name;
                if (name.starts_with("nvml") ||
                    (name.starts_with("cu") && name.size() > 2 && std::isupper(name[2]) != 0)) {
                    names.emplace(name);
                }
            }
        }
    }
    return names;
}

/// A library in a wheel's private folder is not offered to other packages, so it does not count.
std::set<std::string> provided(const link::Environment& environment, const link::Plan& plan) {
    const auto& knowledge = environment.knowledge;
    std::set<std::string> sonames;
    for (const auto& node : environment.tree.nodes()) {
        if (node.facts == nullptr || node.facts->soname.empty() || contains(node.path, "/stubs/")) {
            continue;
        }
        const auto& soname = node.facts->soname;
        if ((has(plan.folders, dir_name(node.path)) || knowledge.cuda.library_of(soname) != nullptr) &&
            !any_glob_matches(knowledge.base_libraries, soname)) {
            sonames.insert(soname);
        }
    }
    return sonames;
}

/// The probe picks its computation by this name. A companion such as cuBLASLt lacks the main library's
/// functions, so it goes by a name of its own and is only opened.
std::string planned_name(const link::UsedLibrary& used, const recipe::Cuda& cuda) {
    const auto stem = binary::Soname::parse(used.node->facts->soname).stem();
    const bool is_main = std::ranges::any_of(cuda.libraries.at(used.name).sonames, [&](const auto& entry) {
        return !entry.second.empty() && entry.second.front().starts_with(stem + ".so");
    });
    return is_main ? used.name : stem;
}

bool is_cuda_build(const link::Package& package) {
    return !package.pin.cuda.empty() || !package.facts.cuda.empty() || !package.facts.opens.empty();
}

} // namespace

bool uses_cuda(const link::Environment& environment, const link::Linked& linked) {
    return !environment.lock.cuda().empty() || !linked.libraries.empty() || linked.has_unread_libraries;
}

bool is_large_dependency(const link::Package& package) {
    return package.is(Ecosystem::pypi) && !package.is_provider() && !is_imported(package) &&
           std::ranges::any_of(package.binaries, [](const link::Node* binary) {
               return binary->placement->member->size >= large_library;
           });
}

std::string plan_with_additions(const std::string& earlier, const link::Environment& environment) {
    auto plan = parse_json(earlier, "the prefix's probe.json");
    plan["lock"] = prefix::lock_digest(environment.lock);
    Json now{{"imports", imports(environment, {})}, {"compile_checks", compile_checks(environment)}};
    add_first_uses(environment, now);
    const auto place_of = [&](const Json& entry) {
        return std::ranges::find_if(environment.packages, [&](const link::Package& package) {
            return package.is(Ecosystem::pypi) && entry.at("package") == package.pin.artifact.name;
        });
    };
    for (const auto& [key, entries] : now.items()) {
        auto all = plan.at(key).get<std::vector<Json>>();
        for (const auto& entry : entries) {
            if (place_of(entry)->is_read()) {
                std::erase_if(all, [&](const Json& old) { // `check.imports` may have named it
                    return key == "imports" && old.at("module") == entry.at("module");
                });
                all.push_back(entry);
            } else if (key == "compile_checks") { // one may have become optional
                std::ranges::replace_if(
                    all, [&](const Json& old) { return old.at("package") == entry.at("package"); }, entry);
            }
        }
        std::ranges::stable_sort(all, {}, place_of);
        plan[key] = all;
    }
    return to_text(plan);
}

std::string plan_text(const link::Environment& environment, const link::Linked& linked,
                      const recipe::Setup& setup) {
    Json plan{{"format", 1}, {"name", setup.name}, {"lock", prefix::lock_digest(environment.lock)}};
    if (const auto* interpreter = environment.interpreter()) {
        plan["python"] = interpreter->path;
    } else if (!setup.check_imports.empty()) {
        throw Error(Code::bad_recipe,
                    fmt::format("{} has `check.imports`, but no Python to import with", setup.file.string()),
                    "add `python` or `packages`, or remove `check.imports`");
    }
    plan["env"] = setup.env;
    plan["imports"] = imports(environment, setup);
    plan["libraries"] = Json::array();
    for (const auto& used : linked.libraries) {
        const auto* node = used.node;
        plan["libraries"].push_back({{"name", planned_name(used, environment.knowledge.cuda)},
                                     {"soname", node->facts->soname},
                                     {"path", node->path},
                                     {"package", node->package->pin.artifact.name}});
    }
    plan["provided"] = provided(environment, linked.plan);
    plan["cuda_patterns"] = prefix::cuda_patterns(environment.knowledge.cuda);
    plan["driver_patterns"] = environment.knowledge.driver_libraries;
    plan["driver_symbols"] = driver_symbols(environment);
    plan["compiled"] = compiled_modules(environment, linked);
    add_first_uses(environment, plan);
    plan["compile_checks"] = compile_checks(environment);
    plan["gpus"] = mapped(environment.lock.target.gpus,
                          [](const auto& gpu) { return fmt::format("{}.{}", gpu.arch / 10, gpu.arch % 10); });
    plan["loaded_checks"] = Json::array();
    plan["gpu_checks"] = Json::array();
    for (const auto& package : environment.packages) {
        const auto add = [&](const char* key, const std::string& script) {
            if (!script.empty()) {
                plan[key].push_back({{"package", package.pin.artifact.name}, {"python", script}});
            }
        };
        // A framework's CPU build is there on purpose when something else uses the GPU.
        if (is_cuda_build(package) || !uses_cuda(environment, linked)) {
            add("gpu_checks", package.facts.gpu_check);
        }
        add("loaded_checks", package.facts.loaded_check);
        plan["env"].update(Json(package.facts.check_env));
    }
    if (!setup.check_code.empty() && environment.interpreter() != nullptr) {
        plan["code"] = setup.check_code;
    }
    plan["run"] = setup.check_commands;
    return to_text(plan);
}

} // namespace gpuenv::certify
