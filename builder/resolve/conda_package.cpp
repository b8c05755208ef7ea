#include "resolve/conda_package.hpp"

#include "resolve/library_slot.hpp"

namespace gpuenv::resolve {
namespace {

/// The version of a virtual package on the target; empty when the target does not have it.
std::string virtual_version(const std::string& name, const Universe& universe) {
    const auto& spec = universe.problem.spec;
    const auto& system = about(spec.target.platform);
    if (name == "__win") {
        return system.is_windows() ? "10" : "";
    }
    if (name == (system.is_macos() ? "__osx" : "__glibc")) {
        return system.is_windows() ? "" : spec.target.system_release().str();
    }
    if (name == "__linux") {
        return system.is_linux() ? "4.18" : ""; // the oldest kernel of a distribution with glibc 2.28
    }
    if (name == "__unix" || name == "__archspec") {
        return name == "__archspec" ? "1" : system.is_windows() ? "" : "0";
    }
    if (name != "__cuda") {
        return {};
    }
    const auto* release = universe.catalog.knowledge.cuda.newest_for_driver(spec.target.driver);
    return (release != nullptr ? release->version : spec.cuda.version).str();
}

/// Which major version of CUDA a build depends on; 0 when it does not say.
unsigned cuda_major(const conda::Record& record, const recipe::Cuda& cuda) {
    for (const auto& text : record.depends) {
        if (!text.starts_with(cuda.conda_toolkit + " ") && !text.starts_with("cuda-version ")) {
            continue;
        }
        return Dotted::leading(text.substr(std::min(text.size(), text.find_first_of("0123456789"))))[0];
    }
    return 0;
}

} // namespace

bool is_standard_cpython(const conda::Record& record) {
    const auto flavour = record.build.substr(record.build.rfind('_') + 1);
    return !flavour.ends_with("pypy") && flavour != "native" && !contains(record.build, "graalpy") &&
           !contains(record.build, "debug") && !(flavour.starts_with("cp3") && flavour.ends_with('t'));
}

Rule conda_rule(Universe& universe, const CandidateSet& when, lock::Edge edge,
                const conda::MatchSpec& wanted) {
    auto& package = universe.conda(wanted.name());
    edge.what = wanted.str();
    Rule rule{when, Reason::of(edge), &package, package.matching(wanted)};
    if (package.size() == 0) {
        const auto meant = edge.relation == Relation::needs
                               ? std::nullopt
                               : nearest(wanted.name(), universe.catalog.channel.names());
        auto hint = meant ? fmt::format("did you mean `{}`?", *meant) : "";
        for (const auto& [pattern, name] : universe.catalog.knowledge.conda.debian) {
            hint = glob_matches(pattern, wanted.name())
                       ? fmt::format("that is Debian's name; conda-forge's is `{}`", name)
                       : hint;
        }
        rule.reason = rule.reason.but(", which conda-forge does not have", Code::unknown_package, hint);
    } else if (rule.allowed.empty()) {
        rule.reason = rule.reason.but(", but conda-forge has only " + package.describe(~rule.allowed),
                                      Code::unknown_version);
    }
    return rule;
}

CondaPackage::CondaPackage(Universe& universe, std::string name)
    : universe_(universe), name_(std::move(name)),
      builds_(universe.catalog.knowledge.cuda.builds_of(Ecosystem::conda, name_)) {
    for (const auto& record : universe.catalog.channel.records(name_)) {
        if (name_ != "python" || is_standard_cpython(record)) {
            records_.push_back(&record);
        }
    }
}

std::string CondaPackage::describe(const CandidateSet& candidates) const {
    std::set<conda::Version, std::greater<>> sorted;
    for (const auto i : candidates.members()) {
        sorted.insert(records_[i]->version);
    }
    auto versions = mapped(sorted, [](const auto& version) { return version.str(); });
    return name_ + " " + describe_versions(versions);
}

const CandidateSet& CondaPackage::matching(const conda::MatchSpec& wanted) {
    if (!matches_.contains(wanted.str())) {
        matches_[wanted.str()] =
            where([&](std::size_t i) { return wanted.matches(records_[i]->version, records_[i]->build); });
    }
    return matches_[wanted.str()];
}

std::size_t CondaPackage::choose(const CandidateSet& allowed) {
    const auto& keep = universe_.problem.keep;
    const auto kept = std::ranges::find_if(keep, [&](const Pin& pin) {
        return pin.artifact.name == name_ && pin.artifact.ecosystem() == Ecosystem::conda;
    });
    return std::ranges::min(allowed.members(), {}, [&](std::size_t i) {
        const auto& record = *records_[i];
        return std::tuple(name_ == "python" && record.version.str() != universe_.assumptions.python,
                          kept == keep.end() || kept->artifact.file != record.file,
                          record.version.is_prerelease());
    });
}

std::vector<const recipe::Build*> CondaPackage::builds_of(std::size_t candidate) const {
    auto builds = builds_;
    const auto major = cuda_major(*records_[candidate], universe_.catalog.knowledge.cuda);
    std::erase_if(builds, [&](const auto* build) {
        return !build->holds(Dotted::leading(records_[candidate]->version.str())) ||
               (major != 0 && major != build->cuda[0]);
    });
    return builds;
}

std::vector<Rule> CondaPackage::rules(std::size_t candidate) {
    const auto& record = *records_[candidate];
    auto result = claim_rules(universe_, only(candidate), builds_of(candidate));
    append(result, universe_.learned(*this, candidate, {{name_, Ecosystem::conda}, record.version.str()},
                                     record.file));
    for (const auto list : {&conda::Record::depends, &conda::Record::constrains}) {
        const bool constraint = list == &conda::Record::constrains;
        for (const auto& text : record.*list) {
            // One rule covers every build with the same line, so they fall together.
            const auto when = where([&](std::size_t i) { return has(records_[i]->*list, text); });
            std::optional<conda::MatchSpec> wanted;
            try {
                wanted = conda::MatchSpec::parse(text);
            } catch (const Error& error) {
                return {{when, {fmt::format("has metadata that cannot be read: {}", error.what())}}};
            }
            // Old interpreters list pip, for convenience; Python packages are the index's to give.
            if (name_ == "python" && wanted->name() == "pip") {
                continue;
            }
            if (!wanted->name().starts_with("__") && constraint) {
                auto& other = universe_.conda(wanted->name());
                result.push_back({when,
                                  {"works only with " + wanted->str()},
                                  &other,
                                  other.matching(*wanted).or_absent()});
            } else if (!wanted->name().starts_with("__")) {
                result.push_back(conda_rule(universe_, when, {Relation::needs, ""}, *wanted));
            } else if (const auto version = virtual_version(wanted->name(), universe_);
                       version.empty()
                           ? !constraint
                           : !wanted->matches(
                                 conda::Version::parse(version),
                                 std::string(about(universe_.problem.spec.target.platform).cpu))) {
                return {
                    {when,
                     {.text = fmt::format("needs {}, and the target has {}", text,
                                          version.empty() ? "none" : version),
                      .hint = version.empty() && wanted->name() == "__cuda" ? "name a `driver` under `target`"
                                                                            : "",
                      .blames_python = wanted->name() == "__osx"}}};
            }
        }
    }
    return result;
}

std::vector<Pin> CondaPackage::pins(std::size_t candidate) {
    const auto& record = *records_[candidate];
    Pin pin{{sources::FromChannel{record.subdir}, name_, record.version.str(), record.file, record.size,
             record.sha256},
            !record.sha256};
    note_provided(builds_of(candidate), pin);
    return {pin};
}

} // namespace gpuenv::resolve
