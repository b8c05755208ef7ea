#include "driver/build_tools.hpp"

#include "driver/settle.hpp"
#include "prefix/contents.hpp"
#include "prefix/writer.hpp"

#include <fmt/format.h>

namespace gpuenv::driver {
namespace {

using resolve::Lock;
using resolve::Pin;
using sources::Ecosystem;

constexpr unsigned oldest_default_gpu = 70;
constexpr unsigned first_cuda_on_conda = 12;

recipe::BuildChoice choice_for(const recipe::Recipe& recipe, const std::string& name) {
    return recipe.builds.contains(name) ? recipe.builds.at(name) : recipe::BuildChoice();
}

std::string place_of(const Pin& pin) {
    return "for building " + (pin.artifact.name.empty() ? pin.artifact.url : pin.artifact.name);
}

Dotted cuda_of(const std::vector<Pin>& pins) {
    return Lock{Sha256::of(""), {}, {}, pins}.cuda();
}

/// The destination's sources, target and date, and none of its wishes.
resolve::Problem emptied(const Destination& destination, const std::vector<Pin>& earlier) {
    resolve::Problem problem{destination.problem.recipe};
    auto& recipe = problem.recipe;
    recipe.python = {};
    recipe.packages.clear();
    recipe.system.clear();
    recipe.hashes.clear();
    recipe.constraints.clear();
    recipe.exclude.clear();
    recipe.cuda.components.clear();
    recipe.run_path = recipe::RunPathMode::strict;
    problem.keep = earlier;
    append(problem.keep, destination.pins);
    return problem;
}

std::vector<Pin> choose_python_side(Workspace& workspace, const Destination& destination,
                                    const pybuild::Project& project, const Pin& pin) {
    const auto& knowledge = workspace.catalog().knowledge;
    const auto& outer = destination.problem;
    auto wanted = project.build_requirements;
    append(wanted, choice_for(outer.recipe, pin.artifact.name).requirements);
    for (const auto& [module, is_optional] : project.setup_imports) {
        const auto known = knowledge.building.imports.find(module);
        // What a package can do without may lead it down an untried path. But without its framework it has no
        // GPU code.
        if (known != knowledge.building.imports.end() && known->second.name != pin.artifact.name &&
            (!is_optional || knowledge.facts(known->second.name).known)) {
            wanted.push_back(known->second);
        }
    }

    auto problem = emptied(destination, pin.built_with);
    const auto where = place_of(pin);
    problem.recipe.python = {destination.python.empty() ? Dotted{3} : Dotted::leading(destination.python),
                             where};
    for (const auto& requirement : wanted) {
        problem.recipe.packages.push_back({requirement, where});
        // An extension works only with the very release of a framework that it was compiled against.
        if (!knowledge.facts(requirement.name).known) {
            continue;
        }
        const auto locked = std::ranges::find_if(destination.pins, [&](const Pin& other) {
            return other.artifact.ecosystem == Ecosystem::pypi && other.artifact.name == requirement.name;
        });
        if (locked != destination.pins.end()) {
            problem.recipe.packages.back().value.specifiers =
                pypi::Specifiers::parse("==" + locked->artifact.version);
        }
        std::ranges::copy_if(outer.recipe.packages, std::back_inserter(problem.recipe.packages),
                             [&](const auto& line) { return line.value.name == requirement.name; });
        if (const auto direct = outer.direct.find(requirement.name); direct != outer.direct.end()) {
            problem.direct.insert(*direct);
        }
    }
    if (problem.recipe.packages.empty()) {
        problem.recipe.cuda = {};
    }
    return resolve_and_link(workspace, problem).environment->lock.pins;
}

std::vector<Pin> choose_compilers(Workspace& workspace, const Destination& destination,
                                  const pybuild::Tree& tree, const pybuild::Project& project,
                                  const Pin& pin) {
    const auto& building = workspace.catalog().knowledge.building;
    const auto& outer = destination.problem.recipe;
    const auto choice = choice_for(outer, pin.artifact.name);
    const auto has_files = [&](const std::string& pattern) {
        return project.may_compile && std::ranges::any_of(tree.members, [&](const sources::Member& member) {
                   return glob_matches(pattern, member.path);
               });
    };

    Dotted cuda;
    for (const auto& known : {outer.cuda.version, cuda_of(destination.pins), cuda_of(pin.built_with)}) {
        if (!known.empty() && (has_files("*.cu") || !choice.components.empty())) {
            cuda = known;
        }
    }
    auto problem = emptied(destination, pin.compiled_with);
    auto& recipe = problem.recipe;
    const auto where = place_of(pin);
    Strings specs;
    for (const auto& [pattern, tools] : building.tools) {
        for (const auto& tool : has_files(pattern) ? tools : Strings()) {
            add_once(specs, replace_all(
                                replace_all(tool, "{gcc}", std::prev(building.gcc.upper_bound(cuda))->second),
                                "{glibc}", outer.target.glibc.str()));
        }
    }
    if (specs.empty() && choice.system.empty() && cuda.empty()) {
        return {};
    }

    recipe.as_of.reset();
    recipe.system = outer.system; // for their headers
    for (const auto& spec : choice.system) {
        recipe.system.push_back({spec, where});
    }
    for (const auto& text : specs) {
        const auto spec = conda::MatchSpec::parse(text);
        if (std::ranges::none_of(choice.system,
                                 [&](const conda::MatchSpec& own) { return own.name() == spec.name(); })) {
            recipe.system.push_back({spec, where});
        }
    }
    recipe.cuda = {};
    if (!cuda.empty()) {
        const bool from_nvidia = cuda[0] < first_cuda_on_conda || outer.cuda.source == Ecosystem::redist;
        recipe.cuda = {cuda,  {},   from_nvidia ? Ecosystem::redist : Ecosystem::conda, {"nvcc", "cudart"},
                       false, where};
        for (const auto& component : choice.components) {
            if (!workspace.catalog().knowledge.cuda.libraries.contains(component)) {
                throw Error(Fault::input, "bad-recipe",
                            fmt::format("`{}` is not a library of CUDA", component),
                            "name ones such as cublas or cusparse");
            }
            add_once(recipe.cuda.components, component);
        }
    }
    return resolve_and_link(workspace, problem).environment->lock.pins;
}

/// The target's; else one for each family of GPUs that this CUDA knows.
std::set<unsigned> archs_for(const recipe::Target& target, const Dotted& version,
                             const recipe::Knowledge& knowledge) {
    std::set<unsigned> known;
    for (const auto arch : knowledge.gpus.architectures()) {
        if (const auto first = knowledge.cuda.first_for_gpu(arch, true);
            first <= version && arch >= knowledge.cuda.release(version)->oldest_gpu) {
            known.insert(arch);
        }
    }
    std::set<unsigned> archs;
    for (const auto& gpu : target.gpus) {
        if (const auto above = known.upper_bound(gpu.arch); above != known.begin()) {
            archs.insert(*std::prev(above));
        }
    }
    for (const auto arch : archs.empty() ? known : std::set<unsigned>()) {
        if (arch >= oldest_default_gpu && (arch % 10 == 0 || arch == *known.begin())) {
            archs.insert(arch);
        }
    }
    return archs;
}

void add_cuda_variables(const Workspace& workspace, const Dotted& cuda, const recipe::Target& target,
                        const std::string& tools, Variables& variables) {
    Strings archs;
    Strings capabilities;
    for (const auto arch : archs_for(target, cuda, workspace.catalog().knowledge)) {
        archs.push_back(std::to_string(arch));
        capabilities.push_back(fmt::format("{}.{}", arch / 10, arch % 10));
    }
    for (const auto& [name, value] : workspace.catalog().knowledge.building.cuda_env) {
        variables[name] = replace_all(replace_all(value, "{archs}", join(archs, ";")), "{capabilities}",
                                      join(capabilities, ";"));
    }
    variables["CUDA_HOME"] = variables["CUDA_PATH"] = tools;
}

Settled install(Workspace& workspace, const std::vector<Pin>& pins, const recipe::Target& target,
                const pybuild::Bench& bench, std::string_view name) {
    recipe::Recipe recipe;
    recipe.file = workspace.recipe().file;
    recipe.name = name;
    auto settled = link_pins(workspace, {recipe.digest(), target, {}, pins}, recipe);
    const prefix::Location location{bench.root(name), settled.environment->lock.python()};
    prefix::write_items(prefix::list_contents(*settled.environment, settled.linked.plan, recipe, location),
                        location, bench.folder(name));
    return settled;
}

} // namespace

void choose_tools(Workspace& workspace, const Destination& destination, const pybuild::Tree& tree,
                  const pybuild::Project& project, Pin& pin) {
    pin.built_with = choose_python_side(workspace, destination, project, pin);
    pin.compiled_with = choose_compilers(workspace, destination, tree, project, pin);
}

Variables install_tools(Workspace& workspace, const Pin& pin, const recipe::Target& target,
                        const pybuild::Bench& bench) {
    const auto python = install(workspace, pin.built_with, target, bench, "python");
    Variables variables;
    if (!pin.compiled_with.empty()) {
        const auto compilers = install(workspace, pin.compiled_with, target, bench, "tools");
        const auto tools = bench.root("tools");
        Strings headers{tools + "/include"};
        Strings libraries{tools + "/lib"};
        if (const auto cuda = compilers.environment->lock.cuda(); !cuda.empty()) {
            add_cuda_variables(workspace, cuda, target, tools, variables);
            // conda keeps the toolkit's headers here, and a framework's headers include those in NVIDIA's
            // wheels.
            headers.push_back(tools + "/targets/x86_64-linux/include");
            append(libraries, {tools + "/targets/x86_64-linux/lib", tools + "/targets/x86_64-linux/lib/stubs",
                               tools + "/lib/stubs"});
            for (const auto& folder : python.linked.plan.folders) {
                headers.push_back(join_path(join_path(bench.root("python"), dir_name(folder)), "include"));
                libraries.push_back(join_path(bench.root("python"), folder));
            }
        }
        variables.insert({{"CC", "gcc"},
                          {"CXX", "g++"},
                          {"CPATH", join(headers, ":")},
                          {"LIBRARY_PATH", join(libraries, ":")},
                          {"CMAKE_PREFIX_PATH", tools},
                          {"PKG_CONFIG_PATH", tools + "/lib/pkgconfig"}});
    }
    for (const auto& [name, value] : choice_for(workspace.recipe(), pin.artifact.name).env) {
        variables[name] = value;
    }
    return variables;
}

} // namespace gpuenv::driver
