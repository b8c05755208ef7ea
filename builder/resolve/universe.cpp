#include "resolve/universe.hpp"

#include "resolve/conda_package.hpp"
#include "resolve/library_slot.hpp"
#include "resolve/python_package.hpp"
#include "resolve/requirement_rules.hpp"

namespace gpuenv::resolve {
namespace {

using sources::Ecosystem;

std::vector<Need> component_needs(const recipe::Recipe& recipe, const recipe::Cuda& cuda,
                                  const Dotted& toolkit) {
    auto names = recipe.cuda.components;
    if (names.empty() && recipe.packages.empty() && !recipe.cuda.version.empty()) {
        names.emplace_back("cudart");
    }
    if (!recipe.cuda.cudnn.empty() && recipe.packages.empty()) {
        add_once(names, std::string("cudnn"));
    }
    std::vector<Need> needs;
    for (const auto& name : names) {
        const auto& library = cuda.libraries.at(name);
        auto own = name == "cudnn" ? recipe.cuda.cudnn : Dotted();
        for (const auto& [version, majors] : library.versions) {
            if (has(majors, toolkit[0]) && (name != "cudnn" || recipe.cuda.cudnn.empty())) {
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

std::vector<Rule> Universe::rules(std::size_t /*candidate*/) {
    const auto& recipe = problem.recipe;
    const auto when = only(0);
    std::vector<Rule> result;
    for (const auto& package : recipe.packages) {
        for (const auto& requirement : releases.effective({package.value}, "")) {
            releases.prefetch(requirement);
        }
    }
    if (!assumptions.python.empty()) {
        const auto& wanted =
            recipe.python.value.empty() ? Dotted::leading(assumptions.python).first(2) : recipe.python.value;
        append_from(result,
                    {conda_rule(*this, when, "asks for",
                                conda::MatchSpec::parse(fmt::format("python {}.*", wanted.str())))},
                    recipe.python.where);
    }
    for (const auto& spec : recipe.system) {
        append_from(result, {conda_rule(*this, when, "asks for", spec.value)}, spec.where);
    }
    for (const auto& package : recipe.packages) {
        for (const auto& requirement : releases.effective({package.value}, "")) {
            append_from(result, requirement_rules(*this, *this, when, "asks for", requirement),
                        package.where);
        }
    }

    for (const auto& need : component_needs(recipe, catalog.knowledge.cuda, assumptions.toolkit)) {
        append_from(result, need_rules(*this, *this, when, need), recipe.cuda.where);
    }
    return result;
}

std::vector<Rule> Universe::learned(Package& owner, std::size_t candidate, const std::string& title) {
    const auto when = owner.only(candidate);
    std::vector<Rule> result;
    if (const auto needs = problem.lessons.needs.find(title); needs != problem.lessons.needs.end()) {
        for (const auto& need : needs->second) {
            if (!need.library.empty()) {
                append(result, need_rules(*this, owner, when, need));
                continue;
            }
            const auto verb = fmt::format("needs {}, from", need.soname);
            result.push_back(
                conda_rule(*this, when, verb,
                           conda::MatchSpec::parse(catalog.knowledge.system_libraries.at(need.soname))));
        }
    }
    for (const auto& [release, beside, finding] : problem.lessons.clashes) {
        if (release != title) {
            continue;
        }
        // The finding's message begins with the release, as the explanation's sentence will.
        Rule rule{
            when,
            {std::string(trim(finding.message.substr(finding.message.starts_with(title) ? title.size() : 0))),
             finding.code,
             finding.hint,
             {},
             {},
             finding.file}};
        // What a library lacks, its older releases lack too.
        if (beside && beside->ecosystem == Ecosystem::pypi) {
            auto& other = python(beside->name);
            rule.other = &other;
            rule.allowed = ~other.where([&](std::size_t i) {
                const auto order = other.release(i).version <=> pypi::Version::parse(beside->version);
                return std::is_eq(order) || (std::is_lt(order) && finding.code == "symbol-version");
            });
        } else if (beside && beside->ecosystem == Ecosystem::conda) {
            auto& other = conda(beside->name);
            rule.other = &other;
            rule.allowed = ~other.where([&](std::size_t i) {
                return other.record(i).version <= conda::Version::parse(beside->version);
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
            const auto [at, added] = pins.emplace(PinName(pin.artifact.name, pin.artifact.ecosystem), pin);
            if (!added) {
                append(at->second.provides, pin.provides);
            }
        }
    }
    for (const auto& [owner, rule] : outcome.rules) {
        if (rule.other == nullptr || rule.allowed.allows_absence() || rule.reason.text.empty()) {
            continue;
        }
        const auto who =
            dynamic_cast<LibrarySlot*>(owner) != nullptr ? serving[owner].front().first : owner->name();
        for (const auto& name : serving[rule.other]) {
            if (!has(serving[owner], name)) {
                add_once(pins.at(name).because, who + " " + rule.reason.text);
            }
        }
    }
    std::vector<Pin> sorted;
    for (auto& [name, pin] : pins) {
        std::ranges::sort(pin.because);
        std::ranges::sort(pin.provides);
        sorted.push_back(std::move(pin));
    }
    return sorted;
}

} // namespace gpuenv::resolve
