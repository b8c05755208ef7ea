#include "recipe/recipe.hpp"

#include "recipe/local_wishes.hpp"
#include "recipe/requirements_file.hpp"
#include "sources/pypi/name.hpp"

namespace gpuenv::recipe {
namespace {

Error too_old(std::string_view what, const Dotted& version, const Dotted& oldest, const std::string& where) {
    return {Code::unsupported, fmt::format("{} {} is too old for gpuenv ({})", what, version.str(), where),
            fmt::format("use {} {} or later", what, oldest.str())};
}

template <class Names>
void require_name(const std::string& kind, const std::string& name, const Names& known) {
    if (!has(known, name)) {
        const Strings names(known.begin(), known.end());
        throw Error(Code::bad_usage, fmt::format("the recipe has no {} `{}`", kind, name),
                    names.empty() ? fmt::format("list it under `{}s`", kind) : "it has " + prose_list(names));
    }
}

void admit_cuda(const CudaChoice& choice, Cuda& cuda) {
    const auto& version = choice.version;
    if (version < cuda.releases.begin()->first) {
        throw too_old("CUDA", version, cuda.releases.begin()->first, choice.where);
    }
    const Dotted minor{version[0], version[1]};
    if (!cuda.releases.contains(minor)) {
        const auto later = cuda.releases.upper_bound(minor);
        auto release = std::prev(later)->second;
        if (later != cuda.releases.end() && later->first[0] == minor[0]) {
            throw Error(Code::bad_recipe, fmt::format("there is no CUDA {} ({})", minor.str(), choice.where),
                        fmt::format("use {} or {}", release.version.str(), later->first.str()));
        }
        release.version = minor;
        release.new_gpus.clear();
        release.first_versions.clear();
        release.redist_label = minor.str() + ".0";
        cuda.releases[minor] = release;
    }
    if (auto& label = cuda.releases[minor].redist_label; version.size() > 2 && !label.empty()) {
        label = version.str();
    }
}

void admit_cudnn(const CudaChoice& choice, Cuda& cuda) {
    auto& versions = cuda.libraries.at("cudnn").versions;
    const auto& version = choice.cudnn;
    if (std::ranges::any_of(versions, [&](const auto& known) { return known.first.within(version); })) {
        return;
    }
    if (version < versions.begin()->first) {
        throw too_old("cuDNN", version, versions.begin()->first, choice.where);
    }
    versions[version.size() < 3 ? Dotted{version[0], version[1], 0} : version.first(3)] =
        std::prev(versions.upper_bound(version))->second;
}

} // namespace

fetch::Url index_address(std::string_view text, const Variables& variables) {
    return fetch::Url::parse(text.substr(0, text.size() - (text.ends_with('/') ? 1 : 0)), variables);
}

const pypi::Requirement* Leaning::find(const std::string& name) const {
    const auto found = std::ranges::find(packages, name, &pypi::Requirement::name);
    return found == packages.end() ? nullptr : &*found;
}

Wishes Spec::wishes(bool whole_files) const {
    // Only what is set gets a line, so that a key added to the format changes no existing digest.
    Wishes lines;
    const auto add = [&](std::string_view key, const std::string& value, const std::string& subject = {}) {
        if (!value.empty()) {
            lines[subject].insert(fmt::format("{} {}\n", key, value));
        }
    };
    add("python", python.value.str());
    add("python-range", python_range.str());
    for (const auto& [package, where] : packages) {
        add(package.group.empty() ? "package" : "group " + package.group,
            package.str() + ";" + package.marker.str(), package.name);
        if (const auto path = local_path(package.url, folder)) {
            for (const auto& [subject, state] : local_wishes(*path, whole_files)) {
                add("local", state, subject);
            }
        }
    }
    for (const auto& spec : system) {
        add("system", lower(spec.value.str()), conda_key(spec.value.name()));
    }
    add("cuda", cuda.version.str());
    add("cudnn", cuda.cudnn.str());
    add("source", cuda.source ? std::string(to_string(*cuda.source)) : "");
    for (const auto& component : cuda.components) {
        add("component", component);
    }
    add("static", cuda.keep_static ? "true" : "");
    // A named host is locked as it was then; what recipes/ says of it may change later.
    add("host", target.host);
    if (target.host.empty()) {
        for (const auto& gpu : target.gpus) {
            add("gpu", std::to_string(gpu.arch));
        }
        add("driver", target.driver.str());
        add("glibc", target.glibc.str());
    }
    add("as-of", as_of ? std::to_string(*as_of) : "");
    for (std::size_t i = 0; i < indexes.size(); ++i) {
        add("index", fmt::format("{} {} {}", i, indexes[i].url.shown(), join(indexes[i].packages, " ")));
    }
    for (const auto& requirement : overrides) {
        add("override", requirement.str() + ";" + requirement.marker.str(), requirement.name);
    }
    for (const auto& excluded : exclude) {
        add("exclude", excluded);
    }
    add("default-index", default_index ? default_index->shown() : "");
    add("no-index", no_index ? "true" : "");
    add("pre", prereleases ? "true" : "");
    for (const auto& url : extra_indexes) {
        add("extra-index", url.shown());
    }
    for (const auto& links : find_links) {
        add("links", links.name);
    }
    for (const auto& constraint : constraints) {
        add("constraint", constraint.value.str() + ";" + constraint.value.marker.str(),
            constraint.value.name);
    }
    for (const auto& [project, allowed] : hashes) {
        for (const auto& hash : allowed.value) {
            add("hash", project + " " + hash.hex(), project);
        }
    }
    for (const auto& [project, build] : builds) {
        add("build", fmt::format("{} {} {}", project, build.always, join(build.components, " ")));
        add("build", build.network ? project + " network" : "");
        for (const auto& [key, values] : build.settings) {
            add("build", fmt::format("{} sets {}={}", project, key, join(values, " ")));
        }
        for (const auto& requirement : build.requirements) {
            add("build", project + " requires " + requirement.str());
        }
        for (const auto& spec : build.system) {
            add("build", project + " system " + spec.str());
        }
    }
    add("base", base);
    add("platform", suffix("", target.platform));
    add("page-size",
        target.page_size != 0 && target.platform != platform::usual ? std::to_string(target.page_size) : "");
    add("macos", about(target.platform).is_macos() ? target.macos.str() : "");
    add("follows", follows);
    return lines;
}

Sha256 Spec::digest(bool whole_files) const {
    std::set<std::string> lines;
    for (auto& entry : wishes(whole_files)) {
        lines.merge(entry.second);
    }
    return Sha256::of(join({lines.begin(), lines.end()}, ""));
}

void Recipe::select(const Selection& selection) {
    using Purpose = Selection::Purpose;
    if (selection.target == "host" && !has(mapped(targets, &Target::name), "host")) {
        targets.clear();
        spec.target = {.host = "host", .gpus = {}, .driver = {}, .platform = spec.target.platform};
    } else if (!selection.target.empty()) {
        require_name("target", selection.target, mapped(targets, &Target::name));
    }
    for (auto& target : targets) {
        target.platform = spec.target.platform;
    }
    if (!targets.empty()) {
        spec.target = selection.target.empty() ? targets.front()
                                               : *std::ranges::find(targets, selection.target, &Target::name);
    }
    spec.chosen_groups = selection.purpose == Purpose::inspect && selection.with.empty() ? groups
                         : selection.purpose != Purpose::ship && groups.contains(default_group)
                             ? std::set{default_group}
                             : std::set<std::string>();
    for (const auto& name : selection.with) {
        require_name("group", pypi::normal_name(name), groups);
        spec.chosen_groups.insert(pypi::normal_name(name));
    }
    for (const auto& name : selection.without) {
        // A script that leaves `dev` out should work for every project.
        if (name != default_group) {
            require_name("group", pypi::normal_name(name), groups);
        }
        spec.chosen_groups.erase(pypi::normal_name(name));
    }
    setup.editable.clear();
    for (const auto& [package, where] : spec.packages) {
        const auto path = local_path(package.url, spec.folder);
        if (package.is_editable && path && fs::is_directory(*path / ".") &&
            selection.purpose != Purpose::ship) {
            setup.editable.insert(editable_folder(*path));
        }
    }
    setup.selection = selection;
    setup.spec_digest = spec.digest().hex();
}

Recipe Recipe::at(const fs::path& file) {
    Recipe recipe{{}, {file.stem().string(), file}};
    recipe.spec.folder = file.parent_path();
    recipe.given = recipe.source = file;
    return recipe;
}

fs::path Recipe::lock_file(platform::Platform platform) const {
    if (!home.empty()) {
        return home / fmt::format("gpuenv{}.lock", suffix(".", platform));
    }
    if (!pins.empty()) {
        return pins;
    }
    // Other tools write a requirements.lock too.
    return fs::path(file()).replace_extension(fmt::format(
        "{}{}.lock", is_requirements_file(file()) || (is_inferred && given == file()) ? ".gpuenv" : "",
        suffix(".", platform)));
}

void admit_releases(const CudaChoice& choice, Cuda& cuda) {
    if (!choice.version.empty()) {
        admit_cuda(choice, cuda);
    }
    if (!choice.cudnn.empty()) {
        admit_cudnn(choice, cuda);
    }
    // A component that the tables lack is looked for in NVIDIA's manifest under its usual names.
    for (const auto& name : choice.components) {
        cuda.libraries.try_emplace(name,
                                   Library{.name = name, .title = name, .redist = {{Dotted{0}, {name}}}});
    }
    cuda.index();
}

} // namespace gpuenv::recipe
