#include "resolve/python_releases.hpp"

namespace gpuenv::resolve {
namespace {

Reason no_wheel(const std::vector<const pypi::Link*>& links, const std::string& python, const Dotted& glibc) {
    const auto series = Dotted::leading(python).first(2);
    const auto any_fits = [&](const pypi::Tags& tags) {
        return std::ranges::any_of(links,
                                   [&](const auto* link) { return tags.rank(link->name.tags).has_value(); });
    };
    if (std::ranges::all_of(links, [](const auto* link) { return link->name.tags.empty(); })) {
        return {"has only a source archive for Linux, and gpuenv installs wheels", "no-wheel"};
    }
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
        if (any_fits(pypi::Tags(series, {2, minor}))) {
            return {fmt::format("has no wheel for glibc {}; it needs 2.{}", glibc.str(), minor), "no-wheel",
                    fmt::format("set `glibc: \"2.{}\"` under `target` if all your hosts have it", minor)};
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
    Strings names;
    for (const auto& other : pythons) {
        names.push_back(other.str());
    }
    return {fmt::format("has no wheel for Python {}{}", series.str(),
                        names.empty() ? "" : ", only for " + prose_list(names)),
            "no-wheel"};
}

} // namespace

PythonReleases::PythonReleases(const Catalog& catalog, const Problem& problem, const Assumptions& assumptions)
    : catalog_(catalog), problem_(problem), assumptions_(assumptions),
      environment_(pypi::environment_for(assumptions.python, problem.recipe.target.platform)),
      tags_(Dotted::leading(assumptions.python), problem.recipe.target.glibc,
            problem.recipe.target.platform) {}

std::vector<const pypi::Project*> PythonReleases::projects(const std::string& name) {
    const auto& indexes = problem_.recipe.indexes;
    if (const auto named =
            std::ranges::find_if(indexes, [&](const auto& index) { return has(index.packages, name); });
        named != indexes.end()) {
        return {catalog_.indexes.project(named->url.str(), name)};
    }
    for (const auto& index : indexes) {
        if (const auto* project =
                index.packages.empty() ? catalog_.indexes.project(index.url.str(), name) : nullptr;
            project != nullptr && !project->links.empty()) {
            return {project};
        }
    }
    std::vector found{catalog_.indexes.project("", name)};
    if (const auto family =
            assumptions_.variant.empty() ? std::nullopt : catalog_.knowledge.facts(name).family) {
        found.push_back(catalog_.indexes.project(family->index + "/" + assumptions_.variant, name));
    }
    return found;
}

std::vector<pypi::Specifiers> PythonReleases::asked(const std::string& name) const {
    std::vector<pypi::Specifiers> found;
    for (const auto& package : problem_.recipe.packages) {
        if (package.value.name == name) {
            found.push_back(package.value.specifiers);
        }
    }
    for (const auto& requirement : problem_.recipe.overrides) {
        if (requirement.name == name) {
            found.push_back(requirement.specifiers);
        }
    }
    return found;
}

std::optional<Reason> PythonReleases::python_objection(const std::string& requires_python) const {
    try {
        auto wanted = pypi::Specifiers::parse_published(requires_python);
        // Upper bounds are mostly guesses, so they only guide the choice of a Python that the recipe leaves
        // open.
        if (!problem_.recipe.python.value.empty()) {
            wanted = wanted.without_upper_bounds();
        }
        if (wanted.empty() ||
            wanted.contains(pypi::Version::parse(Dotted::leading(assumptions_.python).str()))) {
            return std::nullopt;
        }
    } catch (const Error&) {
        return std::nullopt; // an unreadable bound is no bound, as pip has it
    }
    return Reason{fmt::format("needs Python {}, not {}", requires_python, assumptions_.python), "no-wheel"};
}

Release PythonReleases::judge(const pypi::Project& project,
                              const std::vector<const pypi::Link*>& links) const {
    const auto& as_of = problem_.recipe.as_of;
    Release release{links.front()->name.version, &project};
    const auto late = [&](const pypi::Link& link) {
        return as_of && link.uploaded && *link.uploaded > *as_of;
    };
    const auto better = [&](const pypi::Link& a, const pypi::Link& b) {
        return std::tuple(late(a), a.yanked.has_value(), tags_.rank(a.name.tags), b.name.build) <
               std::tuple(late(b), b.yanked.has_value(), tags_.rank(b.name.tags), a.name.build);
    };
    for (const auto* link : links) {
        if (!tags_.rank(link->name.tags)) {
            continue;
        }
        if (std::ranges::any_of(problem_.keep,
                                [&](const Pin& pin) { return pin.artifact.file == link->file; })) {
            release.wheel = link;
            break;
        }
        if (release.wheel == nullptr || better(*link, *release.wheel)) {
            release.wheel = link;
        }
    }
    release.too_late = late(*(release.wheel != nullptr ? release.wheel : links.front()));
    if (release.too_late) {
        release.unusable = {fmt::format("came out after `as-of` ({})", format_timestamp(*as_of))};
    } else if (release.wheel == nullptr) {
        release.unusable = no_wheel(links, assumptions_.python, problem_.recipe.target.glibc);
    } else {
        release.unusable = python_objection(release.wheel->requires_python);
    }
    return release;
}

/// Pre-releases, yanked files and builds without CUDA are taken only on purpose.
void PythonReleases::apply_policies(const std::string& name, Releases& releases) const {
    const auto& knowledge = catalog_.knowledge;
    const auto wishes = asked(name);
    const bool prereleases = std::ranges::any_of(wishes, &pypi::Specifiers::names_prerelease) ||
                             std::ranges::all_of(releases, [](const Release& release) {
                                 return release.version.is_prerelease() || release.too_late;
                             });
    const auto known = knowledge.facts(name);
    const bool has_cuda_builds = known.family && std::ranges::any_of(releases, [](const Release& release) {
                                     return recipe::cuda_of_label(release.version.local()).has_value();
                                 });
    const auto is_named = [&](const std::string& label) {
        return std::ranges::any_of(problem_.recipe.packages, [&](const auto& package) {
            return package.value.specifiers.exact() && package.value.specifiers.exact()->local() == label;
        });
    };
    const auto earlier = kept(name, releases);
    for (auto& release : releases) {
        const auto& version = release.version;
        if (const auto facts = known.known ? knowledge.facts(name, version) : known; !facts.refusal.empty()) {
            release.unusable = {facts.refusal, "unsupported", facts.hint};
        }
        if (release.unusable) {
            continue;
        }
        const bool pinned =
            std::ranges::any_of(wishes,
                                [&](const auto& wish) { return wish.exact() && wish.contains(version); }) ||
            (earlier && &releases[*earlier] == &release);
        if (version.is_prerelease() && !prereleases) {
            release.unusable = {"is a pre-release",
                                {},
                                fmt::format("to allow its pre-releases, add `{}>={}` to `packages`", name,
                                            version.without_local().str())};
        } else if (const auto& yanked = release.wheel->yanked; yanked && !pinned) {
            release.unusable = {"was yanked" + (yanked->empty() ? "" : ": " + *yanked)};
        } else if (has_cuda_builds && !version.local().empty() && !recipe::cuda_of_label(version.local()) &&
                   !is_named(version.local())) {
            release.unusable = {"is not a CUDA build"};
        }
    }
}

const Releases& PythonReleases::of(const std::string& name) {
    return releases_.get(name, [&] {
        std::map<pypi::Version, std::pair<const pypi::Project*, std::vector<const pypi::Link*>>,
                 std::greater<>>
            versions;
        for (const auto* project : projects(name)) {
            if (project == nullptr) {
                continue;
            }
            for (const auto& link : project->links) {
                if (auto& entry =
                        versions.try_emplace(link.name.version, project, std::vector<const pypi::Link*>())
                            .first->second;
                    entry.first == project) {
                    entry.second.push_back(&link);
                }
            }
        }
        Releases releases;
        for (const auto& [version, entry] : versions) {
            releases.push_back(judge(*entry.first, entry.second));
        }
        apply_policies(name, releases);
        return releases;
    });
}

std::optional<std::size_t> PythonReleases::kept(const std::string& name, const Releases& releases) const {
    for (const auto& pin : problem_.keep) {
        if (pin.artifact.ecosystem != sources::Ecosystem::pypi || pin.artifact.name != name) {
            continue;
        }
        const auto found =
            std::ranges::find(releases, pypi::Version::try_parse(pin.artifact.version), &Release::version);
        if (found != releases.end()) {
            return found - releases.begin();
        }
    }
    return std::nullopt;
}

std::vector<pypi::Requirement> PythonReleases::effective(const std::vector<pypi::Requirement>& declared,
                                                         const std::string& extra) const {
    const auto& recipe = problem_.recipe;
    std::vector<pypi::Requirement> result;
    for (auto requirement : declared) {
        const bool added = requirement.marker.holds(environment_, extra) &&
                           (extra.empty() || !requirement.marker.holds(environment_));
        if (!added || has(recipe.exclude, requirement.name)) {
            continue;
        }
        Strings replacements;
        for (const auto& replacement : recipe.overrides) {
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
                return !release.unusable && requirement.specifiers.contains(release.version);
            };
            const auto earlier = kept(requirement.name, releases);
            const auto guess = earlier && fits(releases[*earlier]) ? releases.begin() + *earlier
                                                                   : std::ranges::find_if(releases, fits);
            if (guess == releases.end()) {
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
    prefetched_.get(release.wheel->file, [&] {
        pool_.submit([this, &release] { metadata(release); });
        return true;
    });
}

} // namespace gpuenv::resolve
