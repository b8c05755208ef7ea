#include "project/pinned.hpp"

#include "lock/lock.hpp"
#include "recipe/requirements_file.hpp"

namespace gpuenv::project {
namespace {

void take_python_pin(const lock::Pin& pin, const std::string& where, recipe::Recipe& recipe) {
    const auto& artifact = pin.artifact;
    auto& spec = recipe.spec;
    const auto address = artifact.reference();
    const auto ask = [&](pypi::Requirement wanted) {
        wanted.url = address;
        spec.packages.push_back({wanted, where});
    };
    for (const auto& edge : pin.because) {
        if (!edge.from) {
            auto wanted = pypi::Requirement::parse(artifact.name);
            wanted.extras = edge.requirement().value_or(wanted).extras;
            wanted.group = edge.extra;
            ask(wanted);
            recipe.groups.insert(edge.extra);
        }
    }
    if (address.empty()) {
        spec.overrides.push_back(pypi::Requirement::parse(artifact.name + "==" + artifact.version));
    } else if (!pin.is_direct()) {
        ask(pypi::Requirement::parse(artifact.name));
    }
}

} // namespace

void take_pins(recipe::Recipe& recipe) {
    const auto where = recipe.pins.string();
    const auto text = try_read_input(recipe.pins, Code::bad_lock);
    if (!text) {
        throw Error(Code::bad_recipe,
                    fmt::format("cannot read the lock {}, which {} names", where, recipe.file().string()),
                    "its path starts from the recipe's folder");
    }
    const auto lock = lock::parse_lock(*text, where);
    recipe.spec.folder = recipe.pins.parent_path();
    recipe.spec.target = lock.target;
    recipe.spec.python = {Dotted::leading(lock.python()), where};
    for (const auto& pin : lock.pins) {
        if (pin.artifact.ecosystem() == Ecosystem::pypi) {
            take_python_pin(pin, where, recipe);
        } else if (pin.is_direct() && !pin.provides.empty()) {
            append(recipe.spec.cuda.components, pin.provides);
        } else if (pin.is_direct() && pin.artifact.ecosystem() == Ecosystem::conda &&
                   pin.artifact.name != "python") {
            recipe.spec.system.push_back({conda::MatchSpec::parse(pin.artifact.name), where});
        }
    }
    recipe.groups.erase("");
}

} // namespace gpuenv::project
