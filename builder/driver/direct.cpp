#include "driver/direct.hpp"

#include "driver/supplies.hpp"
#include "pybuild/git.hpp"
#include "recipe/requirements_file.hpp"

#include <fmt/format.h>

namespace gpuenv::driver {
namespace {

using sources::Artifact;

Error bad_source(std::string message, std::string hint) {
    return {Code::bad_source, std::move(message), std::move(hint)};
}

/// As far as the requirement and an earlier lock tell it.
Artifact artifact_of(const pypi::Requirement& wanted, const resolve::Problem& problem) {
    Artifact artifact{.origin = sources::FromAddress{wanted.url},
                      .name = wanted.name,
                      .file = recipe::archive_name(wanted.url),
                      .sha256 = Sha256::try_parse(recipe::fragment_value(wanted.url, "sha256"))};
    if (wanted.url.starts_with("git+")) {
        artifact.origin = sources::FromGit{wanted.url};
    } else if (artifact.file.empty()) {
        artifact.origin = sources::FromFolder{wanted.url};
    }
    const auto path = recipe::local_path(wanted.url, problem.spec.folder);
    if (path && !fs::exists(*path)) {
        throw bad_source(fmt::format("there is no {}", path->string()),
                         "a path starts from the recipe's folder");
    }
    if (path && artifact.is_archive()) {
        artifact.sha256 = artifact.sha256 ? *artifact.sha256 : digest_of(*path);
        return artifact;
    }
    if (!path && artifact.from<sources::FromFolder>()) {
        throw bad_source("the address names no wheel, source archive or git repository",
                         "for a repository, write git+https://...");
    }
    const auto kept = std::ranges::find(problem.keep, wanted.url,
                                        [](const lock::Pin& pin) { return pin.artifact.reference(); });
    return kept != problem.keep.end() ? kept->artifact : artifact;
}

pypi::Project open_reference(Supplies& supplies, const pypi::Requirement& wanted,
                             const resolve::Problem& problem) {
    auto artifact = artifact_of(wanted, problem);
    std::optional<pypi::FileName> file_name;
    if (artifact.is_source()) {
        open_source(supplies, problem.spec, artifact);
        const auto& metadata = supplies.builds().metadata(artifact, problem, problem.spec.python.value.str());
        if (!wanted.name.empty() && metadata.name != wanted.name) {
            throw bad_source(fmt::format("it holds {}, not {}", metadata.name, wanted.name),
                             "correct the name");
        }
        artifact.name = metadata.name;
        file_name = pypi::FileName{pypi::Version::parse(metadata.version)};
    } else if (file_name = pypi::FileName::parse(artifact.file, wanted.name); !file_name) {
        throw bad_source(fmt::format("{} is not the name of a wheel of {}", artifact.file, wanted.name),
                         "keep the name that it was built with");
    }
    const auto address =
        artifact.is_archive() ? supplies.catalog().indexes.address(wanted.url) : fetch::Url::of_file("/");
    const pypi::Link link{artifact.file, *file_name, address.str(), artifact.sha256, artifact.size};
    return {artifact.name, artifact.origin, address, [link] { return std::vector{link}; }};
}

std::vector<pypi::Requirement> declared_by(Supplies& supplies, const pypi::Project& project,
                                           const resolve::Problem& problem) {
    const auto link = project.links().front();
    const Artifact artifact{project.origin, project.name, link.name.version.str(),
                            link.file,      link.size,    link.sha256};
    return (artifact.is_source()
                ? supplies.builds().metadata(artifact, problem, problem.spec.python.value.str())
                : supplies.catalog().indexes.metadata(project, link))
        .requirements;
}

} // namespace

void open_references(Supplies& supplies, resolve::Problem& problem) {
    auto& spec = problem.spec;
    const auto platform = pypi::environment_for(spec.python.value.str(), spec.target.platform);
    const auto applies = [&](const pypi::Requirement& wanted, const Strings& extras) {
        // A marker on Python's version can be judged only when the recipe names one.
        const bool undecided = spec.python.value.size() < 2 && contains(wanted.marker.str(), "python_");
        return !wanted.url.empty() && (undecided || wanted.marker.holds(platform) ||
                                       std::ranges::any_of(extras, [&](const auto& extra) {
                                           return wanted.marker.holds(platform, extra);
                                       }));
    };
    const auto open = [&](const pypi::Requirement& wanted, const std::string& where) {
        return with_context(fmt::format("while reading {} ({})", wanted.url, where),
                            [&] { return open_reference(supplies, wanted, problem); });
    };
    std::vector<pypi::Requirement> unread;
    std::map<fs::path, std::string> spellings;
    for (auto& [wanted, where] : spec.packages) {
        if (!applies(wanted, {})) {
            continue;
        }
        // `.` and `./` are one folder, and one spelling must serve for both.
        if (const auto path = recipe::local_path(wanted.url, spec.folder)) {
            wanted.url = spellings.try_emplace(full_path(*path), wanted.url).first->second;
        }
        const auto project = open(wanted, where);
        wanted.name = project.name;
        unread.push_back(wanted);
        if (problem.direct.try_emplace(project.name, project).first->second.origin != project.origin) {
            throw bad_source(fmt::format("{} is asked for at two addresses ({})", project.name, where),
                             "keep one; if markers tell them apart, name `python` in the recipe");
        }
    }
    // Whoever trusts a package from outside the index trusts what that names. The recipe's own address wins.
    while (!unread.empty()) {
        const auto user = unread.back();
        unread.pop_back();
        for (const auto& wanted : declared_by(supplies, problem.direct.at(user.name), problem)) {
            if (applies(wanted, user.extras) && !problem.direct.contains(wanted.name) &&
                !has(spec.exclude, wanted.name) &&
                std::ranges::count(spec.overrides, wanted.name, &pypi::Requirement::name) == 0) {
                supplies.admit_address(wanted, spec.folder, "in the requirements of " + user.name);
                problem.direct.emplace(wanted.name, open(wanted, "which " + user.name + " requires"));
                unread.push_back(wanted);
            }
        }
    }
}

pybuild::Tree open_source(Supplies& supplies, const recipe::Spec& spec, Artifact& source) {
    const auto& settings = supplies.settings();
    const auto url = source.reference();
    const auto subdirectory = normal_path(recipe::fragment_value(url, "subdirectory"));
    if (escapes(subdirectory)) {
        throw bad_source("its `subdirectory` lies outside it", "give a path from its top");
    }
    if (source.is_archive()) {
        const auto contents = supplies.fetch_archive(source);
        return pybuild::archive_tree(*contents, contents->sha256, subdirectory);
    }
    if (const auto path = recipe::local_path(url, spec.folder)) {
        return pybuild::folder_tree(*path, subdirectory, settings.caller);
    }
    const auto line =
        std::ranges::find(spec.packages, url, [](const auto& package) { return package.value.url; });
    auto& commit = std::get<sources::FromGit>(source.origin).commit;
    const auto checkout = pybuild::check_out({line != spec.packages.end() ? line->value.full_url() : url,
                                              commit, settings.cache, settings.caller,
                                              settings.network.offline, supplies.client().mirrors()});
    commit = checkout.commit;
    return pybuild::folder_tree(checkout.folder, subdirectory, settings.caller);
}

} // namespace gpuenv::driver
