#include "doctor/symptom.hpp"

#include <fmt/format.h>

namespace gpuenv::doctor {
namespace {

using link::Package;

class RequirementCheck {
public:
    explicit RequirementCheck(const Installed& installed)
        : installed_(installed),
          markers_(pypi::environment_for(installed.place.python + ".99", installed.place.platform)) {
        for (const auto& package : installed.environment().packages) {
            if (package.is(Ecosystem::pypi)) {
                packages_[package.pin.artifact.name] = &package;
            }
        }
    }

    void run(Symptoms& symptoms) {
        for (const auto& [name, package] : packages_) {
            const auto& declared = installed_.declared.at(name);
            // conda and the distributions amend requirements, and do not update the metadata.
            if (has(Strings{"pip", "uv"}, declared.installer)) {
                for (const auto& requirement : declared.requirements) {
                    check(*package, "needs", requirement, true);
                }
                for (const auto& requirement : package->facts.undeclared) {
                    check(*package, "imports", requirement, true);
                }
            }
            for (const auto& requirement : package->facts.constrains) {
                check(*package, "works only with", requirement, false);
            }
            if (const auto& coupling = package->facts.coupling) {
                check(*package, "is built against",
                      pypi::Requirement::parse(fmt::format(
                          "{}=={}.*", coupling->with,
                          Dotted::leading(package->pin.artifact.version).first(coupling->numbers).str())),
                      false);
            }
            check_family(*package, symptoms);
        }
        for (auto& [name, unmet] : unmet_) {
            const auto* present = find(name);
            unmet.packages.insert(name);
            symptoms.push_back(
                {Finding::error(Code::unmet_requirement,
                                fmt::format("{}\n{}",
                                            present != nullptr
                                                ? present->title() + " is not what its users need"
                                                : name + " is not installed",
                                            join(unmet.lines, "\n")),
                                fmt::format("pip install {}", shell_quote(name + join(unmet.bounds, ",")))),
                 unmet.packages});
        }
    }

private:
    struct Unmet {
        Strings lines;
        Strings bounds;
        std::set<std::string> packages;
    };

    const Package* find(const std::string& name) const {
        if (packages_.contains(name)) {
            return packages_.at(name);
        }
        const auto stand_in = std::ranges::find_if(
            packages_, [&](const auto& entry) { return has(entry.second->facts.stands_in_for, name); });
        return stand_in == packages_.end() ? nullptr : stand_in->second;
    }

    void check(const Package& user, std::string_view verb, const pypi::Requirement& requirement,
               bool required) {
        if (!requirement.marker.holds(markers_) ||
            (installed_.place.python.empty() && contains(requirement.marker.str(), "python_"))) {
            return;
        }
        const auto* found = find(requirement.name);
        if (found == nullptr
                ? !required
                : requirement.specifiers.contains(pypi::Version::parse(found->pin.artifact.version))) {
            return;
        }
        auto& unmet = unmet_[requirement.name];
        add_once(unmet.lines, fmt::format("{} {} {}", user.title(), verb, requirement.str()));
        if (!requirement.specifiers.empty()) {
            add_once(unmet.bounds, requirement.specifiers.str());
        }
        unmet.packages.insert(user.pin.artifact.name);
    }

    void check_family(const Package& member, Symptoms& symptoms) const {
        const auto* leader = member.facts.family ? find(member.facts.family->leader) : nullptr;
        if (leader == nullptr || installed_.declared.at(leader->pin.artifact.name).installer == "conda" ||
            installed_.declared.at(member.pin.artifact.name).installer == "conda") {
            return;
        }
        const auto version = pypi::Version::parse(leader->pin.artifact.version);
        const auto usual =
            installed_.environment().knowledge.facts(leader->pin.artifact.name, version.base()).cuda;
        const auto label_of = [&](const Package& package) {
            const auto label = pypi::Version::parse(package.pin.artifact.version).local();
            return label.empty() && !usual.empty() ? recipe::label_of_cuda(usual) : label;
        };
        if (const auto own = label_of(member), other = label_of(*leader);
            own != other && any_glob_matches({"cu*", "cpu", "rocm*"}, own) &&
            any_glob_matches({"cu*", "cpu", "rocm*"}, other)) {
            symptoms.push_back({Finding::error(Code::cuda_version,
                                               fmt::format("{} is a {} build, and {} a {} build",
                                                           member.title(), own, leader->title(), other),
                                               "install both from one index"),
                                {member.pin.artifact.name, leader->pin.artifact.name}});
        }
    }

    const Installed& installed_;
    pypi::Environment markers_;
    std::map<std::string, const Package*> packages_;
    std::map<std::string, Unmet> unmet_;
};

} // namespace

void check_requirements(const Installed& installed, Symptoms& symptoms) {
    RequirementCheck(installed).run(symptoms);
}

} // namespace gpuenv::doctor
