#include "binary/soname.hpp"
#include "link/verdict.hpp"

namespace gpuenv::link {
namespace {

using lock::Need;

class NeedCheck {
public:
    NeedCheck(const Survey& survey, Verdict& verdict)
        : survey_(survey), environment_(survey.environment), cuda_(environment_.knowledge.cuda),
          verdict_(verdict) {}

    void run() {
        for (const auto& package : environment_.packages) {
            for (const auto& need : lock::needs_of(package.facts, cuda_)) {
                if (!is_provided(need)) {
                    // A lock without one that only some features open is still good for the rest.
                    verdict_.require(package, need, nullptr,
                                     cuda_.libraries.at(need.library).on_demand ? Severity::warning
                                                                                : Severity::error);
                }
            }
            for (const auto* binary : package.binaries) {
                if (survey_.reach(*binary) == Reach::unused) {
                    continue;
                }
                check_own_copy(*binary);
                if (package.is(Ecosystem::pypi) || package.is_provider()) {
                    check_mentions(*binary);
                }
                check_notes(*binary);
                check_system_opens(*binary);
            }
        }
        for (const auto& root : survey_.roots) {
            for (const auto& each : root.breaks) {
                if (each.code == Code::missing_library) {
                    check_link(root, each);
                }
            }
        }
    }

private:
    /// Under its soname, by one of NVIDIA's packages or by a wheel that uses its own copy.
    bool is_present(const std::string& soname) const {
        return std::ranges::any_of(environment_.named(soname), [&](const Node* copy) {
            return copy->package->is_provider() ||
                   survey_.reach(*environment_.tree.open(copy->path)) != Reach::unused;
        });
    }

    bool has_provider(const std::string& library) const {
        return std::ranges::any_of(environment_.packages, [&](const Package& package) {
            return has(package.pin.provides, library);
        });
    }

    bool is_provided(const Need& need) const {
        return need.soname.empty() ? has_provider(need.library) : is_present(need.soname);
    }

    /// The major versions of CUDA in which a soname exists.
    std::set<unsigned> majors_of(const std::string& soname) const {
        std::set<unsigned> majors;
        for (const auto& build : cuda_.builds()) {
            if (has(build.sonames, soname)) {
                majors.insert(build.cuda[0]);
            }
        }
        return majors;
    }

    /// What a binary was built for: by recipes/ or build information, else by the sonames that it
    /// uses, else like the rest of the environment.
    Dotted cuda_of(const Node& binary, const std::string& soname) const {
        auto majors = majors_of(soname);
        auto shared = environment_.lock.cuda();
        if (const auto& known = binary.package->facts.cuda; !known.empty() && majors.contains(known[0])) {
            return known.size() == 1 && shared.within(known) ? shared : known;
        }
        for (const auto* node : binary.package->binaries) {
            auto names = node->facts->needed;
            append(names, node->facts->mentions);
            names.push_back(node->facts->soname);
            for (const auto& name : names) {
                const auto parsed =
                    cuda_.library_of(name) != nullptr ? binary::Soname::try_parse(name) : std::nullopt;
                const auto certain =
                    parsed ? majors_of(parsed->vendored() ? parsed->plain() : name) : std::set<unsigned>();
                if (certain.size() == 1 && majors.contains(*certain.begin()) &&
                    (node == &binary || majors.size() > 1)) {
                    majors = certain;
                }
            }
        }
        if (majors.contains(shared[0])) {
            return shared;
        }
        return majors.size() == 1 ? Dotted{*majors.begin()} : Dotted();
    }

    Need need_for(const Node& binary, const std::string& soname) const {
        return {cuda_.library_of(soname)->name, soname, cuda_of(binary, soname)};
    }

    /// For a guess, a library is added only where it cannot push another release out.
    bool is_harmless(const Need& need, const Package& package) const {
        const auto shared = environment_.lock.cuda();
        if (shared.empty()) {
            return package.pin.is_direct() && !wants_other_major(need, package);
        }
        return need.cuda[0] == shared[0] && !has_provider(need.library);
    }

    /// Of a package's variants for several CUDAs, only the newest is provided for.
    bool wants_other_major(const Need& need, const Package& package) const {
        return std::ranges::any_of(survey_.roots, [&](const Root& root) {
            return root.user == &package && root.reach != Reach::unused &&
                   std::ranges::any_of(root.breaks, [&](const Break& each) {
                       const auto majors = majors_of(each.subject);
                       return !majors.empty() && !need.cuda.empty() && *majors.begin() > need.cuda[0];
                   });
        });
    }

    void check_link(const Root& root, const Break& missing) {
        const auto& package = *missing.object->package;
        const auto& soname = missing.subject;
        if (root.reach != Reach::unused) {
            if (environment_.knowledge.system_libraries.contains(soname) &&
                (root.reach == Reach::certain || root.object->node->facts->python_extension ||
                 !missing_besides(root, soname))) {
                verdict_.require(package, {"", soname}, missing.object);
                return;
            }
            if (!majors_of(soname).empty() && (root.reach == Reach::certain ||
                                               is_harmless(need_for(*missing.object, soname), *root.user))) {
                verdict_.require(package, need_for(*missing.object, soname), missing.object);
                return;
            }
        }
        const bool certain = root.reach == Reach::certain;
        verdict_.report(package, {certain ? Severity::error : Severity::note, Code::missing_library,
                                  fmt::format("{} {}\nin {}{}", package.title(), missing.detail,
                                              Environment::own_path(*missing.object),
                                              certain ? "" : ", which the package can do without"),
                                  missing.object->path,
                                  certain ? "add the conda-forge package that has it under `system`" : ""});
    }

