#include "resolve/resolver.hpp"

#include "resolve/history.hpp"
#include "resolve/python_package.hpp"
#include "resolve/pythons.hpp"
#include "resolve/review.hpp"
#include "resolve/variants.hpp"

namespace gpuenv::resolve {
namespace {

struct Attempt {
    Answer answer;
    /// Whether another Python might give the recipe's own packages newer releases.
    bool held_back = false;
    /// The packages that a refusal is about, or that a solution had to do without.
    Strings troubled = {};
    /// The projects of which a pre-release may be what is needed.
    std::set<std::string> prereleases = {};
    /// How many packages are newer than the recipe leans to, or must be built.
    std::size_t strays = 0;
    /// The extensions for which no maker's wheel would do: a refusal is about them, or a solution avoids
    /// them.
    Strings unbuilt = {};
    std::string variant_for_target = {};
    bool blames_label = false;

    const Lock* lock() const {
        return std::holds_alternative<Resolution>(answer) ? &std::get<Resolution>(answer).lock : nullptr;
    }
};

Attempt solve_in(Universe& universe) {
    const auto& problem = universe.problem;
    const auto outcome = solve(universe);
    if (!outcome.solved) {
        const auto refusal = explain(universe, outcome.rules);
        for (const auto& [owner, rule] : outcome.rules) {
            // Another Python is a better way out.
            if (rule.reason.blames_prerelease &&
                (!refusal.blames_python || problem.spec.python.value.size() > 1)) {
                universe.only_prereleases.insert(owner->project());
            }
        }
        return {.answer = refusal,
                .troubled = refusal.packages,
                .prereleases = universe.only_prereleases,
                .blames_label = std::ranges::any_of(
                    outcome.rules, [](const OwnedRule& each) { return each.rule.reason.blames_label; })};
    }
    Resolution resolution{{Sha256::of(""), problem.spec.target, {}, universe.pins(outcome)}};
    resolution.findings = review(universe, outcome, resolution.lock);
    return {resolution, is_held_back(universe, outcome), dodged_frameworks(universe, resolution.lock),
            universe.only_prereleases, count_strays(outcome)};
}

Attempt solve_once(const Catalog& catalog, const Problem& problem, Assumptions& assumptions) {
    for (;;) {
        try {
            Universe universe(catalog, problem, assumptions);
            auto attempt = solve_in(universe);
            const auto* lock = attempt.lock();
            for (const auto& name : lock == nullptr
                                        ? attempt.troubled
                                        : Strings(universe.unbuilt.begin(), universe.unbuilt.end())) {
                if (lock != nullptr ? lock->find(Ecosystem::pypi, name) == nullptr
                                    : !assumptions.without_prebuilt.contains(name) &&
                                          !universe.releases.places(name).empty()) {
                    attempt.unbuilt.push_back(name);
                }
            }
            attempt.variant_for_target = attempt.troubled.empty() ? "" : universe.variant_for_target;
            return attempt;
        } catch (const MetStub& stub) {
            for (const auto& name : stub.downloads.packages) {
                assumptions.behind_stubs.emplace(name, stub.downloads.index);
            }
        }
    }
}

/// Adds the stand-ins among `names` whose originals are there too. Returns whether any was new.
bool find_stand_ins(const Strings& names, const recipe::Knowledge& knowledge, Assumptions& assumptions) {
    const auto before = assumptions.stand_ins;
    for (const auto& name : names) {
        for (const auto& original : knowledge.facts(name).stands_in_for) {
            if (!has(names, original) || assumptions.stand_ins.contains(name)) {
                continue;
            }
            for (auto& entry : assumptions.stand_ins) {
                if (entry.second == original) {
                    entry.second = name;
                }
            }
            assumptions.stand_ins.emplace(original, name);
        }
    }
    return assumptions.stand_ins != before;
}

/// Solves again whenever the answer shows that an assumption must change. Each can change only
/// one way, but for the interpreter's patch release, so a few rounds are enough.
Attempt solve_for_python(const Catalog& catalog, const Problem& problem, Assumptions assumptions) {
    for (int round = 0;; ++round) {
        auto attempt = solve_once(catalog, problem, assumptions);
        Strings names;
        bool changed = false;
        if (const auto* lock = attempt.lock()) {
            for (const auto& pin : lock->pins) {
                if (pin.artifact.ecosystem() == Ecosystem::pypi) {
                    names.push_back(pin.artifact.name);
                }
            }
            if (const auto* python = lock->find(Ecosystem::conda, "python");
                python != nullptr && python->artifact.version != assumptions.python) {
                assumptions.python = python->artifact.version;
                changed = true;
            }
        } else if (!assumptions.variant.empty()) {
            tell_of_variant(catalog, assumptions.variant, std::get<Refusal>(attempt.answer));
        }
        if (assumptions.variant.empty()) {
            assumptions.variant = wanted_variant(catalog, problem, attempt.troubled);
            assumptions.variant =
                assumptions.variant.empty() ? attempt.variant_for_target : assumptions.variant;
            changed |= !assumptions.variant.empty();
        }
        for (const auto& name : attempt.prereleases) {
            changed |= assumptions.prereleases.insert(name).second;
        }
        changed |= find_stand_ins(names, catalog.knowledge, assumptions);
        if (!changed || round == 8) {
            return attempt;
        }
    }
}

bool has_newer_direct_pin(const Lock& lock, const Lock& than) {
    return std::ranges::any_of(lock.pins, [&](const Pin& pin) {
        const auto* other = than.find(Ecosystem::pypi, pin.artifact.name);
        return pin.artifact.ecosystem() == Ecosystem::pypi && pin.is_direct() && other != nullptr &&
               pypi::Version::parse(pin.artifact.version).without_local() >
                   pypi::Version::parse(other->artifact.version).without_local();
    });
}

/// An old source package may not even tell its requirements to a new Python, and another may be tried.
Attempt solve_unless_a_build_fails(const Catalog& catalog, const Problem& problem,
                                   const Assumptions& assumptions) {
    try {
        return solve_for_python(catalog, problem, assumptions);
    } catch (const Error& error) {
        if (error.code() != Code::build_failed || problem.spec.python.value.size() > 1) {
            throw;
        }
        return {Refusal{error.findings().front()}};
    }
}

/// Goes back towards the Python of the oldest package that the recipe names, as far as that costs none of
/// them a newer release, and no package its wheel.
Attempt in_own_time(const Catalog& catalog, const Problem& problem, Assumptions assumptions, Attempt newest) {
    const auto* lock = newest.lock();
    const bool is_free = problem.spec.python.value.size() < 2 && problem.keep.empty();
    const auto series = lock != nullptr && is_free ? own_time_python(catalog, *lock) : std::nullopt;
    const auto sources_in = [](const Lock& each) {
        return std::ranges::count_if(each.pins, [](const Pin& pin) { return pin.artifact.is_source(); });
    };
    auto choices = series ? python_choices(catalog, problem) : Strings();
    std::ranges::reverse(choices);
    for (const auto& python : choices) {
        if (const auto each = Dotted::leading(python).first(2);
            each < series || each >= Dotted::leading(lock->python())) {
            continue;
        }
        assumptions.python = python;
        if (auto attempt = solve_unless_a_build_fails(catalog, problem, assumptions);
            attempt.lock() != nullptr && !has_newer_direct_pin(*lock, *attempt.lock()) &&
            sources_in(*attempt.lock()) <= sources_in(*lock)) {
            return attempt;
        }
    }
    return newest;
}

/// The failure worth telling is the one that owes least to a Python that nobody asked for.
bool tells_more(const Attempt& failed, const Attempt& than) {
    const auto blames_python = [](const Attempt& each) {
        const auto& refusal = std::get<Refusal>(each.answer);
        return std::pair(refusal.blames_python,
                         refusal.finding.code == Code::no_wheel && refusal.missing.empty());
    };
    return blames_python(failed) < blames_python(than);
}

/// Wheels lag behind a new Python. So from the favourite, older ones are tried while they let more packages
/// be of their own time, and newer ones only if none of those fits.
Attempt nearest_python(const Catalog& catalog, const Problem& problem, Assumptions assumptions,
                       const Dotted& favourite) {
    auto choices = python_choices(catalog, problem);
    const auto newer = std::ranges::stable_partition(
        choices, [&](const auto& each) { return Dotted::leading(each).first(2) <= favourite; });
    std::ranges::reverse(newer);
    std::optional<Attempt> best;
    for (const auto& python : choices) {
        const bool is_solved = best && best->lock() != nullptr;
        if (is_solved &&
            (best->strays == 0 || !problem.keep.empty() || !problem.spec.leaning.python.empty() ||
             Dotted::leading(python).first(2) > favourite ||
             Dotted::leading(python).first(2) == oldest_python)) {
            break;
        }
        assumptions.python = python;
        auto attempt = solve_unless_a_build_fails(catalog, problem, assumptions);
        if (is_solved && (attempt.lock() == nullptr || attempt.strays >= best->strays)) {
            break;
        }
        if (!best || attempt.lock() != nullptr || tells_more(attempt, *best)) {
            best = std::move(attempt);
        }
    }
    return std::move(best.value());
}

/// The newest Python that fits, unless the one before it gets newer releases of what the recipe asks for.
Attempt choose_python(const Catalog& catalog, const Problem& problem, Assumptions assumptions) {
    if (!problem.spec.wants_python()) {
        return solve_for_python(catalog, problem, assumptions);
    }
    const bool keeps_python =
        std::ranges::count(problem.keep, "python", [](const Pin& pin) { return pin.artifact.name; }) > 0;
    if (const auto favourite = favourite_python(catalog, problem.spec.leaning);
        favourite && !has(problem.upgrade, "python")) {
        return nearest_python(
            catalog, problem, assumptions,
            keeps_python ? Dotted::leading(python_choices(catalog, problem).front()).first(2) : *favourite);
    }
    std::optional<Attempt> best;
    for (const auto& python : python_choices(catalog, problem)) {
        assumptions.python = python;
        auto attempt = solve_unless_a_build_fails(catalog, problem, assumptions);
        if (best && best->lock() != nullptr &&
            (attempt.lock() == nullptr || !has_newer_direct_pin(*attempt.lock(), *best->lock()))) {
            break;
        }
        if (!best || attempt.lock() != nullptr || tells_more(attempt, *best)) {
            best = std::move(attempt);
        }
        if (best->lock() != nullptr && (!best->held_back || !problem.keep.empty())) {
            break;
        }
    }
    return in_own_time(catalog, problem, assumptions, std::move(*best));
}

/// The recipe's release, else the one that its packages use, else the newest that fits the target.
Dotted choose_toolkit(const Catalog& catalog, const Problem& problem) {
    const auto& choice = problem.spec.cuda;
    if (choice.version.size() > 1) {
        return choice.version.first(2);
    }
    if (choice.components.empty() && !problem.spec.packages.empty()) {
        return {};
    }
    if (!problem.spec.packages.empty()) {
        auto without = problem;
        without.spec.cuda.components.clear();
        if (const auto attempt = choose_python(catalog, without, {});
            attempt.lock() != nullptr && attempt.lock()->cuda().size() > 1) {
            return attempt.lock()->cuda();
        }
    }
    for (const auto& pin : problem.keep) {
        if (has(pin.provides, "cudart") && pin.cuda.within(choice.version) &&
            !target_objection(pin.cuda, "", problem.spec.target, catalog.knowledge.cuda)) {
            return pin.cuda;
        }
    }
    const auto& cuda = catalog.knowledge.cuda;
    const auto has_the_cudnn = [&](unsigned major) {
        return std::ranges::any_of(cuda.libraries.at("cudnn").versions, [&](const auto& entry) {
            return entry.first.within(choice.cudnn.first(3)) && has(entry.second, major);
        });
    };
    Dotted newest = choice.version;
    for (const auto& [version, release] : cuda.releases) {
        if (version.within(choice.version) && !release.redist_label.empty() && has_the_cudnn(version[0]) &&
            !problem.spec.target.driver_older_than(release.driver.first(1)) &&
            !target_objection(version, "", problem.spec.target, cuda)) {
            newest = version;
        }
    }
    return newest.empty() ? cuda.releases.begin()->first : newest;
}

} // namespace

Answer resolve(const Catalog& catalog, const Problem& problem) {
    Assumptions assumptions;
    assumptions.toolkit = choose_toolkit(catalog, problem);
    auto asked = mapped(problem.spec.packages, [](const auto& package) { return package.value.name; });
    find_stand_ins(asked, catalog.knowledge, assumptions);
    auto attempt = choose_python(catalog, problem, assumptions);
    assumptions.labels_may_differ = attempt.lock() == nullptr && attempt.blames_label;
    if (assumptions.labels_may_differ) {
        attempt = choose_python(catalog, problem, assumptions);
    }
    // One at a time, so that the others still steer their leader.
    while (!attempt.unbuilt.empty() && assumptions.without_prebuilt.insert(attempt.unbuilt.back()).second) {
        attempt = choose_python(catalog, problem, assumptions);
    }
    assumptions.twins_may_differ =
        attempt.lock() == nullptr && std::ranges::any_of(attempt.troubled, [&](const auto& name) {
            return catalog.knowledge.facts(name).twins_may_differ;
        });
    if (assumptions.twins_may_differ) {
        attempt = choose_python(catalog, problem, assumptions);
    }
    assumptions.builds_pinned =
        attempt.lock() == nullptr && std::get<Refusal>(attempt.answer).blames_python && problem.near.empty();
    if (assumptions.builds_pinned) {
        if (auto built = choose_python(catalog, problem, assumptions); built.lock() != nullptr) {
            return std::move(built.answer);
        }
    }
    return std::move(attempt.answer);
}

} // namespace gpuenv::resolve
