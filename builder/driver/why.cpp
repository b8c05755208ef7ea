#include "driver/why.hpp"

#include "binary/soname.hpp"
#include "driver/converge.hpp"
#include "sources/pypi/name.hpp"

namespace gpuenv::driver {
namespace {

Error not_there(const std::string& name, const Strings& known) {
    const auto meant = nearest(name, known);
    return {Code::not_in_environment, fmt::format("nothing in this environment is or needs {}", name),
            meant ? fmt::format("did you mean `{}`?", *meant) : "`gpuenv resolve` lists the packages"};
}

Explanation why_package(const lock::Lock& lock, const std::string& name) {
    const auto wanted = pypi::normal_name(name);
    Explanation explanation;
    Strings known;
    for (const auto& pin : lock.pins) {
        known.push_back(pin.artifact.name);
        const bool stands_in = has(pin.stands_in_for, wanted);
        if (pypi::normal_name(pin.artifact.name) != wanted && !stands_in && !has(pin.provides, wanted)) {
            continue;
        }
        explanation.providers.push_back(fmt::format("{} from {}{}", pin.title(),
                                                    to_string(pin.artifact.ecosystem()),
                                                    stands_in ? ", which stands in for it" : ""));
        append(explanation.needed_by, pin.reasons());
        explanation.chain = lock.chain_to(pin);
    }
    if (explanation.providers.empty()) {
        throw not_there(name, known);
    }
    return explanation;
}

Explanation why_soname(const link::Environment& environment, const std::string& soname) {
    const auto& knowledge = environment.knowledge;
    Explanation explanation;
    Strings known;
    for (const auto& node : environment.tree.nodes()) {
        const auto* file = base_name(node.path) == soname ? environment.tree.open(node.path) : nullptr;
        if (file == nullptr || contains(node.path, "/stubs/")) {
            continue;
        }
        explanation.providers.push_back(fmt::format("{}, as {}", file->package->title(), node.path));
        explanation.chain = environment.lock.chain_to(file->package->pin);
    }
    if (has(knowledge.base_libraries, soname)) {
        explanation.providers = {"the host's glibc"};
    }
    if (any_glob_matches(knowledge.driver_libraries, soname)) {
        explanation.providers = {"the host's NVIDIA driver"};
    }

    if (const auto* library = knowledge.cuda.library_of(soname);
        library != nullptr && any_glob_matches(library->parts, soname) && !explanation.providers.empty()) {
        explanation.needed_by.push_back(library->title + " opens it as one of its parts");
    }
    for (const auto& package : environment.packages) {
        for (const auto& need : lock::needs_of(package.facts, knowledge.cuda)) {
            if (need.soname == soname) {
                explanation.needed_by.push_back(package.title() + " opens it at run time");
            }
        }
        Strings linking;
        Strings naming;
        for (const auto* binary : package.binaries) {
            known.push_back(binary->facts->soname);
            if (has(binary->facts->needed, soname)) {
                linking.push_back(link::Environment::own_path(*binary));
            } else if (has(binary->facts->mentions, soname)) {
                naming.push_back(link::Environment::own_path(*binary));
            }
        }
        if (!linking.empty()) {
            explanation.needed_by.push_back(
                fmt::format("{} links it, in {}", package.title(), prose_list(linking, "and", 2)));
        }
        if (!naming.empty()) {
            explanation.needed_by.push_back(
                fmt::format("{} may open it, from {}", package.title(), prose_list(naming, "and", 2)));
        }
    }
    if (explanation.providers.empty() && explanation.needed_by.empty()) {
        throw not_there(soname, known);
    }
    return explanation;
}

} // namespace

Explanation why(Supplies& supplies, const recipe::Recipe& recipe, const std::string& name) {
    const auto binaries = [&] { return converge(supplies, plan_course(supplies, recipe, {})).environment; };
    if (binary::Soname::try_parse(name) && !name.ends_with(".so")) {
        return why_soname(*binaries(), name);
    }
    try {
        return why_package(preview(supplies, recipe).lock, name);
    } catch (const Error& error) {
        // A wheel may carry the library inside, under a name with a hash.
        const auto stem = (name.starts_with("lib") ? "" : "lib") + lower(cut(name, ".so").first);
        if (error.code() != Code::not_in_environment ||
            (!name.starts_with("lib") && !name.ends_with(".so") &&
             !supplies.knowledge().cuda.libraries.contains(lower(name)))) {
            throw;
        }
        const auto environment = binaries();
        for (const auto& node : environment->tree.nodes()) {
            if (node.facts != nullptr && environment->named(name).empty() &&
                any_glob_matches({stem + ".so*", stem + "-????????.so*"}, node.facts->soname)) {
                return why_soname(*environment, node.facts->soname);
            }
        }
        return why_soname(*environment, name);
    }
}

} // namespace gpuenv::driver
