#include "recipe/cuda.hpp"

#include "binary/soname.hpp"

#include <fmt/core.h>

#include <array>

namespace gpuenv::recipe {
namespace {

std::string fill(std::string text, const Dotted& cuda, const Dotted& own) {
    if (!contains(text, "{")) {
        return text;
    }
    text = replace_all(replace_all(text, "{major}", std::to_string(cuda[0])), "{minor}",
                       std::to_string(cuda[1]));
    return replace_all(replace_all(text, "{library}", std::to_string(own[0])), "{version}", own.str());
}

Strings at(const Timeline& timeline, const Dotted& cuda, const Dotted& own = {}) {
    const auto after = timeline.upper_bound(cuda);
    auto values = after == timeline.begin() ? Strings{} : std::prev(after)->second;
    for (auto& value : values) {
        value = fill(value, cuda, own);
    }
    return values;
}

auto places(const Library& library) {
    return std::array{std::pair(Ecosystem::pypi, &library.wheel),
                      std::pair(Ecosystem::redist, &library.redist),
                      std::pair(Ecosystem::conda, &library.conda)};
}

} // namespace

bool Library::has_kernels(const Dotted& version, unsigned arch) const {
    const auto newer = for_gpus.upper_bound(arch);
    const auto later = oldest_gpus.upper_bound(version);
    return (newer == for_gpus.begin() || version >= std::prev(newer)->second) &&
           (later == oldest_gpus.begin() || arch >= std::prev(later)->second);
}

Dotted Cuda::driver_for_ptx(const Dotted& isa) const {
    const auto first =
        std::ranges::find_if(releases, [&](const auto& entry) { return entry.second.ptx_isa >= isa; });
    return first == releases.end() ? Dotted() : first->second.driver;
}

std::string Build::slot() const {
    if (library->single) {
        return library->title;
    }
    return sonames.empty() ? fmt::format("{} for CUDA {}", library->title, cuda[0]) : sonames.front();
}

void Cuda::index() {
    builds_.clear();
    for (const auto& [name, library] : libraries) {
        if (library.versions.empty()) {
            add_toolkit_builds(library);
        } else {
            add_separate_builds(library);
        }
    }
    for (const auto& build : builds_) {
        for (const auto& soname : build.sonames) {
            by_stem_[binary::Soname::parse(soname).stem()] = build.library;
        }
    }
}

void Cuda::add_toolkit_builds(const Library& library) {
    for (auto release = releases.begin(); release != releases.end(); ++release) {
        const auto& cuda = release->first;
        const auto next = std::next(release);
        const bool last_of_major = next == releases.end() || next->first[0] != cuda[0];
        for (const auto& [ecosystem, timeline] : places(library)) {
            Build build{&library,
                        ecosystem,
                        at(*timeline, cuda),
                        cuda,
                        cuda,
                        last_of_major ? Dotted{cuda[0] + 1} : next->first,
                        at(library.sonames, cuda),
                        release->second.redist_label};
            if (build.packages.empty() || (ecosystem == Ecosystem::redist && build.label.empty())) {
                continue;
            }
            const auto& numbers = release->second.first_versions;
            if (numbers.contains(library.name) && build.packages.front() != conda_toolkit) {
                build.from = numbers.at(library.name);
                // A package whose name carries no CUDA major goes on into the next one.
                const bool bounded = next != releases.end() &&
                                     next->second.first_versions.contains(library.name) &&
                                     (!last_of_major || at(*timeline, next->first) == build.packages);
                build.below =
                    bounded ? next->second.first_versions.at(library.name) : Dotted{build.from[0] + 1};
            }
            builds_.push_back(std::move(build));
        }
    }
}

void Cuda::add_separate_builds(const Library& library) {
    for (auto entry = library.versions.begin(); entry != library.versions.end(); ++entry) {
        const auto& [own, majors] = *entry;
        const auto next = std::next(entry);
        const auto below =
            std::min(next == library.versions.end() ? Dotted{UINT32_MAX} : next->first, Dotted{own[0] + 1});
        for (const auto major : majors) {
            const Dotted cuda{major};
            for (const auto& [ecosystem, timeline] : places(library)) {
                const auto packages = at(*timeline, cuda, own);
                if (packages.empty() ||
                    (library.since.contains(ecosystem) && own < library.since.at(ecosystem))) {
                    continue;
                }
                const auto* newest = release({major, UINT32_MAX});
                builds_.push_back(
                    {&library, ecosystem, packages, cuda, own, below, at(library.sonames, cuda, own),
                     fill(library.redist_label, newest != nullptr ? newest->version : cuda, own)});
            }
        }
    }
}

std::vector<const Build*> Cuda::builds_of(Ecosystem ecosystem, const std::string& package) const {
    std::vector<const Build*> found;
    for (const auto& build : builds_) {
        if (build.ecosystem == ecosystem && build.packages.front() == package) {
            found.push_back(&build);
        }
    }
    return found;
}

const CudaRelease* Cuda::release(const Dotted& version) const {
    const auto after = releases.upper_bound(version);
    return after == releases.begin() || std::prev(after)->first[0] != version[0] ? nullptr
                                                                                 : &std::prev(after)->second;
}

const CudaRelease* Cuda::newest_for_driver(const Dotted& driver) const {
    const CudaRelease* newest = nullptr;
    for (const auto& [version, release] : releases) {
        if (release.driver[0] <= driver[0]) {
            newest = &release;
        }
    }
    return newest;
}

Dotted Cuda::first_for_gpu(unsigned arch, bool exactly) const {
    for (const auto& [version, release] : releases) {
        if (std::ranges::any_of(release.new_gpus, [&](unsigned known) {
                return exactly ? known == arch : known / 10 == arch / 10 && known <= arch;
            })) {
            return version;
        }
    }
    return {};
}

const Library* Cuda::library_of(std::string_view soname) const {
    const auto name = binary::Soname::try_parse(soname);
    if (!name) {
        return nullptr;
    }
    if (const auto found = by_stem_.find(name->stem()); found != by_stem_.end()) {
        return found->second;
    }
    for (const auto& [key, library] : libraries) {
        if (any_glob_matches(library.parts, name->str())) {
            return &library;
        }
    }
    return nullptr;
}

std::string Cuda::soname(const Library& library, const Dotted& cuda, const Dotted& own) const {
    const auto names = at(library.sonames,
                          cuda.size() == 1 && release({cuda[0], UINT32_MAX}) != nullptr
                              ? release({cuda[0], UINT32_MAX})->version
                              : cuda,
                          own);
    return names.empty() ? "" : names.front();
}

Strings Cuda::needs(const Build& build) const {
    return at(build.library->needs, build.cuda);
}

Strings Cuda::conda_headers(const Build& build) const {
    return at(build.library->conda_headers, build.cuda);
}

} // namespace gpuenv::recipe
