#include "driver/build_tools.hpp"

#include "driver/converge.hpp"
#include "prefix/contents.hpp"
#include "prefix/writer.hpp"
#include "resolve/history.hpp"

#include <fmt/format.h>

namespace gpuenv::driver {
namespace {

using lock::Lock;
using lock::Pin;

constexpr unsigned oldest_default_gpu = 70;
constexpr unsigned first_cuda_on_conda = 12;

std::string place_of(const Pin& pin) {
    return "for building " + (pin.artifact.name.empty() ? pin.artifact.reference() : pin.artifact.name);
}

/// The destination's sources, target and date, and none of its wishes.
resolve::Problem emptied(const Destination& destination, const std::vector<Pin>& earlier) {
    resolve::Problem problem{destination.problem.spec};
    auto& spec = problem.spec;
    spec.python = {};
    spec.python_range = {};
    spec.packages.clear();
    spec.system.clear();
    spec.hashes.clear();
    spec.constraints.clear();
    spec.exclude.clear();
    spec.cuda.components.clear();
    problem.keep = earlier;
    append(problem.keep, destination.pins);
    return problem;
}

/// A source archive is built with the tools of its own time, but with none that are too old for its Python,
/// or for the way that gpuenv calls them.
void lean_to_its_time(const resolve::Catalog& catalog, const Pin& pin, recipe::Spec& spec) {
    constexpr Timestamp settling = std::chrono::seconds(std::chrono::years(1)).count();
    constexpr Timestamp oldest_tools = 1577836800; // 2020-01-01
    auto& date = spec.leaning.date;
    if (const auto own = resolve::uploaded(catalog, pin.artifact)) {
        date = own;
    }
    if (date) {
        date = std::max(*date, oldest_tools);
    }
    const auto all = resolve::python_series(catalog);
    if (const auto series = all.find(spec.python.value.first(2)); date && series != all.end()) {
        date = std::max(*date, series->second + settling);
    }
}

std::vector<Pin> choose_python_side(Supplies& supplies, const Destination& destination,
                                    const pybuild::Project& project, const Pin& pin) {
    const auto& knowledge = supplies.knowledge();
    const auto& outer = destination.problem;
    auto wanted = project.build_requirements;
    append(wanted, outer.spec.build_of(pin.artifact.name).requirements);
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
    problem.spec.python = {destination.python.empty() ? Dotted{3} : Dotted::leading(destination.python),
                           where};
    problem.spec.python_range = destination.python.empty() ? outer.spec.python_range : pypi::Specifiers();
    lean_to_its_time(supplies.catalog(), pin, problem.spec);
    for (const auto& requirement : wanted) {
        problem.spec.packages.push_back({requirement, where});
        // An extension works only with the very release of a framework that it was compiled against.
        if (!knowledge.facts(requirement.name).known) {
            continue;
        }
        const auto locked = std::ranges::find_if(destination.pins, [&](const Pin& other) {
            return other.artifact.ecosystem() == Ecosystem::pypi && other.artifact.name == requirement.name;
        });
        if (locked != destination.pins.end()) {
            problem.spec.packages.back().value.specifiers =
                pypi::Specifiers::parse("==" + locked->artifact.version);
        }
        std::ranges::copy_if(outer.spec.packages, std::back_inserter(problem.spec.packages),
                             [&](const auto& line) { return line.value.name == requirement.name; });
        if (const auto direct = outer.direct.find(requirement.name); direct != outer.direct.end()) {
            problem.direct.insert(*direct);
        }
    }
    if (problem.spec.packages.empty()) {
        problem.spec.cuda = {};
    }
    return converge(supplies, {problem}).environment->lock.pins;
}

/// The parts of CUDA whose headers the sources include.
Strings included_components(const pybuild::Tree& tree, const recipe::Building& building) {
    Strings components;
    for (const auto& member : tree.members) {
        if (!any_glob_matches(
                {"*.c", "*.cc", "*.cpp", "*.cxx", "*.cu", "*.cuh", "*.h", "*.hpp", "*.pyx", "*.pxd"},
                member.path)) {
            continue;
        }
        for (const auto& line : words(try_read_file(tree.root / member.path).value_or(""), "\n")) {
            const auto parts =
                contains(line, "include") || contains(line, "extern from") ? words(line, "<>\"") : Strings();
            if (const auto found =
                    parts.size() > 1 ? building.headers.find(parts[1]) : building.headers.end();
                found != building.headers.end()) {
                add_once(components, found->second);
            }
        }
    }
    std::ranges::sort(components);
    return components;
}

std::vector<Pin> choose_compilers(Supplies& supplies, const Destination& destination,
                                  const pybuild::Tree& tree, const pybuild::Project& project,
                                  const Pin& pin) {
    const auto& building = supplies.knowledge().building;
    const auto& outer = destination.problem.spec;
    const auto choice = outer.build_of(pin.artifact.name);
    const auto has_files = [&](const std::string& pattern) {
        return project.may_compile && std::ranges::any_of(tree.members, [&](const archive::Member& member) {
                   return glob_matches(pattern, member.path);
               });
    };

    // Many packages can be built with CUDA or without, so their headers alone do not call for it.
    const auto included =
        project.may_compile && !outer.cuda.version.empty() ? included_components(tree, building) : Strings();
    Dotted cuda;
    for (const auto& known : {outer.cuda.version, cuda_of(destination.pins), cuda_of(pin.built_with)}) {
        // No source has nvcc for the oldest releases, and many a package compiles its kernels only on
        // request.
        const auto* release = known.empty() ? nullptr : supplies.knowledge().cuda.release(known);
        const bool has_nvcc = release == nullptr || !release->redist_label.empty();
        if (!known.empty() &&
            ((has_files("*.cu") && has_nvcc) || !choice.components.empty() || !included.empty())) {
            cuda = known;
        }
    }
    auto problem = emptied(destination, pin.compiled_with);
    auto& spec = problem.spec;
    const auto where = place_of(pin);
    Strings specs;
    for (const auto& [pattern, tools] : building.tools) {
        for (const auto& tool : has_files(pattern) ? tools : Strings()) {
            add_once(specs, building.filled(tool, cuda, outer.target.glibc));
        }
    }
    if (specs.empty() && choice.system.empty() && cuda.empty()) {
        return {};
    }

    // Its headers stopped including <cstdint>, which much older code counts on.
    constexpr Timestamp gcc_13 = 1682467200; // 2023-04-26
    const auto uploaded = resolve::uploaded(supplies.catalog(), pin.artifact);
    if (const auto date = uploaded ? uploaded : outer.leaning.date;
        date && date < gcc_13 &&
        std::ranges::any_of(specs, [](const auto& each) { return each.starts_with("gxx<"); })) {
        specs.emplace_back("gxx <13");
    }
    const auto python =
        std::ranges::find(pin.built_with, "python", [](const Pin& each) { return each.artifact.name; });
    for (const auto& [first_without, more] : building.before_python) {
        append(specs, !specs.empty() && Dotted::leading(python->artifact.version) < first_without
                          ? more
                          : Strings());
    }
    spec.as_of.reset();
    spec.system = outer.system; // for their headers
    for (const auto& match : choice.system) {
        spec.system.push_back({match, where});
    }
    for (const auto& text : specs) {
        const auto match = conda::MatchSpec::parse(text);
        if (std::ranges::none_of(choice.system,
                                 [&](const conda::MatchSpec& own) { return own.name() == match.name(); })) {
            spec.system.push_back({match, where});
        }
    }
    spec.cuda = {};
    if (!cuda.empty()) {
        const bool from_nvidia = cuda[0] < first_cuda_on_conda || outer.cuda.source == Ecosystem::redist;
        spec.cuda = {cuda,  {},   from_nvidia ? Ecosystem::redist : Ecosystem::conda, {"nvcc", "cudart"},
                     false, where};
        for (const auto& component : choice.components) {
            if (!supplies.knowledge().cuda.libraries.contains(component)) {
                throw Error(Code::bad_recipe, fmt::format("`{}` is not a library of CUDA", component),
                            "name ones such as cublas or cusparse");
            }
            add_once(spec.cuda.components, component);
        }
        // A framework's wheels have the headers of the libraries that it uses.
        for (const auto& component : included) {
            const auto serves = [&](const recipe::Build& build) {
                return build.library->name == component && build.ecosystem == spec.cuda.source &&
                       build.cuda.within(cuda.first(2));
            };
            if (std::ranges::any_of(supplies.knowledge().cuda.builds(), serves) &&
                std::ranges::none_of(pin.built_with,
                                     [&](const Pin& each) { return has(each.provides, component); })) {
                add_once(spec.cuda.components, component);
            }
        }
    }
    return converge(supplies, {problem}).environment->lock.pins;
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

void add_cuda_variables(const recipe::Knowledge& knowledge, const Dotted& cuda, const recipe::Target& target,
                        const std::string& tools, Variables& variables) {
    Strings archs;
    Strings capabilities;
    for (const auto arch : archs_for(target, cuda, knowledge)) {
        archs.push_back(std::to_string(arch));
        capabilities.push_back(fmt::format("{}.{}", arch / 10, arch % 10));
    }
    for (const auto& [name, value] : knowledge.building.cuda_env) {
        variables[name] = replace_all(replace_all(value, "{archs}", join(archs, ";")), "{capabilities}",
                                      join(capabilities, ";"));
    }
    variables["CUDA_HOME"] = variables["CUDA_PATH"] = tools;
}

Settled install(Supplies& supplies, const std::vector<Pin>& pins, const recipe::Target& target,
                const pybuild::Bench& bench, std::string_view name) {
    auto settled = link_pins(supplies, {Sha256::of(""), target, {}, pins});
    const prefix::Location location{bench.root(name), settled.environment->lock.python()};
    prefix::write_items(
        prefix::list_contents(*settled.environment, settled.linked.plan, {std::string(name), "."}, location),
        location, bench.folder(name));
    return settled;
}

} // namespace

void choose_tools(Supplies& supplies, const Destination& destination, const pybuild::Tree& tree,
                  const pybuild::Project& project, Pin& pin) {
    pin.built_with = choose_python_side(supplies, destination, project, pin);
    pin.compiled_with = choose_compilers(supplies, destination, tree, project, pin);
}

Variables install_tools(Supplies& supplies, const Pin& pin, const recipe::Target& target,
                        const pybuild::Bench& bench) {
    const auto python = install(supplies, pin.built_with, target, bench, "python");
    Variables variables;
    if (!pin.compiled_with.empty()) {
        const auto compilers = install(supplies, pin.compiled_with, target, bench, "tools");
        const auto tools = bench.root("tools");
        Strings headers{tools + "/include"};
        Strings libraries{tools + "/lib"};
        if (const auto cuda = compilers.environment->lock.cuda(); !cuda.empty()) {
            add_cuda_variables(supplies.knowledge(), cuda, target, tools, variables);
            // conda keeps the toolkit's headers here, and a framework's headers include those in NVIDIA's
            // wheels.
            const auto toolkit = join_path(tools, about(target.platform).conda_target);
            headers.push_back(toolkit + "/include");
            append(libraries, {toolkit + "/lib", toolkit + "/lib/stubs", tools + "/lib/stubs"});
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
    return variables;
}

} // namespace gpuenv::driver
