#include "resolve/python_package.hpp"

#include "binary/coverage.hpp"
#include "resolve/conda_package.hpp"
#include "resolve/library_slot.hpp"
#include "resolve/requirement_rules.hpp"
#include "resolve/same_release.hpp"
#include "resolve/variants.hpp"

namespace gpuenv::resolve {
namespace {

Dotted numbers(const pypi::Version& version) {
    return Dotted::leading(version.str());
}

std::string cudnn_slot(const recipe::Cuda& cuda) {
    return std::ranges::find(cuda.builds(), &cuda.libraries.at("cudnn"), &recipe::Build::library)->slot();
}

} // namespace

PythonPackage::PythonPackage(Universe& universe, std::string project, std::string extra)
    : universe_(universe), project_(std::move(project)), extra_(std::move(extra)),
      releases_(universe.releases.of(project_)),
      builds_(universe.catalog.knowledge.cuda.builds_of(Ecosystem::pypi, project_)),
      is_extension_(std::ranges::any_of(releases_,
                                        [](const Release& release) { return release.built_for != nullptr; })),
      kept_(universe.releases.kept(project_, releases_)), is_fetched_(releases_.size()) {}

std::string PythonPackage::describe(const CandidateSet& candidates) const {
    auto versions = mapped(candidates.members(), [&](const auto& i) { return releases_[i].version.str(); });
    versions.erase(std::ranges::unique(versions).begin(), versions.end());
    return name() + " " + describe_versions(versions);
}

CandidateSet PythonPackage::matching(const pypi::Specifiers& specifiers) const {
    // Bounds are found by bisection, since some projects have thousands of releases.
    using Op = pypi::Specifier::Op;
    auto first = releases_.begin();
    auto end = releases_.end();
    for (const auto& clause : specifiers.clauses()) {
        const auto fits = [&](const Release& release) { return clause.contains(release.version); };
        if (clause.op() == Op::less || clause.op() == Op::at_most) {
            first = std::partition_point(first, end, std::not_fn(fits));
        } else if (clause.op() == Op::greater || clause.op() == Op::at_least) {
            end = std::partition_point(first, end, fits);
        }
    }
    auto found = CandidateSet::none(size());
    for (; first != end; ++first) {
        if (specifiers.contains(first->version)) {
            found.add(static_cast<std::size_t>(first - releases_.begin()));
        }
    }
    return found;
}

int PythonPackage::tier() const {
    if (has(universe_.problem.upgrade, project_)) {
        return Tier::upgraded;
    }
    if (is_extension_) {
        return Tier::extension;
    }
    return is_provider() && !universe_.declared_providers.contains(project_) ? Tier::undeclared_provider
                                                                             : Tier::ordinary;
}

std::vector<const recipe::Build*> PythonPackage::builds_of(std::size_t candidate) const {
    auto builds = builds_;
    const auto version = builds.empty() ? Dotted() : numbers(releases_[candidate].version);
    std::erase_if(builds, [&](const auto* build) { return !build->holds(version); });
    return builds;
}

std::size_t PythonPackage::favourite() const {
    const auto& problem = universe_.problem;
    const auto& leaning = problem.spec.leaning;
    const auto first = [&](const auto& fits) -> std::size_t {
        return std::ranges::find_if(releases_, fits) - releases_.begin();
    };
    if (const auto near = problem.near.find(project_); near != problem.near.end()) {
        return first([&](const Release& release) { return release.version <= near->second; });
    }
    if (has(problem.upgrade, project_)) {
        return 0;
    }
    if (const auto* preferred = leaning.find(project_);
        preferred != nullptr && preferred->specifiers.exact()) {
        const auto version = preferred->specifiers.exact()->without_local();
        // The index numbers some projects' releases more finely than their authors do: 4.5.3 is 4.5.3.56.
        const auto same =
            first([&](const Release& release) { return release.version.without_local() == version; });
        return same < releases_.size() ? same : first([&](const Release& release) {
            return release.version.without_local() <= version ||
                   (!release.version.is_prerelease() && numbers(release.version).within(numbers(version)));
        });
    }
    if (!leaning.date || is_provider()) {
        return 0;
    }
    const auto needed = universe_.needed_at.find(project_);
    const auto date = std::max(*leaning.date, needed == universe_.needed_at.end() ? 0 : needed->second);
    const bool is_nightly = std::ranges::all_of(releases_, &pypi::Version::is_prerelease, &Release::version);
    return first([&](const Release& release) {
        return (is_nightly || !release.version.is_prerelease()) && release.uploaded <= date;
    });
}

const std::vector<std::size_t>& PythonPackage::by_preference() {
    const auto centre = favourite();
    if (std::exchange(centre_, centre) == centre) {
        return order_;
    }
    const auto& problem = universe_.problem;
    const auto installed = problem.spec.leaning.installed.find(project_);
    const bool follows_host = installed != problem.spec.leaning.installed.end() && centre == 0 &&
                              !has(problem.upgrade, project_) && !problem.near.contains(project_);
    const auto key = [&](std::size_t i) {
        const bool is_hosts =
            follows_host && releases_[i].version.without_local() == installed->second.without_local();
        const bool off_the_pin = std::ranges::any_of(builds_of(i), [&](const auto* build) {
            return build->cuda.size() > 1 && !build->cuda.within(problem.spec.cuda.version.first(2));
        });
        return std::tuple(releases_[i].unusable.has_value(), i != kept_, releases_[i].is_last_resort,
                          releases_[i].is_source() && problem.as_wheels.contains(project_), off_the_pin,
                          !is_hosts, std::max(i, centre) - std::min(i, centre));
    };
    order_ = where([](std::size_t) { return true; }).members();
    std::vector<decltype(key(0))> keys;
    std::ranges::transform(order_, std::back_inserter(keys), key);
    std::ranges::stable_sort(order_, {}, [&](std::size_t i) { return keys[i]; });
    return order_;
}

std::optional<bool> PythonPackage::is_native(std::size_t candidate) const {
    const auto& problem = universe_.problem;
    const auto& gpus = problem.spec.target.gpus;
    const auto& version = releases_[candidate].version;
    if (problem.lessons.jit_only.contains({{project_, Ecosystem::pypi}, version.str()})) {
        return false;
    }
    const auto kernels =
        gpus.empty() ? binary::KernelTargets() : universe_.catalog.knowledge.facts(project_, version).kernels;
    if (kernels.empty()) {
        return std::nullopt;
    }
    return std::ranges::all_of(
        gpus, [&](const auto& gpu) { return binary::fit_of(kernels, gpu.arch) == binary::Fit::native; });
}

bool PythonPackage::may_be_native(std::size_t candidate) const {
    // Each look at a release that recipes/ does not know is a download.
    constexpr std::ptrdiff_t most_looks = 3;
    const auto looks = std::ranges::count_if(universe_.problem.lessons.jit_only, [&](const auto& release) {
        return release.first.name == project_;
    });
    const auto& release = releases_[candidate];
    return !release.unusable && !release.is_last_resort && !release.is_source() &&
           is_native(candidate).value_or(looks > 0 && looks < most_looks);
}

std::size_t PythonPackage::choose(const CandidateSet& allowed) {
    const auto& order = by_preference();
    auto best = std::ranges::find_if(order, [&](std::size_t i) { return allowed.contains(i); });
    const auto* preferred = universe_.problem.spec.leaning.find(project_);
    const bool is_free = !universe_.problem.near.contains(project_) &&
                         (preferred == nullptr || !preferred->specifiers.exact());
    if (is_free && *best != kept_ && is_native(*best) == false) {
        const auto native = std::find_if(
            best, order.end(), [&](std::size_t i) { return allowed.contains(i) && may_be_native(i); });
        best = native == order.end() ? best : native;
    }
    fetch_ahead({best + 1, order.end()}, allowed);
    return *best;
}

void PythonPackage::fetch_ahead(std::span<const std::size_t> next, const CandidateSet& allowed) {
    // A package that another pins closely is allowed one release at a time while that other is walked back.
    // So on a long walk, releases that are not allowed yet are fetched too, but no more than have been tried.
    constexpr std::size_t long_walk = 8;
    const bool is_long = tried_ >= long_walk;
    auto left =
        is_long ? std::min(tried_, 2 * std::size_t{PythonReleases::most_requests}) : tried_ * tried_ / 2;
    for (const auto i : next) {
        if (left == 0 || releases_[i].unusable) {
            return;
        }
        if (is_long || allowed.contains(i)) {
            --left;
            if (!is_fetched_[i]) {
                is_fetched_[i] = true;
                universe_.releases.prefetch(releases_[i]);
            }
        }
    }
}

recipe::PackageFacts PythonPackage::facts_of(std::size_t candidate) const {
    const auto& knowledge = universe_.catalog.knowledge;
    auto facts = knowledge.facts(project_, releases_[candidate].version);
    if (const auto& built_for = releases_[candidate].built_for; built_for && built_for->leader.empty()) {
        facts.cuda = built_for->cuda;
    }
    if (facts.family && lacks_cuda_here(candidate)) {
        // Its cuDNN still counts, so that the pins stay right for those who put the CUDA build in its place.
        facts.cuda = {};
        facts.kernels = {};
    }
    if (!facts.cuda.empty() || facts.opens.empty()) {
        return facts;
    }
    for (const auto& requirement : universe_.releases.metadata(releases_[candidate]).requirements) {
        const auto* build = oldest_build(knowledge.cuda, requirement);
        if (build != nullptr && build->library->name == "cudnn") {
            facts.cudnn = build->from;
        }
        if (build != nullptr && (facts.cuda.empty() || build->library->name == "cudart")) {
            facts.cuda = build->cuda;
        }
    }
    return facts;
}

bool PythonPackage::lacks_cuda_here(std::size_t candidate) const {
    const auto& release = releases_[candidate];
    const auto& knowledge = universe_.catalog.knowledge;
    const auto family = knowledge.platform == platform::usual || about(knowledge.platform).is_macos()
                            ? std::nullopt
                            : knowledge.facts(project_).family;
    return family && family->leader == project_ && release.version.local().empty() &&
           std::ranges::none_of(
               universe_.releases.effective(universe_.releases.metadata(release).requirements, ""),
               [&](const pypi::Requirement& requirement) {
                   return oldest_build(knowledge.cuda, requirement) != nullptr;
               });
}

bool PythonPackage::newest_has_wanted_extra() const {
    const auto newest = std::ranges::find_if(releases_, [](const Release& release) {
        return release.wheel != nullptr && !release.too_late && !release.version.is_prerelease();
    });
    const bool wanted = std::ranges::any_of(universe_.problem.spec.packages, [&](const auto& package) {
        return package.value.name == project_ && has(package.value.extras, extra_) &&
               package.value.specifiers.empty();
    });
    return wanted && newest != releases_.end() && has(universe_.releases.metadata(*newest).extras, extra_);
}

std::vector<Rule> PythonPackage::companion_rules(std::size_t candidate, const recipe::PackageFacts& facts) {
    const auto& version = releases_[candidate].version;
    const auto& overrides = universe_.problem.spec.overrides;
    std::vector<Rule> rules;
    const auto constrain = [&](const std::string& name, Reason reason, const auto& fits) {
        auto& other = universe_.python(name);
        rules.push_back(
            {only(candidate), std::move(reason), &other,
             other.where([&](std::size_t i) { return fits(other.release(i).version); }).or_absent()});
    };
    const auto overridden = [&](const std::string& name) {
        return std::ranges::find(overrides, name, &pypi::Requirement::name) != overrides.end();
    };

    auto limits = facts.constrains;
    for (const auto& extra : facts.works_with_extras) {
        append(limits, universe_.releases.effective(
                           universe_.releases.metadata(releases_[candidate]).requirements, extra));
    }
    for (const auto& limit : limits) {
        if (!overridden(limit.name)) {
            constrain(limit.name, {"works only with " + limit.str()},
                      [&](const pypi::Version& other) { return limit.specifiers.contains(other); });
        }
    }
    if (facts.coupling && !overridden(facts.coupling->with) && !overridden(project_)) {
        const auto series = numbers(version).first(facts.coupling->numbers);
        constrain(facts.coupling->with,
                  {fmt::format("is built against {} {}", facts.coupling->with, series.str())},
                  [&](const pypi::Version& other) { return numbers(other).within(series); });
    }
    // On other platforms a wheel may carry its cuDNN inside, where no requirement shows it.
    if (universe_.problem.spec.target.platform != platform::usual && !facts.cudnn.empty() &&
        !has(facts.opens, "cudnn")) {
        auto& slot = universe_.slot(cudnn_slot(universe_.catalog.knowledge.cuda));
        rules.push_back(
            {only(candidate),
             {fmt::format("is built with cuDNN {}", facts.cudnn[0]), Code::library_conflict},
             &slot,
             slot.where([&](std::size_t i) { return slot.build(i).from[0] == facts.cudnn[0]; }).or_absent()});
    }
    if (facts.family && facts.family->leader != project_ &&
        !(universe_.assumptions.labels_may_differ && version.local().empty())) {
        const auto& leader = facts.family->leader;
        // A build without a label is the one for the CUDA of the leader's default build.
        const auto matches = [&](const pypi::Version& other) {
            const auto& label = version.local().empty() ? other.local() : version.local();
            return version.local() == other.local() ||
                   ((version.local().empty() || other.local().empty()) &&
                    recipe::cuda_of_label(label) ==
                        universe_.catalog.knowledge.facts(leader, other.base()).cuda);
        };
        constrain(leader,
                  {.text = fmt::format("needs the {} build of {}",
                                       version.local().empty() ? "default" : "+" + version.local(), leader),
                   .code = Code::cuda_version,
                   .blames_label = version.local().empty()},
                  matches);
    }
    return rules;
}

std::vector<Rule> PythonPackage::repair_rules(std::size_t candidate) {
    const auto& problem = universe_.problem;
    const auto when = only(candidate);
    std::vector<Rule> rules;
    for (const auto& repair : problem.repairs) {
        if (const auto* hold = std::get_if<lock::Hold>(&repair.change);
            hold != nullptr && hold->bound.name == project_ &&
            !hold->bound.specifiers.contains(releases_[candidate].version)) {
            return {
                {where([&](std::size_t i) { return !hold->bound.specifiers.contains(releases_[i].version); }),
                 {"does not work with " + repair.user()}}};
        }
        if (repair.package != project_) {
            continue;
        }
        if (const auto* add = std::get_if<lock::Add>(&repair.change)) {
            for (const auto& requirement : universe_.releases.effective({add->requirement}, "")) {
                append(rules, requirement_rules(universe_, *this, when, Relation::imports, requirement));
            }
        } else if (const auto* bring = std::get_if<lock::Bring>(&repair.change)) {
            rules.push_back(conda_rule(universe_, when, {Relation::needs, ""}, bring->match));
        } else if (const auto* open = std::get_if<lock::Open>(&repair.change)) {
            const auto need =
                lock::need_named(open->soname, problem.spec.cuda.version, universe_.catalog.knowledge.cuda);
            append(rules, need ? need_rules(universe_, *this, when, *need) : std::vector<Rule>());
        } else if (const auto* compile = std::get_if<lock::Compile>(&repair.change)) {
            append(rules, compiler_rules(universe_, *this, when, compile->cuda));
        }
    }
    return rules;
}

std::vector<Rule> PythonPackage::leader_rules() {
    std::vector<Rule> rules;
    std::set<const BuiltFor*> told;
    for (const auto& release : releases_) {
        const auto& built_for = release.built_for;
        if (!built_for || built_for->leader.empty() || !told.insert(built_for.get()).second) {
            continue;
        }
        auto& leader = universe_.python(built_for->leader);
        const auto allowed =
            leader.where([&](std::size_t i) { return has(built_for->releases, leader.release(i).version); });
        rules.push_back({where([&](std::size_t i) { return releases_[i].built_for == built_for; }),
                         {"is built for " + leader.describe(allowed), Code::no_wheel},
                         &leader,
                         allowed.or_absent()});
    }
    return rules;
}

std::vector<Rule> PythonPackage::lesson_rules(std::size_t candidate) {
    const auto& release = releases_[candidate];
    auto rules = universe_.learned(*this, candidate, {{project_, Ecosystem::pypi}, release.version.str()}, {},
                                   &release.project->origin);
    // A wheel that fails with the leader on its label has the wrong label, so no other leader is downloaded
    // for it.
    for (auto& rule : rules) {
        if (release.built_for && rule.other != nullptr &&
            rule.other->project() == release.built_for->leader) {
            rule.other = nullptr;
        }
    }
    return rules;
}

Reason PythonPackage::meet_stub(const std::string& place) const {
    const auto& indexes = universe_.catalog.indexes;
    const auto index = contains(place, "://") ? indexes.name_of(recipe::index_address(place, {})) : place;
    const auto known = indexes.known_address(index);
    if (!known) {
        return {"is only a stub for a wheel at " + place, Code::no_wheel,
                fmt::format("if you trust it, add `indexes: [{}]`", place)};
    }
    if (!universe_.assumptions.behind_stubs.contains(project_)) {
        throw MetStub({index, {project_}});
    }
    return {fmt::format("is only a stub for a wheel at {}, which has none for this Python and target",
                        known->str()),
            Code::no_wheel};
}

std::vector<Rule> PythonPackage::rules(std::size_t candidate) {
    const auto& release = releases_[candidate];
    // Said of all at once, or each would have to be read to learn that it does not go with the leader.
    auto result =
        is_extension_ && !std::exchange(has_told_leaders_, true) ? leader_rules() : std::vector<Rule>();
    if (release.unusable && release.unusable->awaits_prebuilt) {
        universe_.unbuilt.insert(project_);
    }
    if (release.built_for && !release.unusable && !universe_.releases.artifact(release)) {
        ++tried_;
        result.push_back({only(candidate), {"is not among its maker's wheels", Code::no_wheel}});
        return result;
    }
    append(result, own_rules(candidate));
    return result;
}

std::vector<Rule> PythonPackage::own_rules(std::size_t candidate) {
    const auto& release = releases_[candidate];
    const auto when = only(candidate);
    // The date is for what the packages of that time asked for. A library that we add may have become a wheel
    // later.
    if (release.unusable &&
        !(release.too_late && release.wheel != nullptr && tier() == Tier::undeclared_provider)) {
        return {{where([&](std::size_t i) {
                     return releases_[i].unusable && releases_[i].unusable->text == release.unusable->text;
                 }),
                 *release.unusable}};
    }

    // Judged here and not among the recipe's rules, so that no page is fetched for a project that nothing
    // needs.
    for (const auto& [constraint, where_written] : universe_.problem.spec.constraints) {
        if (constraint.name == project_ && !constraint.specifiers.contains(release.version) &&
            !universe_.releases.effective({constraint}, "").empty()) {
            return {{where([&, &limit = constraint](std::size_t i) {
                         return !limit.specifiers.contains(releases_[i].version);
                     }),
                     {fmt::format("is outside the constraint {} ({})", constraint.str(), where_written)}}};
        }
    }
    // What rules a release out without its metadata comes first, and spares fetching that.
    std::vector<Rule> result;
    const auto facts = facts_of(candidate);
    if (extra_.empty()) {
        result = repair_rules(candidate);
        append(result, claim_rules(universe_, when, builds_of(candidate)));
        for (const auto& need : lock::needs_of(facts, universe_.catalog.knowledge.cuda)) {
            append(result, need_rules(universe_, *this, when, need));
        }
        if (const auto objection =
                package_objection(facts, universe_.problem.spec.cuda, universe_.problem.spec.target,
                                  universe_.catalog.knowledge.cuda)) {
            result.push_back({when, Reason::of(*objection)});
            if (universe_.variant_for_target.empty() && facts.family && release.version.local().empty() &&
                objection->code != Code::cuda_version) {
                universe_.variant_for_target =
                    variant_for_target(facts, universe_.problem.spec, universe_.catalog.knowledge.cuda);
            }
        }
        if (const auto& choice = universe_.problem.spec.cuda;
            !choice.version.empty() && lacks_cuda_here(candidate)) {
            result.push_back({when,
                              {fmt::format("is built without CUDA for {} ({})",
                                           to_string(universe_.problem.spec.target.platform), choice.where),
                               Code::cuda_version}});
        }
        append(result, lesson_rules(candidate));
        if (const auto refusal = std::ranges::find(result, nullptr, &Rule::other); refusal != result.end()) {
            if (facts.known && !is_provider() &&
                has(std::array{Code::cuda_version, Code::driver_too_old, Code::no_kernel, Code::ptx_too_new},
                    refusal->reason.code)) {
                universe_.unfit.emplace(project_, describe(when) + " " + refusal->reason.text);
            }
            return {*refusal};
        }
        append(result, companion_rules(candidate, facts));
        append(result, same_release_rules(universe_, when, facts));
        if (std::ranges::any_of(facts.downloads.packages, [&](const auto& name) {
                return !universe_.assumptions.behind_stubs.contains(name);
            })) {
            throw MetStub(facts.downloads);
        }
        auto undeclared = facts.undeclared;
        if (release.built_for && !release.built_for->leader.empty()) {
            undeclared.push_back({release.built_for->leader});
        }
        std::ranges::copy_if(facts.wants, std::back_inserter(undeclared),
                             [&](const auto& wanted) { return !universe_.releases.of(wanted.name).empty(); });
        for (const auto& requirement : universe_.releases.effective(undeclared, "")) {
            append(result, requirement_rules(universe_, *this, when, Relation::imports, requirement));
        }
    } else {
        result.push_back({when, {}, &universe_.python(project_), when});
    }

    ++tried_;
    const auto& metadata = universe_.releases.metadata(release);
    if (!metadata.wheels_at.empty()) {
        return {{when, meet_stub(metadata.wheels_at)}};
    }
    if (!metadata.defect.empty()) {
        return {{when, {"has metadata that cannot be read: " + metadata.defect}}};
    }
    if (const auto objection = universe_.releases.python_objection(metadata.requires_python)) {
        return {{when, *objection}};
    }
    // Walking back to before an extra existed would meet the request by dropping what it was for.
    if (!extra_.empty() && !has(metadata.extras, extra_) && (has_had_extra_ || newest_has_wanted_extra())) {
        return {{when, {"does not have that extra yet"}}};
    }
    has_had_extra_ |= has(metadata.extras, extra_);
    auto declared = metadata.requirements;
    for (const auto& looser : facts.loosens) {
        for (auto& requirement : declared) {
            if (requirement.name == looser.name) {
                requirement.specifiers = looser.specifiers;
            }
        }
    }
    const auto requirements = universe_.releases.effective(declared, extra_);
    for (const auto& requirement : requirements) {
        universe_.releases.prefetch(requirement);
        auto& needed = universe_.needed_at[requirement.name];
        needed = std::max(needed, release.uploaded.value_or(0));
    }
    for (const auto& requirement : requirements) {
        append(result, requirement_rules(universe_, *this, when, Relation::needs, requirement));
    }
    return result;
}

std::vector<Pin> PythonPackage::pins(std::size_t candidate) {
    if (!extra_.empty()) {
        return {};
    }
    const auto artifact = universe_.releases.artifact(releases_[candidate]).value();
    Pin pin{artifact, artifact.is_archive() && !artifact.sha256};
    pin.cuda = facts_of(candidate).cuda;
    note_provided(builds_of(candidate), pin);
    for (const auto& [asked, used] : universe_.assumptions.stand_ins) {
        if (used == project_) {
            pin.stands_in_for.push_back(asked);
        }
    }
    return {pin};
}

} // namespace gpuenv::resolve
