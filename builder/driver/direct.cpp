#include "driver/direct.hpp"

#include "driver/workspace.hpp"
#include "pybuild/git.hpp"
#include "recipe/requirements_file.hpp"
#include "support/relative_path.hpp"

#include <fmt/format.h>

namespace gpuenv::driver {
namespace {

using sources::Artifact;

Error bad_source(std::string message, std::string hint) {
    return {Fault::input, "bad-source", std::move(message), std::move(hint)};
}

/// As far as the requirement and an earlier lock tell it.
Artifact artifact_of(const pypi::Requirement& wanted, const resolve::Problem& problem) {
    Artifact artifact{.name = wanted.name,
                      .file = recipe::archive_name(wanted.url),
                      .sha256 = Sha256::try_parse(recipe::fragment_value(wanted.url, "sha256")),
                      .url = wanted.url};
    const auto path = recipe::local_path(wanted.url, problem.recipe.file.parent_path() / ".");
    if (path && !fs::exists(*path)) {
        throw bad_source(fmt::format("there is no {}", path->string()),
                         "a path starts from the recipe's folder");
    }
    if (path && artifact.is_archive()) {
        artifact.sha256 = artifact.sha256 ? *artifact.sha256 : digest_of(*path);
        return artifact;
    }
    if (!path && !artifact.is_archive() && !wanted.url.starts_with("git+")) {
        throw bad_source("the address names no wheel, source archive or git repository",
                         "for a repository, write git+https://...");
    }
    const auto kept =
        std::ranges::find(problem.keep, wanted.url, [](const resolve::Pin& pin) { return pin.artifact.url; });
    return kept != problem.keep.end() ? kept->artifact : artifact;
}

pypi::Project open_reference(Workspace& workspace, const pypi::Requirement& wanted,
                             const resolve::Problem& problem) {
    auto artifact = artifact_of(wanted, problem);
    std::optional<pypi::FileName> file_name;
    if (artifact.is_source()) {
        open_source(workspace, artifact);
        const auto& metadata =
            workspace.builds().metadata(artifact, problem, problem.recipe.python.value.str());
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
        artifact.is_archive() ? workspace.catalog().indexes.address(wanted.url) : fetch::Url::of_file("/");
    const pypi::Link link{artifact.file, *file_name, address.str(), artifact.sha256, artifact.size};
    return {artifact.name, wanted.url, address, [link] { return std::vector{link}; }, true, artifact.commit};
}

} // namespace

void open_references(Workspace& workspace, resolve::Problem& problem) {
    auto& recipe = problem.recipe;
    const auto platform = pypi::environment_for(recipe.python.value.str(), recipe.target.platform);
    for (auto& package : recipe.packages) {
        auto& wanted = package.value;
        // A marker on Python's version can be judged only when the recipe names one.
        const bool undecided = recipe.python.value.size() < 2 && contains(wanted.marker.str(), "python_");
        if (wanted.url.empty() || (!undecided && !wanted.marker.holds(platform))) {
            continue;
        }
        const auto project = with_context(fmt::format("while reading {} ({})", wanted.url, package.where),
                                          [&] { return open_reference(workspace, wanted, problem); });
        wanted.name = project.name;
        const auto& known = problem.direct.try_emplace(project.name, project).first->second;
        if (known.index != project.index) {
            throw bad_source(
                fmt::format("{} is asked for at two addresses ({})", project.name, package.where),
                "keep one; if markers tell them apart, name `python` in the recipe");
        }
    }
}

pybuild::Tree open_source(Workspace& workspace, Artifact& source) {
    const auto& settings = workspace.settings();
    const auto& recipe = workspace.recipe();
    const auto subdirectory = normal_path(recipe::fragment_value(source.url, "subdirectory"));
    if (escapes(subdirectory)) {
        throw bad_source("its `subdirectory` lies outside it", "give a path from its top");
    }
    if (source.is_archive()) {
        const auto contents = workspace.fetch_archive(source);
        return pybuild::archive_tree(*contents, contents->sha256, subdirectory);
    }
    if (const auto path = recipe::local_path(source.url, recipe.file.parent_path() / ".")) {
        return pybuild::folder_tree(*path, subdirectory, settings.caller);
    }
    const auto line =
        std::ranges::find(recipe.packages, source.url, [](const auto& package) { return package.value.url; });
    const auto checkout =
        pybuild::check_out({line != recipe.packages.end() ? line->value.full_url() : source.url,
                            source.commit, settings.cache, settings.caller, settings.network.offline});
    source.commit = checkout.commit;
    return pybuild::folder_tree(checkout.folder, subdirectory, settings.caller);
}

} // namespace gpuenv::driver
