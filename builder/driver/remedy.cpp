#include "driver/remedy.hpp"

#include "certify/plan.hpp"
#include "resolve/resolver.hpp"
#include "support/json.hpp"

#include <fmt/format.h>

namespace gpuenv::driver {
namespace {

constexpr int most_changes = 12;

/// What nothing else brings, and the frameworks, whose releases matter even as dependencies.
std::vector<const link::Package*> wanted_packages(const doctor::Installed& installed) {
    std::vector<const link::Package*> wanted;
    for (const auto& package : installed.environment().packages) {
        const auto& name = package.pin.artifact.name;
        const bool stood_in_for =
            std::ranges::any_of(installed.environment().packages, [&](const link::Package& other) {
                return has(other.facts.stands_in_for, name);
            });
        if (package.is(Ecosystem::pypi) && !package.is_provider() && !stood_in_for &&
            (package.pin.is_direct() || !package.facts.gpu_check.empty()) &&
            !has(Strings{"pip", "setuptools", "wheel"}, name) &&
            !installed.declared.at(name).installer.empty()) {
            wanted.push_back(&package);
        }
    }
    return wanted;
}

class Search {
public:
    Search(const resolve::Catalog& catalog, resolve::Problem problem)
        : catalog_(catalog), problem_(std::move(problem)) {}

    /// Frees one pin at a time: one that is enough if there is one, else the least costly of those in the
    /// clash.
    resolve::Resolution run(project::Draft& draft) {
        for (int changes = 0;; ++changes) {
            auto answer = resolve::resolve(catalog_, problem_);
            if (auto* resolution = std::get_if<resolve::Resolution>(&answer)) {
                return std::move(*resolution);
            }
            const auto& refusal = std::get<resolve::Refusal>(answer);
            const auto lines = lines_in(refusal);
            if (changes == most_changes || (lines.empty() && refusal.asked.empty())) {
                throw Error(Fault::environment, {refusal.finding});
            }
            const auto enough = std::ranges::find_if(lines, [&](std::size_t line) {
                return std::holds_alternative<resolve::Resolution>(resolve::resolve(catalog_, freed(line)));
            });
            if (!lines.empty()) {
                problem_ = freed(enough != lines.end() ? *enough : lines.front());
                continue;
            }
            const auto dropped = std::erase_if(problem_.spec.packages, [&](const auto& package) {
                return refusal.places.back() == package.where;
            });
            if (dropped == 0) {
                throw Error(Fault::environment, {refusal.finding});
            }
            draft.left_out.push_back(
                fmt::format("{}: {}", refusal.places.back(), refusal.finding.headline()));
        }
    }

private:
    /// A family's leader last, since most else is built for it.
    std::vector<std::size_t> lines_in(const resolve::Refusal& refusal) const {
        const auto& packages = problem_.spec.packages;
        std::vector<std::size_t> lines;
        for (std::size_t i = 0; i < packages.size(); ++i) {
            if (has(refusal.places, packages[i].where) && !packages[i].value.specifiers.empty()) {
                lines.push_back(i);
            }
        }
        std::ranges::stable_sort(lines, {}, [&](std::size_t i) {
            return !catalog_.knowledge.facts(packages[i].value.name).loads.empty() &&
                   !catalog_.knowledge.facts(packages[i].value.name).gpu_check.empty();
        });
        return lines;
    }

    resolve::Problem freed(std::size_t line) const {
        auto changed = problem_;
        auto& requirement = changed.spec.packages[line].value;
        changed.near.emplace(requirement.name, std::exchange(requirement.specifiers, {}).exact().value());
        return changed;
    }

    const resolve::Catalog& catalog_;
    resolve::Problem problem_;
};

} // namespace

certify::Certificate probe_installed(const doctor::Installed& installed, const fs::path& probe,
                                     const Variables& caller) {
    const auto& place = installed.place;
    if (installed.environment().interpreter() == nullptr) {
        throw Error(Code::bad_environment, "--probe needs the environment's interpreter, and none was found",
                    "name the interpreter in place of the folder");
    }
    // A prefix that holds only the plan. Which copy of a library was mapped has been judged already.
    auto plan = Json::parse(certify::plan_text(installed.environment(), {}, {}));
    plan.update({{"python", "python"},
                 {"provided", Json::array()},
                 {"cuda_patterns", Json::array()},
                 {"loaded_checks", Json::array()},
                 {"compile_checks", Json::array()}});
    const TempFolder prefix(fs::temp_directory_path(), "gpuenv-doctor-");
    replace_file(prefix.path() / ".gpuenv/probe.json", to_text(plan));
    write_new_file(prefix.path() / "python",
                   fmt::format("#!/bin/sh\nexec {} \"$@\"\n", shell_quote(place.interpreter.string())), 0755);
    return certify::run_probe(
        {{probe.string(), "--prefix", prefix.path().string(), "--json", "--skip-files", "--one-gpu"},
         caller,
         prefix.path()});
}

project::Draft nearest_recipe(const doctor::Installed& installed, const doctor::Diagnosis& diagnosis,
                              const Settings& settings, Progress& progress) {
    const auto& target = installed.environment().lock.target;
    recipe::Spec spec;
    spec.python = {Dotted::leading(installed.place.python)};
    spec.target = target;
    for (const auto* package : wanted_packages(installed)) {
        const auto& artifact = package->pin.artifact;
        const auto version = pypi::Version::parse(artifact.version);
        spec.packages.push_back({pypi::Requirement::parse(artifact.name + "==" +
                                                          (recipe::cuda_of_label(version.local()) &&
                                                                   !diagnosis.blamed.contains(artifact.name)
                                                               ? version
                                                               : version.without_local())
                                                              .str()),
                                 package->title()});
    }
    Supplies supplies(settings, progress);
    progress.step("Looking for the nearest releases that go together");

    project::Draft draft{.origin = "the nearest to an installed environment that resolves",
                         .python = installed.place.python};
    const auto lock = Search(supplies.catalog(), {spec}).run(draft).lock;
    for (const auto& package : spec.packages) {
        if (const auto* pin = lock.find(Ecosystem::pypi, package.value.name)) {
            draft.packages.push_back(pin->artifact.name + "==" + pin->artifact.version);
            if (pin->title() != package.where) {
                progress.step(fmt::format("{} -> {}", package.where, pin->artifact.version));
            }
        }
    }
    return draft;
}

} // namespace gpuenv::driver
