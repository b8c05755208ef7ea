#include "recipe/recipe.hpp"

#include "support/error.hpp"

namespace gpuenv::recipe {
namespace {

Error too_old(std::string_view what, const Dotted& version, const Dotted& oldest, const std::string& where) {
    return {Fault::environment, "unsupported",
            fmt::format("{} {} is too old for gpuenv ({})", what, version.str(), where),
            fmt::format("use {} {} or later", what, oldest.str())};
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
            throw Error(Fault::input, "bad-recipe",
                        fmt::format("there is no CUDA {} ({})", minor.str(), choice.where),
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

Sha256 Recipe::digest() const {
    // Only what is set gets a line, so that a key added to the format changes no existing digest.
    std::set<std::string> lines;
    const auto add = [&](std::string_view key, const std::string& value) {
        if (!value.empty()) {
            lines.insert(fmt::format("{} {}\n", key, value));
        }
    };
    add("python", python.value.str());
    for (const auto& package : packages) {
        add("package", package.value.str() + ";" + package.value.marker.str());
    }
    for (const auto& spec : system) {
        add("system", lower(spec.value.str()));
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
        add("index", fmt::format("{} {} {}", i, indexes[i].url.str(), join(indexes[i].packages, " ")));
    }
    for (const auto& requirement : overrides) {
        add("override", requirement.str() + ";" + requirement.marker.str());
    }
    for (const auto& excluded : exclude) {
        add("exclude", excluded);
    }
    add("base", image.base);
    if (target.platform != sources::Platform::linux_x86_64) {
        add("platform", to_string(target.platform));
    }
    return Sha256::of(join({lines.begin(), lines.end()}, ""));
}

fs::path Recipe::lock_file() const {
    const bool native = target.platform == sources::Platform::linux_x86_64;
    return fs::path(file).replace_extension(native ? ".lock" : "." + to_string(target.platform) + ".lock");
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
