#include "resolve/history.hpp"

#include "resolve/conda_package.hpp"

namespace gpuenv::resolve {

std::vector<PastRelease> past_releases(const Catalog& catalog, const Problem& problem,
                                       const std::string& python, const std::string& name) {
    const Assumptions assumptions{python};
    PythonReleases releases(catalog, problem, assumptions);
    std::vector<PastRelease> past;
    for (const auto& release : releases.of(name)) {
        if (release.unusable && (!release.unusable->blames_python || release.version.is_prerelease())) {
            continue;
        }
        const auto* link = release.wheel.get();
        past.push_back({release.version, release.uploaded, link != nullptr ? link->size : 0,
                        release.is_source(), !release.unusable});
    }
    return past;
}

bool has_module(const Catalog& catalog, const Problem& problem, const std::string& python,
                const pypi::Requirement& requirement, const std::string& top) {
    const Assumptions assumptions{python};
    PythonReleases releases(catalog, problem, assumptions);
    for (const auto& release : releases.of(requirement.name)) {
        if (!release.unusable && !release.is_source() && requirement.specifiers.contains(release.version)) {
            return catalog.indexes.has_module(*release.project, *release.wheel, top);
        }
    }
    return false;
}

std::optional<Timestamp> uploaded(const Catalog& catalog, const sources::Artifact& artifact) {
    const auto found =
        artifact.from<sources::FromIndex>() != nullptr ? catalog.indexes.find(artifact) : std::nullopt;
    return found ? found->second.uploaded : std::nullopt;
}

void date_by_pins(const Catalog& catalog, Problem& problem) {
    auto& leaning = problem.spec.leaning;
    if (!std::exchange(leaning.date_from_pins, false)) {
        return;
    }
    auto lines =
        mapped<pypi::Requirement>(problem.spec.packages, [](const auto& line) { return line.value; });
    append(lines, leaning.packages);
    const Assumptions assumptions{oldest_python.str()};
    PythonReleases releases(catalog, problem, assumptions);
    std::optional<Timestamp> newest;
    for (const auto& line : lines) {
        const auto version = line.specifiers.exact();
        for (const auto& release : version ? releases.of(line.name) : Releases()) {
            newest = release.version.without_local() == version->without_local()
                         ? std::max(newest, release.uploaded)
                         : newest;
        }
    }
    leaning.date = newest;
}

std::map<Dotted, Timestamp, std::greater<>> python_series(const Catalog& catalog) {
    std::map<Dotted, Timestamp, std::greater<>> first;
    for (const auto& record : catalog.channel.records("python")) {
        const auto series = Dotted::leading(record.version.str()).first(2);
        if (is_standard_cpython(record) && !record.version.is_prerelease() && series >= oldest_python) {
            const auto time = static_cast<Timestamp>(record.timestamp);
            auto& earliest = first.try_emplace(series, time).first->second;
            earliest = std::min(earliest, time);
        }
    }
    return first;
}

Dotted python_at(const Catalog& catalog, Timestamp time) {
    auto all = python_series(catalog);
    all.erase(oldest_python);
    const auto out = std::ranges::find_if(
        all, [&](const auto& series) { return series.second <= std::max(time, all.rbegin()->second); });
    return out == all.end() ? oldest_python : out->first;
}

} // namespace gpuenv::resolve
