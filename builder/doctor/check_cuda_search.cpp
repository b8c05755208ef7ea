#include "binary/soname.hpp"
#include "common/relative_path.hpp"
#include "doctor/import.hpp"
#include "doctor/symptom.hpp"

#include <fmt/format.h>

namespace gpuenv::doctor {
namespace {

using link::Node;
using link::Package;

class Judge {
public:
    Judge(const Installed& installed, const Package& package,
          const std::function<bool(const std::string&)>& loaded_by_others)
        : installed_(installed), environment_(installed.environment()), package_(package),
          loaded_by_others_(loaded_by_others) {}

    void add(const Want& want) {
        const auto asked = binary::Soname::parse(want.soname);
        const auto copies = environment_.named(want.soname);
        const auto real =
            want.got != nullptr ? binary::Soname::try_parse(want.got->facts->soname) : std::nullopt;
        if (real && !asked.version().empty() && !real->version().empty() &&
            real->version()[0] != asked.version()[0]) {
            note(Code::false_link, want,
                 fmt::format("{} is really {} ({})", want.soname, real->str(), want.got->path), true);
        } else if (!copies.empty() && (want.got == nullptr || is_unowned(*want.got))) {
            add_passed_over(want, *copies.front());
        } else if (const auto* library = environment_.knowledge.cuda.library_of(want.soname);
                   want.got == nullptr ||
                   (is_unowned(*want.got) && library->single && provider_of(*library) != nullptr)) {
            add_absent(want);
        } else if (is_unowned(*want.got)) {
            note(Code::from_host, want, fmt::format("{} is {}", want.soname, want.got->path), false);
        }
    }

    void report(Symptoms& symptoms) const {
        // What is absent comes first: until it is there, it is too early to mend a search path.
        for (const auto& [code, group] : groups_) {
            if (code == Code::not_on_path && groups_.size() > 1 && !groups_.contains(Code::host_library) &&
                std::ranges::any_of(groups_, [](const auto& other) {
                    return other.first != Code::not_on_path && other.second.is_error;
                })) {
                continue;
            }
            auto packages = group.partners;
            packages.insert(package_.pin.artifact.name);
            symptoms.push_back(
                {{severity(code, group),
                  code,
                  fmt::format("{} {} {}, {}\n{}", package_.title(),
                              group.is_error            ? "needs"
                              : code == Code::from_host ? "uses"
                                                        : "may need",
                              prose_list(group.sonames, "and", 4),
                              predicament(code, group.sonames.size() > 1), join(group.evidence, "\n")),
                  {},
                  cure(code, group)},
                 packages,
                 code == Code::not_on_path || code == Code::host_library});
        }
    }

private:
    struct Group {
        Strings sonames;
        Strings evidence;
        Strings cure;
        std::set<std::string> partners;
        bool is_error = false;
    };

    /// What this machine supplies is a fault only for another.
    Severity severity(Code code, const Group& group) const {
        return group.is_error                                                       ? Severity::error
               : code == Code::from_host && environment_.lock.target.host == "host" ? Severity::note
                                                                                    : Severity::warning;
    }

    Group& note(Code code, const Want& want, const std::string& evidence, bool is_error) {
        auto& group = groups_[code];
        group.sonames.push_back(want.soname);
        add_once(group.evidence, evidence);
        group.is_error |= is_error && want.certain;
        return group;
    }

    void add_passed_over(const Want& want, const Node& copy) {
        const std::string folder(dir_name(copy.path));
        const bool by_variable =
            want.got != nullptr &&
            std::ranges::any_of(installed_.host_search().library_path, [&](const std::string& each) {
                return environment_.tree.open(join_path(each, want.soname)) == want.got;
            });
        const bool by_luck = want.got == nullptr && loaded_by_others_(want.soname);
        const auto outcome = want.got != nullptr ? "it would get " + want.got->package->title()
                             : by_luck           ? "it is found only if another package has loaded it first"
                                                 : "the search does not reach it";
        auto& group = note(by_variable ? Code::host_library : Code::not_on_path, want,
                           fmt::format("{} has it in {}; {}", copy.package->title(), folder, outcome),
                           want.is_part || (want.got == nullptr && !by_luck));
        add_once(group.cure, by_variable ? std::string(dir_name(want.got->path)) : folder);
        group.partners.insert(copy.package->pin.artifact.name);
    }

    const Package* provider_of(const recipe::Library& library) const {
        const auto found = std::ranges::find_if(
            environment_.packages, [&](const Package& each) { return has(each.pin.provides, library.name); });
        return found == environment_.packages.end() ? nullptr : &*found;
    }

