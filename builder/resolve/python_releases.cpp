#include "resolve/python_releases.hpp"

#include "recipe/mac.hpp"
#include "resolve/prebuilt.hpp"

namespace gpuenv::resolve {
namespace {

std::set<Dotted> mac_releases_in(const std::vector<const pypi::Link*>& links) {
    std::set<Dotted> releases;
    for (const auto* link : links) {
        for (const auto& tag : link->name.tags) {
            const auto release = Dotted::leading(replace_all(cut(tag, "macosx_").second, "_", "."));
            if (release[0] < 100 && release[1] < 100) {
                releases.insert(release.first(release[0] > 10 ? 1 : 2));
            }
        }
    }
    return releases;
}

Reason no_wheel(const std::string& project, const std::vector<const pypi::Link*>& links,
                const std::string& python, const recipe::Target& target) {
    const auto& glibc = target.glibc;
    const auto series = Dotted::leading(python).first(2);
    const auto any_fits = [&](const pypi::Tags& tags) {
        return std::ranges::any_of(links,
                                   [&](const auto* link) { return tags.rank(link->name.tags).has_value(); });
    };

    std::set<unsigned> minors;
    for (const auto* link : links) {
        for (const auto& tag : link->name.tags) {
            if (const auto minor = Dotted::leading(cut(tag, "manylinux_2_").second)[0];
                minor > glibc[1] && minor < 100) {
                minors.insert(minor);
            }
        }
    }
    for (const auto minor : minors) {
        if (any_fits(pypi::Tags(series, {2, minor}, target.platform))) {
            return {fmt::format("has no wheel for glibc {}; it needs 2.{}", glibc.str(), minor),
                    Code::no_wheel,
                    fmt::format("set `glibc: \"2.{}\"` under `target` if all your hosts have it", minor)};
        }
    }
    for (const auto& release :
         about(target.platform).is_macos() ? mac_releases_in(links) : std::set<Dotted>()) {
        if (release > target.macos && any_fits(pypi::Tags(series, release, target.platform))) {
            return {
                fmt::format("has no wheel for macOS {}; it needs {}", target.macos.str(), release.str()),
                Code::no_wheel,
                fmt::format("set `macos: \"{}\"` under `target` if all your Macs have it", release.str())};
        }
    }
    std::set<Dotted> pythons;
    for (const auto* link : links) {
        for (const auto& tag : link->name.tags) {
            if (tag.starts_with("cp3")) {
                pythons.insert({3, Dotted::leading(tag.substr(3))[0]});
            }
        }
    }
    pythons.erase(series);
    auto names = mapped(pythons, [](const auto& other) { return other.str(); });
    const bool has_source =
        std::ranges::any_of(links, [](const auto* link) { return link->name.tags.empty(); });
    return {.text = fmt::format("has no wheel for Python {}{}", series.str(),
                                names.empty() ? "" : ", only for " + prose_list(names)),
            .code = Code::no_wheel,
            .hint = has_source ? fmt::format("build it from source with `build: {{{}: {{}}}}`", project) : "",
            .blames_python = true};
}

} // namespace

PythonReleases::PythonReleases(const Catalog& catalog, const Problem& problem, const Assumptions& assumptions)
    : catalog_(catalog), problem_(problem), assumptions_(assumptions),
      environment_(pypi::environment_for(assumptions.python, problem.spec.target.platform)),
      tags_(Dotted::leading(assumptions.python), problem.spec.target.system_release(),
            problem.spec.target.platform) {}

std::vector<const pypi::Project*> PythonReleases::projects(const std::string& name) {
    auto found = asked_projects(name);
    if (const auto index = assumptions_.behind_stubs.find(name); index != assumptions_.behind_stubs.end()) {
        found.push_back(catalog_.indexes.project(index->second, name));
    }
    std::erase(found, nullptr);
    return found;
}

std::vector<const pypi::Project*> PythonReleases::asked_projects(const std::string& name) {
    if (const auto direct = problem_.direct.find(name); direct != problem_.direct.end()) {
        return {&direct->second};
    }
    const auto& spec = problem_.spec;
    const auto& indexes = spec.indexes;
    if (const auto named =
            std::ranges::find_if(indexes, [&](const auto& index) { return has(index.packages, name); });
        named != indexes.end()) {
        return {catalog_.indexes.project(named->url.shown(), name)};
    }
    for (const auto& index : indexes) {
        if (const auto* project =
                index.packages.empty() ? catalog_.indexes.project(index.url.shown(), name) : nullptr;
            project != nullptr && !project->links().empty()) {
            return {project};
        }
    }
    // As to pip, these are one pool.
    Strings pool{spec.default_index ? catalog_.indexes.name_of(*spec.default_index) : ""};
    for (const auto& url : spec.extra_indexes) {
        add_once(pool, catalog_.indexes.name_of(url));
    }
    if (spec.no_index) {
        pool.clear();
    }
    for (const auto& links : spec.find_links) {
        pool.push_back(pypi::flat_index +
                       (links.url.is_file() ? links.name : catalog_.indexes.name_of(links.url)));
    }
    std::vector<const pypi::Project*> found;
    for (const auto& index : pool) {
        append(found, index.empty() ? catalog_.indexes.default_projects(name)
                                    : std::vector{catalog_.indexes.project(index, name)});
    }
    if (const auto family =
            assumptions_.variant.empty() ? std::nullopt : catalog_.knowledge.facts(name).family) {
        found.push_back(catalog_.indexes.project(family->index + "/" + assumptions_.variant, name));
    }
    return found;
}

std::vector<pypi::Specifiers> PythonReleases::asked(const std::string& name) const {
    std::vector<pypi::Specifiers> found;
    for (const auto& package : problem_.spec.packages) {
        if (package.value.name == name) {
            found.push_back(package.value.specifiers);
        }
    }
    for (const auto& requirement : problem_.spec.overrides) {
        if (requirement.name == name) {
            found.push_back(requirement.specifiers);
        }
    }
    for (const auto& constraint : problem_.spec.constraints) {
        if (constraint.value.name == name) {
            found.push_back(constraint.value.specifiers);
        }
    }
    return found;
}

std::optional<Reason> PythonReleases::python_objection(const std::string& requires_python) const {
    return python_objections_.get(requires_python, [&] { return judge_python(requires_python); });
}

std::optional<Reason> PythonReleases::judge_python(const std::string& requires_python) const {
    try {
        auto wanted = pypi::Specifiers::parse_published(requires_python);
        // Upper bounds are mostly guesses, so they only guide the choice of a Python that the recipe leaves
        // open. One that stops at Python 2 is no guess.
        const bool is_for_python_2 = wanted.contains(pypi::Version::parse("2.7.18")) &&
                                     !wanted.contains(pypi::Version::parse("3.6")) &&
                                     !wanted.contains(pypi::Version::parse("3.5"));
        if (!problem_.spec.python.value.empty() && !is_for_python_2) {
            wanted = wanted.without_upper_bounds();
        }
        if (wanted.empty() ||
            wanted.contains(pypi::Version::parse(Dotted::leading(assumptions_.python).str()))) {
            return std::nullopt;
        }
    } catch (const Error&) {
        return std::nullopt; // an unreadable bound is no bound, as pip has it
    }
    return Reason{.text = fmt::format("needs Python {}, not {}", requires_python, assumptions_.python),
                  .code = Code::no_wheel,
                  .blames_python = true};
}

bool PythonReleases::is_late(const pypi::Link& link) const {
    const auto& as_of = problem_.spec.as_of;
    return as_of && link.uploaded && *link.uploaded > *as_of;
}

const pypi::Link* PythonReleases::best_link(const pypi::Project& project,
                                            const std::vector<const pypi::Link*>& links) const {
    const auto& spec = problem_.spec;
    const auto build = spec.builds.find(project.name);
    const auto is_source = [](const pypi::Link* link) { return link->name.tags.empty(); };
    // Where wheels exist for other Pythons, building is seldom meant and seldom works.
    const bool is_pinned =
        assumptions_.builds_pinned && std::ranges::any_of(asked(project.name), [&](const auto& wish) {
            return wish.exact() && wish.contains(links.front()->name.version);
        });
    const bool may_build =
        build != spec.builds.end() || is_pinned || std::ranges::all_of(links, [&](const auto* link) {
            return is_source(link) || link->name.tags.back().starts_with("py2") ||
                   link->name.tags.back().starts_with("cp2");
        });
    auto usable = links;
    std::erase_if(usable, [&](const auto* link) {
        return is_source(link)
                   ? !may_build
                   : !tags_.rank(link->name.tags) || (build != spec.builds.end() && build->second.always);
    });
    const auto hashes = spec.hashes.find(project.name);
    const auto key = [&](const pypi::Link* link) {
        const bool listed =
            hashes == spec.hashes.end() || !link->sha256 || has(hashes->second.value, *link->sha256);
        const bool kept = std::ranges::any_of(
            problem_.keep, [&](const Pin& pin) { return pin.artifact.file == link->file; });
        return std::tuple(!listed, !kept, is_late(*link), link->yanked.has_value(), is_source(link),
                          tags_.rank(link->name.tags));
    };
    const auto best = std::ranges::min_element(usable, [&](const auto* a, const auto* b) {
        return std::pair(key(a), b->name.build) < std::pair(key(b), a->name.build);
    });
    return best == usable.end() ? nullptr : *best;
}

Release PythonReleases::judge(const pypi::Project& project,
                              const std::vector<const pypi::Link*>& links) const {
    Release release{links.front()->name.version, &project};
    if (const auto* best = best_link(project, links)) {
        release.wheel = std::make_shared<pypi::Link>(*best);
    }
    const auto& dated = release.wheel != nullptr ? *release.wheel : *links.front();
    for (const auto* link : links) {
        release.uploaded = release.uploaded && (!link->uploaded || release.uploaded < link->uploaded)
                               ? release.uploaded
                               : link->uploaded;
    }
    release.too_late = is_late(dated);
    if (release.too_late) {
        release.unusable = {
            fmt::format("came out after `as-of` ({})", format_timestamp(*problem_.spec.as_of))};
    } else if (release.wheel == nullptr) {
        release.unusable = no_wheel(project.name, links, assumptions_.python, problem_.spec.target);
    } else {
        release.unusable = python_objection(release.wheel->requires_python);
    }
    return release;
}

sources::Artifact Release::artifact() const {
    return {project->origin, project->name, version.str(), wheel->file, wheel->size, wheel->sha256};
}

const pypi::Metadata& PythonReleases::metadata(const Release& release) {
    return release.is_source()
               ? catalog_.source_reader.metadata(release.artifact(), problem_, assumptions_.python)
               : catalog_.indexes.metadata(*release.project, *release.wheel);
}

std::optional<sources::Artifact> PythonReleases::artifact(const Release& release) {
    auto artifact = release.artifact();
    if (release.built_for && release.built_for->is_guess) {
        std::optional<std::uint64_t> size;
        ask_place(catalog_.indexes, std::get<sources::FromIndex>(artifact.origin).index, artifact.name,
                  [&] { size = catalog_.indexes.size_of(*release.project, *release.wheel); });
        if (!size) {
            return std::nullopt;
        }
        artifact.size = *size;
    }
    return artifact;
}

bool PythonReleases::is_allowed(const std::string& name, const pypi::Version& version) const {
    std::vector<pypi::Requirement> lines;
    for (const auto* list : {&problem_.spec.packages, &problem_.spec.constraints}) {
        for (const auto& line : *list) {
            if (line.value.name == name) {
                lines.push_back(line.value);
            }
        }
    }
    lines.push_back({name});
    return std::ranges::all_of(effective(lines, ""),
                               [&](const auto& line) { return line.specifiers.contains(version); });
}

std::vector<const recipe::Place*> PythonReleases::places(const std::string& name) {
    return Prebuilt(*this, name).places();
}

std::optional<pypi::Version>
PythonReleases::nearest_with_prebuilt(const std::string& name, const std::optional<pypi::Version>& chosen) {
    return Prebuilt(*this, name).nearest_leader(chosen);
}

bool PythonReleases::is_named(const Release& release) const {
    const auto& name = release.project->name;
    return problem_.spec.builds.contains(name) || std::ranges::any_of(asked(name), [&](const auto& wish) {
               return wish.exact() && wish.contains(release.version);
           });
}

/// Pre-releases, yanked files and builds without CUDA are taken only on purpose.
void PythonReleases::apply_policies(const std::string& name, Releases& releases) const {
    const auto& knowledge = catalog_.knowledge;
    const auto wishes = asked(name);
    const bool prereleases = problem_.spec.prereleases ||
                             std::ranges::any_of(wishes, &pypi::Specifiers::names_prerelease) ||
                             std::ranges::all_of(releases, [](const Release& release) {
                                 return release.version.is_prerelease() || release.too_late;
                             });
    const auto known = knowledge.facts(name);
    const bool has_cuda_builds = known.family && std::ranges::any_of(releases, [](const Release& release) {
                                     return recipe::cuda_of_label(release.version.local()).has_value();
                                 });
    const auto is_asked_for = [&](const std::string& label) {
        return std::ranges::any_of(problem_.spec.packages, [&](const auto& package) {
            return package.value.specifiers.exact() && package.value.specifiers.exact()->local() == label;
        });
    };
    const auto earlier = kept(name, releases);
    for (auto& release : releases) {
        const auto& version = release.version;
        if (const auto facts = known.known ? knowledge.facts(name, version) : known; !facts.refusal.empty()) {
            release.unusable = {facts.refusal, Code::unsupported, facts.hint};
        } else if (facts.source_downloads && release.is_source()) {
            release.unusable = {"has only a source archive, which downloads its wheel from another index",
                                Code::no_wheel, facts.hint};
        } else if (!facts.python_below.empty() && !release.unusable) {
            release.unusable = python_objection("<" + facts.python_below.str());
        }
        if (release.unusable) {
            continue;
        }
        const bool pinned =
            std::ranges::any_of(wishes,
                                [&](const auto& wish) { return wish.exact() && wish.contains(version); }) ||
            (earlier && &releases[*earlier] == &release);
        release.is_last_resort = version.is_prerelease() && !prereleases;
        if (release.is_last_resort && !assumptions_.prereleases.contains(name) && !pinned) {
            release.unusable = {.text = "is a pre-release", .blames_prerelease = true};
        } else if (const auto& yanked = release.wheel->yanked; yanked && !pinned) {
            release.unusable = {"was yanked" + (yanked->empty() ? "" : ": " + *yanked)};
        } else if (has_cuda_builds && !version.local().empty() && !recipe::cuda_of_label(version.local()) &&
                   !is_asked_for(version.local()) && !release.project->is_direct()) {
            release.unusable = {"is not a CUDA build"};
        }
    }
}

const Releases& PythonReleases::of(const std::string& name) {
    return releases_.get(name, [&] {
        auto releases = listed(name);
        Prebuilt(*this, name).add_to(releases);
        apply_policies(name, releases);
        return releases;
    });
}

Releases PythonReleases::listed(const std::string& name) {
    std::map<pypi::Version, Release, std::greater<>> best;
    for (const auto* project : projects(name)) {
        const auto all = project->links();
        std::map<pypi::Version, std::vector<const pypi::Link*>> by_version;
        for (const auto& link : all) {
            by_version[link.name.version].push_back(&link);
        }
        for (const auto& [version, links] : by_version) {
            // The first index that has the version keeps it, unless a later one has a better kind of
            // file.
            const auto worth = [](const Release& release) {
                return std::pair(!release.unusable, !release.is_source());
            };
            const auto release = judge(*project, links);
            if (auto& known = best.try_emplace(version, release).first->second;
                !release.unusable && worth(release) > worth(known)) {
                known = release;
            }
        }
    }
    Releases releases;
    releases.reserve(best.size());
    for (auto& entry : best) {
        releases.push_back(std::move(entry.second));
    }
    return releases;
}

std::optional<std::size_t> PythonReleases::kept(const std::string& name, const Releases& releases) const {
    for (const auto& pin : problem_.keep) {
        if (pin.artifact.ecosystem() != Ecosystem::pypi || pin.artifact.name != name) {
            continue;
        }
        const auto version = pypi::Version::try_parse(pin.artifact.version);
        const auto found = std::ranges::find_if(releases, [&](const Release& release) {
            return release.version == version &&
                   (!release.built_for || release.project->origin == pin.artifact.origin);
        });
        if (found != releases.end()) {
            return found - releases.begin();
        }
    }
    return std::nullopt;
}

std::vector<pypi::Requirement> PythonReleases::effective(const std::vector<pypi::Requirement>& declared,
                                                         const std::string& extra) const {
    const auto& spec = problem_.spec;
    std::vector<pypi::Requirement> result;
    for (auto requirement : declared) {
        const bool added = requirement.marker.holds(environment_, extra) &&
                           (extra.empty() || !requirement.marker.holds(environment_));
        if (!added || has(spec.exclude, requirement.name) ||
            !fit_to_platform(catalog_.knowledge, requirement)) {
            continue;
        }
        Strings replacements;
        for (const auto& replacement : spec.overrides) {
            if (replacement.name != requirement.name || !replacement.marker.holds(environment_)) {
                continue;
            }
            replacements.push_back(replacement.specifiers.str());
            append(requirement.extras, replacement.extras);
        }
        if (!replacements.empty()) {
            requirement = {requirement.name, requirement.extras,
                           pypi::Specifiers::parse(join(replacements, ","))};
        }

        result.push_back(std::move(requirement));
    }
    return result;
}

void PythonReleases::prefetch(const pypi::Requirement& requirement) {
    prefetched_.get(requirement.str(), [&] {
        pool_.submit([this, requirement] {
            const auto& releases = of(requirement.name);
            const auto fits = [&](const Release& release) {
                const auto& date = problem_.spec.leaning.date;
                return !release.unusable && !release.is_last_resort &&
                       requirement.specifiers.contains(release.version) &&
                       (!date || release.uploaded <= date);
            };
            const auto earlier = kept(requirement.name, releases);
            const auto guess = earlier && fits(releases[*earlier]) ? releases.begin() + *earlier
                                                                   : std::ranges::find_if(releases, fits);
            if (guess == releases.end() || guess->is_source() || guess->built_for) {
                return;
            }
            auto extras = requirement.extras;
            extras.emplace_back();
            for (const auto& extra : extras) {
                for (const auto& next : effective(metadata(*guess).requirements, extra)) {
                    prefetch(next);
                }
            }
        });
        return true;
    });
}

void PythonReleases::prefetch(const Release& release) {
    if (release.is_source()) {
        return;
    }
    prefetched_.get(release.project->base.str() + release.wheel->file, [&] {
        pool_.submit([this, &release] {
            if (artifact(release)) {
                metadata(release);
            }
        });
        return true;
    });
}

} // namespace gpuenv::resolve