    /// Whether a root would stay broken even with the system libraries that it lacks.
    bool missing_besides(const Root& root, const std::string& soname) const {
        return std::ranges::any_of(root.breaks, [&](const Break& each) {
            return each.subject != soname && !environment_.knowledge.system_libraries.contains(each.subject);
        });
    }

    /// Renaming a library to vendor it leaves its plain name among the strings of the binaries that use it.
    /// cuDNN's renamed front is judged apart, since it needs its parts.
    bool has_renamed_copy(const Package& package, const recipe::Library& library) const {
        return std::ranges::any_of(package.binaries, [&](const Node* binary) {
            const auto name = binary::Soname::try_parse(base_name(binary->path));
            return name && name->vendored() && cuda_.library_of(name->str()) == &library &&
                   survey_.reach(*binary) != Reach::unused;
        });
    }

    /// Strings name what a binary may open. Several names for one library are alternatives.
    void check_mentions(const Node& binary) {
        const auto& package = *binary.package;
        std::map<const recipe::Library*, Strings> alternatives;
        for (const auto& name : binary.facts->mentions) {
            if (const auto* library = cuda_.library_of(name);
                library != nullptr && !library->on_demand &&
                library != cuda_.library_of(binary.facts->soname) &&
                !any_glob_matches(library->parts, name) && !has_renamed_copy(package, *library)) {
                alternatives[library].push_back(name);
            }
        }
        for (auto& [library, names] : alternatives) {
            const auto bare =
                std::erase_if(names, [&](const std::string& name) { return majors_of(name).empty(); });
            if (std::ranges::any_of(names, [&](const std::string& name) { return is_present(name); }) ||
                (bare != 0 && has_provider(library->name))) {
                continue;
            }
            const auto shared = package.facts.cuda.empty() ? environment_.lock.cuda() : package.facts.cuda;
            if (names.empty() && library->versions.empty()) {
                names.push_back(cuda_.soname(*library, shared));
            }
            std::erase(names, "");
            if (names.empty()) {
                continue;
            }
            const auto need =
                need_for(binary, std::ranges::max(names, {}, [&](const std::string& name) {
                             return std::pair(majors_of(name).contains(shared[0]), majors_of(name));
                         }));
            const bool trusted =
                survey_.reach(binary) == Reach::certain && (package.pin.is_direct() || package.facts.known ||
                                                            !library->single || !has_provider(library->name));
            if (trusted || is_harmless(need, package)) {
                verdict_.require(package, need, &binary);
            } else {
                verdict_.report(package,
                                {survey_.reach(binary) == Reach::certain ? Severity::warning : Severity::note,
                                 Code::missing_library,
                                 fmt::format("{} may open {}, which no package provides\nin {}",
                                             package.title(), need.soname, Environment::own_path(binary)),
                                 binary.path,
                                 fmt::format("if you use that part of it, name {} under `packages`",
                                             package.pin.artifact.name)});
            }
        }
    }

    void check_notes(const Node& binary) {
        const auto& knowledge = environment_.knowledge;
        for (const auto& names : binary.facts->must_open) {
            if (std::ranges::any_of(names, [&](const std::string& name) {
                    return !environment_.named(name).empty() || knowledge.is_the_hosts(name);
                })) {
                continue;
            }
            const auto root = std::ranges::find_if(
                survey_.roots, [&](const Root& each) { return each.reach == survey_.reach(binary); });
            check_link(*root, {Code::missing_library, &binary, names.front(),
                               fmt::format("opens {}, which no package provides", prose_list(names, "or"))});
        }
    }

    void check_system_opens(const Node& binary) {
        const auto* library = cuda_.library_of(binary.facts->soname);
        for (const auto& name : library != nullptr ? library->opens : Strings()) {
            if (has(binary.facts->mentions, name) && environment_.named(name).empty()) {
                verdict_.require(*binary.package, {"", name}, &binary);
            }
        }
    }

    /// A wheel's copy of an NVIDIA library: under its own soname it can serve everyone, and a
    /// renamed front library is useless without the parts that it opens.
    void check_own_copy(const Node& binary) {
        const auto& package = *binary.package;
        const auto* library = package.is(Ecosystem::pypi) && !package.is_provider()
                                  ? cuda_.library_of(binary.facts->soname)
                                  : nullptr;
        if (library == nullptr || any_glob_matches(library->parts, binary.facts->soname)) {
            return;
        }
        const auto name = binary::Soname::parse(binary.facts->soname);
        const bool front_only = is_front_only(binary, *library);
        if (!name.vendored() && !front_only && survey_.reach(binary) == Reach::certain &&
            !majors_of(name.str()).empty()) {
            verdict_.lessons.bundled.push_back(need_for(binary, name.str()));
        }
        const auto soname = name.plain();
        if (!front_only || std::ranges::any_of(environment_.named(soname),
                                               [&](const Node* copy) { return copy->package != &package; })) {
            return;
        }
        auto need = need_for(binary, soname);
        need.version = name.version();
        verdict_.require(package, need, &binary);
    }

    const Survey& survey_;
    const Environment& environment_;
    const recipe::Cuda& cuda_;
    Verdict& verdict_;
};

} // namespace

void check_needs(const Survey& survey, Verdict& verdict) {
    NeedCheck(survey, verdict).run();
}

} // namespace gpuenv::link
