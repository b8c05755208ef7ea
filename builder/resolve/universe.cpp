#include "resolve/universe.hpp"

#include "resolve/conda_package.hpp"
#include "resolve/library_slot.hpp"
#include "resolve/python_package.hpp"
#include "resolve/requirement_rules.hpp"
#include "resolve/same_release.hpp"

namespace gpuenv::resolve {
namespace {

std::vector<Need> component_needs(const recipe::Spec& spec, const recipe::Cuda& cuda, const Dotted& toolkit) {
    auto names = spec.cuda.components;
    if (names.empty() && spec.packages.empty() && !spec.cuda.version.empty()) {
        names.emplace_back("cudart");
    }
    if (!spec.cuda.cudnn.empty() && spec.packages.empty()) {
        add_once(names, std::string("cudnn"));
    }
    std::vector<Need> needs;
    for (const auto& name : names) {
        const auto& library = cuda.libraries.at(name);
        auto own = name == "cudnn" ? spec.cuda.cudnn : Dotted();
        for (const auto& [version, majors] : library.versions) {
            if (has(majors, toolkit[0]) && (name != "cudnn" || spec.cuda.cudnn.empty())) {
                own = version;
            }
        }
        needs.push_back({.library = name,
                         .soname = cuda.soname(library, toolkit, own),
                         .cuda = toolkit,
                         .headers = true});
    }
    return needs;
}

/// conda has many builds of a version, and a fault is often one build's. Each try costs a round, though.
bool is_given_up(const sources::Artifact& build, const std::vector<lock::Clash>& clashes) {
    constexpr std::size_t most_builds = 3;
    std::set<std::string> tried;
    for (const auto& clash : clashes) {
        for (const auto& each : {clash.artifact, clash.beside.value_or(clash.artifact)}) {
            if (lock::release_of(each) == lock::release_of(build)) {
                tried.insert(each.file);
            }
        }
    }
    return tried.size() >= most_builds;
}

void append_from(std::vector<Rule>& rules, std::vector<Rule> more, const std::string& where) {
    for (auto& rule : more) {
        rule.reason.where = where;
        rules.push_back(std::move(rule));
    }
}

} // namespace

Universe::Universe(const Catalog& given_catalog, const Problem& given_problem, Assumptions given_assumptions)
    : catalog(given_catalog), problem(given_problem), assumptions(std::move(given_assumptions)),
      releases(catalog, problem, assumptions) {}

Universe::~Universe() = default;

template <class Kind, class... Arguments>
Kind& Universe::find_or_make(const std::string& key, Arguments&&... arguments) {
    if (!nodes_.contains(key)) {
        nodes_.emplace(key, std::make_unique<Kind>(*this, std::forward<Arguments>(arguments)...));
    }
    return static_cast<Kind&>(*nodes_.at(key));
}

PythonPackage& Universe::python(const std::string& name, const std::string& extra) {
    const auto stand_in = assumptions.stand_ins.find(name);
    const auto& used = stand_in != assumptions.stand_ins.end() ? stand_in->second : name;
    return find_or_make<PythonPackage>("pypi " + used + " " + extra, used, extra);
}

CondaPackage& Universe::conda(const std::string& name) {
    return find_or_make<CondaPackage>("conda " + name, name);
}

LibrarySlot& Universe::slot(const std::string& name) {
    return find_or_make<LibrarySlot>("slot " + name, name);
}

SameRelease& Universe::same_release(const Strings& libraries, unsigned cuda_major) {
    return find_or_make<SameRelease>(fmt::format("release {} {}", cuda_major, join(libraries, " ")),
                                     libraries, cuda_major);
}

std::vector<Rule> Universe::rules(std::size_t /*candidate*/) {
    const auto& spec = problem.spec;
    const auto when = only(0);
    std::vector<Rule> result;
    for (const auto& package : spec.packages) {
        for (const auto& requirement : releases.effective({package.value}, "")) {
            releases.prefetch(requirement);
        }
    }
    if (!assumptions.python.empty()) {
        const auto& wanted =
            spec.python.value.empty() ? Dotted::leading(assumptions.python).first(2) : spec.python.value;
        append_from(result,
                    {conda_rule(*this, when, {Relation::asks, ""},
                                conda::MatchSpec::parse(fmt::format("python {}.*", wanted.str())))},
                    spec.python.where);
    }
    for (const auto& match : spec.system) {
        append_from(result, {conda_rule(*this, when, {Relation::asks, ""}, match.value)}, match.where);
    }
    for (const auto& package : spec.packages) {
        for (const auto& requirement : releases.effective({package.value}, "")) {
            auto rules = requirement_rules(*this, *this, when, Relation::asks, requirement);
            for (auto& rule : rules) {
                if (auto& edge = rule.reason.edge) {
                    edge->extra = package.value.group;
                }
            }
            append_from(result, std::move(rules), package.where);
        }
    }
    for (const auto& repair : problem.repairs) {
        const auto* add = repair.is_for_project() ? std::get_if<lock::Add>(&repair.change) : nullptr;
        for (const auto& requirement :
             add != nullptr ? releases.effective({add->requirement}, "") : std::vector<pypi::Requirement>()) {
            append_from(result, requirement_rules(*this, *this, when, Relation::imports, requirement),
                        "in the project's code");
        }
    }
    for (const auto& need : component_needs(spec, catalog.knowledge.cuda, assumptions.toolkit)) {
        append_from(result, need_rules(*this, *this, when, need), spec.cuda.where);
    }
    return result;
}

std::vector<Rule> Universe::learned(Package& owner, std::size_t candidate, const lock::Release& release,
                                    const std::string& file, const sources::Origin* origin) {
    const auto when = owner.only(candidate);
    const auto& [all_needs, clashes, bundled, jit_only] = problem.lessons;
    std::vector<Rule> result;
    for (const auto& need : all_needs.contains(release) ? all_needs.at(release) : std::vector<Need>()) {
        append(result,
               !need.library.empty()
                   ? need_rules(*this, owner, when, need)
                   : std::vector{conda_rule(
                         *this, when, {Relation::links, "", need.soname},
                         conda::MatchSpec::parse(catalog.knowledge.system_libraries.at(need.soname)))});
    }
    for (const auto& [artifact, beside, finding] : clashes) {
        if (lock::release_of(artifact) != release || (origin != nullptr && *origin != artifact.origin) ||
            (!file.empty() && file != artifact.file && !is_given_up(artifact, clashes))) {
            continue;
        }
        // The finding's message begins with the release, as the explanation's sentence will.
        const auto text = trim(cut(finding.message, artifact.title()).second);
        Rule rule{
            when,
            {.text = std::string(text), .code = finding.code, .hint = finding.hint, .file = finding.file}};
        // What a library lacks, its older releases lack too.
        const bool lacks = finding.code == Code::symbol_version;
        if (beside && beside->ecosystem() == Ecosystem::pypi) {
            auto& other = python(beside->name);
            rule.other = &other;
            rule.allowed = ~other.where([&, version = pypi::Version::parse(beside->version)](std::size_t i) {
                return other.release(i).version == version || (lacks && other.release(i).version < version);
            });
        } else if (beside && beside->ecosystem() == Ecosystem::conda) {
            auto& other = conda(beside->name);
            rule.other = &other;
            rule.allowed = ~other.where([&, build = *beside, version = conda::Version::parse(beside->version),
                                         whole = lacks || is_given_up(*beside, clashes)](std::size_t i) {
                const auto& record = other.record(i);
                return record.file == build.file || record.version < version ||
                       (whole && record.version == version);
            });
        }
        result.push_back(std::move(rule));
    }
    return result;
}

std::vector<Pin> Universe::pins(const Outcome& outcome) {
    std::map<PinName, Pin> pins;
    std::map<const Package*, std::vector<PinName>> serving;
    for (const auto& [package, candidate] : outcome.chosen) {
        auto* node = dynamic_cast<Node*>(package);
        if (node == nullptr) {
            continue;
        }
        serving[node] = node->serving(candidate);
        for (auto& pin : node->pins(candidate)) {
            const auto [at, added] = pins.emplace(pin.name(), pin);
            if (!added) {
                append(at->second.provides, pin.provides);
            }
        }
    }
    for (const auto& [owner, rule] : outcome.rules) {
        if (rule.other == nullptr || rule.allowed.allows_absence() || !rule.reason.edge) {
            continue;
        }
        auto edge = *rule.reason.edge;
        if (owner != this) {
            edge.from = serving[owner].front();
        }
        if (const auto* project = dynamic_cast<PythonPackage*>(owner)) {
            edge.extra = project->extra();
        }
        for (const auto& name : serving[rule.other]) {
            // An extra may name others of its own package, and a group needs that way to theirs.
            const bool names_own_extra = !edge.extra.empty() && contains(edge.what, "[");
            if (!has(serving[owner], name) || names_own_extra) {
                add_once(pins.at(name).because, edge);
            }
        }
    }
    std::vector<Pin> sorted;
    for (auto& [name, pin] : pins) {
        std::ranges::sort(pin.because, {}, &lock::Edge::sentence);
        std::ranges::sort(pin.provides);
        sorted.push_back(std::move(pin));
    }
    return sorted;
}

} // namespace gpuenv::resolve
