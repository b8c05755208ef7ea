#include "resolve/prebuilt.hpp"

#include "resolve/requirement_rules.hpp"

namespace gpuenv::resolve {
namespace {

constexpr unsigned pages_at_once = 12;
/// Makers build only their newest release, though sometimes for a framework that is some months from its own.
constexpr Timestamp longest_lead = 180 * 24 * 3600;

/// CUDA's minor releases share their sonames, so the framework's own comes first and then the nearest.
std::vector<Dotted> cudas_like(const Dotted& own, std::vector<Dotted> offered) {
    std::erase_if(offered, [&](const Dotted& cuda) { return cuda[0] != own[0]; });
    std::ranges::stable_sort(offered, {}, [&](const Dotted& cuda) {
        return std::pair(cuda > own, std::max(cuda[1], own[1]) - std::min(cuda[1], own[1]));
    });
    return offered;
}

std::optional<Timestamp> upload_of(const pypi::Version& version, const Releases& listed) {
    const auto same = std::ranges::find(listed, version.without_local(), &Release::version);
    return same == listed.end() ? std::nullopt : same->uploaded;
}

} // namespace

void ask_place(const pypi::Indexes& indexes, const std::string& index, const std::string& name,
               const std::function<void()>& ask) {
    try {
        ask();
    } catch (const Error& error) {
        if (error.code() != Code::network) {
            throw;
        }
        throw Error(Code::network,
                    fmt::format("{}\nthe makers of {} publish its wheels at {}", error.what(), name,
                                indexes.known_address(index).value().str()),
                    fmt::format("name a mirror of that in GPUENV_MIRRORS, or compile it with `build: {{{}: "
                                "{{always: true}}}}`",
                                name));
    }
}

Prebuilt::Prebuilt(PythonReleases& releases, std::string name)
    : releases_(releases), knowledge_(releases.catalog_.knowledge), problem_(releases.problem_),
      name_(std::move(name)), is_lenient_(releases.assumptions_.without_prebuilt.contains(name_)) {
    for (const auto& place : knowledge_.places) {
        if (has(place.names, name_) && !has(problem_.spec.exclude, place.leader)) {
            places_.push_back(&place);
        }
    }
    if (!places_.empty() && is_settled_by_recipe()) {
        places_.clear();
    }
    const auto listed = places_.empty() ? Releases() : releases_.listed(name_);
    std::erase_if(places_, [&](const auto* place) { return is_pinned_outside(*place, listed); });
    if (has_own_wheel(listed)) {
        places_.clear();
    }
}

bool Prebuilt::is_settled_by_recipe() const {
    const auto& spec = problem_.spec;
    const auto stays = [&](const std::string& name) {
        return std::ranges::any_of(problem_.keep, [&](const Pin& pin) {
            return pin.name() == PinName{name, Ecosystem::pypi} &&
                   releases_.is_allowed(name, pypi::Version::parse(pin.artifact.version)) &&
                   (name != name_ || pin.artifact.origin == sources::Origin(sources::FromIndex{}));
        });
    };
    const auto& leader = places_.front()->leader;
    const auto is_recipes_own = [](const pypi::Project* project) {
        return project->origin != sources::Origin(sources::FromIndex{}) && !project->links().empty();
    };
    return spec.target.platform != platform::usual || spec.no_index || spec.build_of(name_).always ||
           spec.hashes.contains(name_) || problem_.direct.contains(name_) ||
           std::ranges::any_of(spec.indexes, [&](const auto& index) { return has(index.packages, name_); }) ||
           (stays(name_) && (leader.empty() || stays(leader))) ||
           std::ranges::any_of(releases_.projects(name_), is_recipes_own);
}

/// A company may put its own builds on its mirror.
bool Prebuilt::has_own_wheel(const Releases& listed) const {
    const auto newest = std::ranges::find_if(listed, [&](const Release& release) {
        return !release.unusable && !release.version.is_prerelease() &&
               releases_.is_allowed(name_, release.version);
    });
    return newest != listed.end() && !newest->is_source() &&
           std::ranges::any_of(places_,
                               [&](const auto* place) { return place->versions.contains(newest->version); });
}

bool Prebuilt::is_pinned_outside(const recipe::Place& place, const Releases& listed) const {
    std::set<bool> insides;
    for (const auto& release : listed) {
        if (releases_.is_allowed(name_, release.version)) {
            insides.insert(place.versions.contains(release.version));
        }
    }
    // The default index need not have any of the place's releases.
    const auto far_ahead = pypi::Version::parse("9999");
    return insides == std::set{false} &&
           !(place.versions.contains(far_ahead) && releases_.is_allowed(name_, far_ahead));
}

Dotted Prebuilt::cuda_of(const std::string& leader, const Release& release) const {
    auto cuda = knowledge_.facts(leader, release.version).cuda;
    if (cuda.empty() && release.version.local().empty() && !release.is_source()) {
        for (const auto& requirement : releases_.metadata(release).requirements) {
            const auto* build = oldest_build(knowledge_.cuda, requirement);
            cuda = build != nullptr && build->library->name == "cudart" ? build->cuda : cuda;
        }
    }
    return cuda;
}

bool Prebuilt::suits(const recipe::PackageFacts& facts) const {
    return !package_objection(facts, problem_.spec.cuda, problem_.spec.target, knowledge_.cuda);
}

bool Prebuilt::doubts_the_abi_label() const {
    return is_lenient_ ||
           std::ranges::count(problem_.keep, name_, [](const Pin& pin) { return pin.artifact.name; }) > 0 ||
           std::ranges::count(problem_.lessons.clashes, name_,
                              [](const auto& clash) { return clash.artifact.name; }) > 0;
}

std::vector<recipe::Variant> Prebuilt::variants(const recipe::Place& place, const Release* leader) const {
    const auto python = Dotted::leading(releases_.assumptions_.python).first(2);
    std::vector<recipe::Variant> found;
    if (leader == nullptr) {
        auto cudas = place.cudas;
        if (const auto named = problem_.spec.cuda.version.first(2); problem_.spec.cuda.version.size() > 1) {
            add_once(cudas, named);
            cudas = cudas_like(named, cudas);
        }
        for (const auto& cuda : cudas) {
            recipe::PackageFacts facts;
            facts.cuda = cuda;
            if (suits(facts)) {
                found.push_back({name_, python, cuda});
            }
        }
        return found;
    }
    const auto own = cuda_of(place.leader, *leader);
    if (own.empty() && (leader->version.local() != "cpu" || !place.mentions("{label}"))) {
        return found;
    }
    const auto since = knowledge_.facts(place.leader, leader->version).cxx11_abi;
    const bool abi = !since.empty() && own >= since;
    for (const auto& cuda : place.cudas.empty() ? std::vector{own} : cudas_like(own, place.cudas)) {
        found.push_back({name_, python, cuda, Dotted::leading(leader->version.str()), abi});
    }
    for (auto other : place.mentions("{abi}") && doubts_the_abi_label() ? found : decltype(found)()) {
        other.cxx11_abi = !abi;
        found.push_back(other);
    }
    return found;
}

std::vector<Prebuilt::Shelf> Prebuilt::shelves(const recipe::Place& place, Leaders which) const {
    std::vector<const Release*> leaders;
    if (place.leader.empty()) {
        leaders.push_back(nullptr);
    } else {
        for (const auto& release : releases_.of(place.leader)) {
            if (!release.unusable &&
                (which == Leaders::all || releases_.is_allowed(place.leader, release.version)) &&
                suits(knowledge_.facts(place.leader, release.version))) {
                leaders.push_back(&release);
            }
        }
    }
    std::vector<Shelf> all;
    std::map<std::string, std::size_t> places_in_all;
    for (const auto* leader : leaders) {
        for (auto variant : variants(place, leader)) {
            variant.version = "{version}";
            for (const auto& index : place.indexes) {
                const auto [at, is_new] =
                    places_in_all.emplace(variant.fill(index + " " + place.file + place.label), all.size());
                if (is_new) {
                    all.push_back(
                        {&place, index, variant, {place.leader, {}, variant.cuda, !place.file.empty()}});
                }
                if (leader != nullptr) {
                    add_once(all[at->second].built_for.releases, leader->version);
                    all[at->second].since = leader->uploaded;
                }
            }
        }
    }
    return all;
}

Releases Prebuilt::listed_on(const Shelf& shelf, const Releases& listed) const {
    auto& indexes = releases_.catalog_.indexes;
    const auto index = shelf.variant.fill(shelf.index);
    const pypi::Project* project = nullptr;
    ask_place(indexes, index, name_, [&] { project = indexes.project(index, name_); });
    auto links = project != nullptr ? project->links() : std::vector<pypi::Link>();
    const auto label = lower(shelf.variant.fill(shelf.place->label));
    std::map<pypi::Version, std::vector<const pypi::Link*>> by_version;
    for (auto& link : links) {
        const auto& version = link.name.version;
        if (!link.name.tags.empty() && shelf.place->versions.contains(version) &&
            (label.empty() || version.local() == label)) {
            link.uploaded = link.uploaded ? link.uploaded : upload_of(version, listed);
            by_version[version].push_back(&link);
        }
    }
    return mapped<Release>(by_version,
                           [&](const auto& entry) { return releases_.judge(*project, entry.second); });
}

Releases Prebuilt::guessed_on(const Shelf& shelf, const Releases& listed) const {
    Releases guesses;
    std::optional<Timestamp> superseded;
    for (const auto& release : listed) {
        auto variant = shelf.variant;
        variant.version = release.version.str();
        const auto file = variant.fill(shelf.place->file);
        const auto name = pypi::FileName::parse(file, name_);
        if (release.too_late || !name ||
            !(releases_.is_allowed(name_, release.version) || releases_.is_allowed(name_, name->version))) {
            continue;
        }
        if (shelf.place->versions.contains(release.version) &&
            (!superseded || !shelf.since || *shelf.since < *superseded + longest_lead)) {
            const pypi::Link link{.file = file,
                                  .name = *name,
                                  .href = fetch::percent_encode(file),
                                  .uploaded = release.uploaded};
            guesses.push_back(releases_.judge(
                *releases_.catalog_.indexes.project(variant.fill(shelf.index), name_), {&link}));
        }
        // A post-release often comes without wheels.
        superseded = release.version.is_postrelease() ? superseded : release.uploaded;
    }
    return guesses;
}

Releases Prebuilt::wheels(const Releases& listed, Leaders which) const {
    std::vector<Shelf> all;
    for (const auto* place : places_) {
        append(all, place->when_needed && !is_lenient_ ? std::vector<Shelf>() : shelves(*place, which));
    }
    std::vector<Releases> found(all.size());
    parallel_for(all.size(), pages_at_once, [&](std::size_t i) {
        found[i] = all[i].built_for.is_guess ? guessed_on(all[i], listed) : listed_on(all[i], listed);
        std::erase_if(found[i], [](const Release& release) { return release.unusable.has_value(); });
        const auto built_for = std::make_shared<BuiltFor>(all[i].built_for);
        for (auto& release : found[i]) {
            release.built_for = built_for;
        }
    });
    Releases releases;
    for (const auto& some : found) {
        append(releases, some);
    }
    return releases;
}

void Prebuilt::add_to(Releases& listed) {
    if (places_.empty()) {
        return;
    }
    const bool has_other_way = std::ranges::any_of(listed, [&](const Release& release) {
        return !release.unusable && releases_.is_allowed(name_, release.version) &&
               knowledge_.facts(name_, release.version).refusal.empty();
    });
    // With nothing to compile, a refusal is to say which leaders there are wheels for.
    auto all = wheels(listed, is_lenient_ && !has_other_way ? Leaders::all : Leaders::allowed);
    const bool waits = !is_lenient_ && !std::ranges::all_of(places_, &recipe::Place::when_needed);
    for (auto& release : listed) {
        if (waits && !release.unusable) {
            release.unusable = {.text = "is not a prebuilt wheel", .awaits_prebuilt = true};
        }
    }
    append(all, listed);
    std::ranges::stable_sort(all, std::greater(),
                             [](const Release& release) { return release.version.without_local(); });
    listed = std::move(all);
}

std::optional<pypi::Version> Prebuilt::nearest_leader(const std::optional<pypi::Version>& chosen) {
    auto all = wheels(releases_.listed(name_), Leaders::all);
    std::erase_if(all, [&](const Release& release) {
        return release.built_for->releases.empty() || !releases_.is_allowed(name_, release.version) ||
               std::ranges::count(problem_.lessons.clashes, lock::release_of(release.artifact()),
                                  [](const auto& clash) { return lock::release_of(clash.artifact); }) > 0;
    });
    if (all.empty()) {
        return std::nullopt;
    }
    const auto& leaders = releases_.of(all.front().built_for->leader);
    const auto centre =
        !chosen ? 0 : std::ranges::find(leaders, *chosen, &Release::version) - leaders.begin();
    auto order = mapped<const Release*>(leaders, [](const Release& release) { return &release; });
    std::ranges::stable_sort(order, {},
                             [&](const Release* each) { return std::abs(each - leaders.data() - centre); });
    for (const auto* leader : order) {
        std::atomic<bool> is_there = false;
        parallel_for(leader->version == chosen ? 0 : all.size(), pages_at_once, [&](std::size_t i) {
            if (!is_there && has(all[i].built_for->releases, leader->version) && releases_.artifact(all[i])) {
                is_there = true;
            }
        });
        if (is_there) {
            return leader->version;
        }
    }
    return std::nullopt;
}

} // namespace gpuenv::resolve