    void add_absent(const Want& want) {
        const auto& cuda = environment_.knowledge.cuda;
        const auto* library = cuda.library_of(want.soname);
        const auto* other = provider_of(*library);
        const bool clashes = other != nullptr && library->single;
        const auto chain =
            other == nullptr
                ? ""
                : fmt::format("there is only {}, for {}{}", other->title(),
                              prose_list(other->pin.wanters("you")),
                              want.got != nullptr ? "; it would get " + want.got->package->title() : "");
        auto& group = note(clashes ? Code::library_conflict : Code::missing_library, want,
                           chain.empty() ? nearest_on_host(want.soname) : chain, true);
        if (clashes) {
            group.partners.insert(other->pin.artifact.name);
        }
        const auto build = std::ranges::find_if(cuda.builds(), [&](const recipe::Build& each) {
            const bool has_the_part = each.library == library &&
                                      any_glob_matches(library->parts, want.soname) &&
                                      each.from[0] == binary::Soname::parse(want.soname).version()[0];
            return each.ecosystem == Ecosystem::pypi && (has(each.sonames, want.soname) || has_the_part) &&
                   (package_.facts.cuda.empty() || each.cuda[0] == package_.facts.cuda[0]);
        });
        add_once(group.cure, build == cuda.builds().end()
                                 ? ""
                                 : (installed_.is_windows() ? double_quote : shell_quote)(
                                       build->packages.front() +
                                       (library->single ? fmt::format("=={}.*", build->from[0]) : "")));
    }

    std::string nearest_on_host(const std::string& soname) const {
        const auto stem = binary::Soname::parse(soname).stem() + ".so.";
        const auto search = installed_.host_search();
        for (const auto& build : environment_.knowledge.cuda.builds()) {
            for (const auto& name : build.sonames) {
                if (!name.starts_with(stem)) {
                    continue;
                }
                for (const auto& folder : search.library_path) {
                    if (path_exists(join_path(folder, name))) {
                        return fmt::format("{} has {} instead", folder, name);
                    }
                }
            }
        }
        return installed_.is_windows()
                   ? "no package has it, and PATH does not lead to it"
                   : "no package has it, and neither LD_LIBRARY_PATH nor ld.so.cache leads to it";
    }

    static std::string predicament(Code code, bool several) {
        const std::string which = several ? "which are " : "which is ";
        return code == Code::false_link         ? "and would get another major version under that name"
               : code == Code::not_on_path      ? which + "installed and not found"
               : code == Code::from_host        ? which + "this machine's and not the environment's"
               : code == Code::host_library     ? "and LD_LIBRARY_PATH puts another copy first"
               : code == Code::library_conflict ? "and another major version is installed"
                                                : which + "not installed";
    }

    std::string cure(Code code, const Group& group) const {
        if (code == Code::not_on_path && installed_.is_windows()) {
            const auto inside = [&](const fs::path& folder) {
                return replace_all(folder.lexically_relative(installed_.place.root).string(), "/", "\\");
            };
            return fmt::format(
                "put the environment's {} on PATH, or have gpuenv build one that needs no variable",
                prose_list(mapped(group.cure, inside)));
        }
        if (code == Code::not_on_path) {
            return fmt::format("export LD_LIBRARY_PATH={}${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}}",
                               shell_quote(join(group.cure, ":")));
        }
        if (code == Code::from_host) {
            return "every host must have the same; an environment that gpuenv builds brings its own";
        }
        if (code == Code::host_library) {
            return fmt::format("take {} out of LD_LIBRARY_PATH", prose_list(group.cure));
        }
        if (code == Code::missing_library && !has(group.cure, "")) {
            return fmt::format("pip install {}, then run this again", join(group.cure, " "));
        }
        const auto cuda = package_.facts.cuda.empty() ? "the CUDA that it was built for"
                                                      : "CUDA " + package_.facts.cuda.str();
        return code == Code::false_link
                   ? "remove the link, since one major version cannot stand in for another, and install " +
                         cuda
               : code == Code::missing_library ? "install " + cuda
                                               : "";
    }

    const Installed& installed_;
    const link::Environment& environment_;
    const Package& package_;
    const std::function<bool(const std::string&)>& loaded_by_others_;
    std::map<Code, Group> groups_;
};

} // namespace

void check_cuda_search(const Installed& installed, const link::Survey& survey, Symptoms& symptoms) {
    std::map<const Package*, Import> imports;
    for (const auto& package : installed.environment().packages) {
        if (package.is(Ecosystem::pypi) && !package.binaries.empty() &&
            (!package.is_provider() || is_only_the_users(package.pin))) {
            imports.try_emplace(&package, installed, survey, package);
        }
    }
    for (const auto& package : installed.environment().packages) {
        if (!imports.contains(&package)) {
            continue;
        }
        const std::function loaded_by_others = [&](const std::string& soname) {
            return std::ranges::any_of(imports, [&](const auto& entry) {
                return entry.first != &package && !entry.first->is_provider() &&
                       entry.second.has_loaded(soname);
            });
        };
        Judge judge(installed, package, loaded_by_others);
        for (const auto& want : Import(installed, survey, package).wants()) {
            judge.add(want);
        }
        judge.report(symptoms);
    }
}

} // namespace gpuenv::doctor
