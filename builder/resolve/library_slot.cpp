#include "resolve/library_slot.hpp"

#include "resolve/conda_package.hpp"
#include "resolve/python_package.hpp"

namespace gpuenv::resolve {
namespace {

using recipe::Build;

/// A tool's output runs on every later driver, so CUDA 10, which has no tools to fetch, takes 11's.
unsigned wanted_major(const Need& need, const recipe::Cuda& cuda) {
    const auto& library = cuda.libraries.at(need.library);
    return library.tools.empty() ? need.cuda[0] : std::max(need.cuda[0], library.wheel.begin()->first[0]);
}

bool serves(const Build& build, const Need& need, unsigned major) {
    return build.library->name == need.library && (need.soname.empty() || has(build.sonames, need.soname)) &&
           (major == 0 || build.cuda[0] == major) && (!need.or_newer || build.below > need.version.first(2));
}

bool is_obtainable(const Build& build, const Universe& universe) {
    const auto& source = universe.problem.spec.cuda.source;
    if (build.ecosystem == Ecosystem::pypi &&
        (universe.assumptions.python.empty() || has(universe.problem.spec.exclude, build.packages.front()))) {
        return false;
    }
    return !source || build.ecosystem == *source || !build.library->tools.empty();
}

std::string describe_need(const Need& need, const recipe::Library& library) {
    const auto cuda = need.cuda.empty() ? "" : fmt::format(" for CUDA {}", need.cuda[0]);
    if (need.soname.empty()) {
        return library.title + cuda;
    }
    return library.versions.empty()
               ? need.soname
               : need.soname + cuda +
                     (need.or_newer && need.version[1] != 0
                          ? fmt::format(" ({} {} or newer)", library.title, need.version.first(2).str())
                          : "");
}

/// Equal first, then newer ones from the nearest, then older ones from the nearest.
std::pair<int, long> distance(const Dotted& have, const Dotted& wish) {
    const long number = have[0] * 1'000'000L + have[1] * 1'000L + have[2];
    if (have.within(wish)) {
        return {0, -number};
    }
    return have > wish ? std::pair(1, number) : std::pair(2, -number);
}

/// NVIDIA's manifests give and take these prefixes from one release to another.
Strings spellings_of(const std::string& component) {
    return {component, "cuda_" + component, "lib" + component,
            component.starts_with("cuda_") ? component.substr(5) : component};
}

/// The inspected archives whose lessons hold for a build. Its manifest is not read yet, so needs go
/// by the component alone, and a clash by whether the build covers that version.
std::set<lock::Release> releases_taught(const Build& build, const lock::Lessons& lessons) {
    const auto is_ours = [&](const lock::Release& release) {
        return std::ranges::any_of(build.packages, [&](const std::string& name) {
            return has(spellings_of(name), release.first.name);
        });
    };
    std::set<lock::Release> releases;
    for (const auto& entry : lessons.needs) {
        if (is_ours(entry.first)) {
            releases.insert(entry.first);
        }
    }
    for (const auto& clash : lessons.clashes) {
        if (const auto release = lock::release_of(clash.artifact);
            is_ours(release) && build.holds(Dotted::leading(release.second))) {
            releases.insert(release);
        } else {
            releases.erase(release);
        }
    }
    return releases;
}

/// A label in recipes/ is a guess for a release that is newer than they are. Another patch release will do,
/// unless the recipe has named one.
const redist::Manifest& find_manifest(redist::Mirror& mirror, const Build& build,
                                      const recipe::CudaChoice& choice) {
    const auto& product = build.library->product;
    if (const auto* manifest = mirror.manifest(product, build.label)) {
        return *manifest;
    }
    const auto numbers = Dotted::leading(build.label);
    const std::string ending(cut(build.label, "-").second);
    const auto named = build.library->versions.empty()  ? choice.version
                       : build.library->name == "cudnn" ? choice.cudnn
                                                        : Dotted();
    auto labels = mirror.labels(product);
    constexpr unsigned most_patches = 4;
    for (auto patch = labels.empty() ? std::max(numbers[2], most_patches) + 1 : 0; patch-- > 0;) {
        labels.push_back(
            fmt::format("{}.{}{}", numbers.first(2).str(), patch, ending.empty() ? "" : "-" + ending));
    }
    for (const auto& label : labels) {
        const auto other = Dotted::leading(label);
        const bool fits = other.within(named.size() > 2 ? named : numbers.first(2)) &&
                          (build.library->versions.empty() || build.holds(other)) &&
                          cut(cut(label, "-").second, ".").first == cut(ending, ".").first;
        if (const auto* manifest = fits ? mirror.manifest(product, label) : nullptr) {
            return *manifest;
        }
    }
    throw Error(Code::unknown_version,
                fmt::format("NVIDIA's archives have no {} release {}", product, build.label),
                "check the version under `cuda`, and GPUENV_REDIST_URL if it is set");
}

const sources::Artifact& find_archive(const redist::Manifest& manifest, const Build& build,
                                      const std::string& component) {
    for (const auto& name : spellings_of(component)) {
        if (const auto* artifact = manifest.find(name, build.cuda[0])) {
            return *artifact;
        }
    }
    const auto meant = nearest("cuda_" + component, manifest.components());
    throw Error(Code::unknown_package,
                fmt::format("NVIDIA's {} {} has no component {} for CUDA {}", build.library->product,
                            build.label, component, build.cuda[0]),
                meant ? fmt::format("did you mean `{}`?", *meant)
                      : "it has " + join(manifest.components(), ", "));
}

} // namespace

std::vector<Rule> need_rules(Universe& universe, Package& owner, const CandidateSet& when, const Need& need) {
    const auto& cuda = universe.catalog.knowledge.cuda;
    const auto& spec = universe.problem.spec;
    if (cuda.libraries.at(need.library).absent) {
        return {};
    }
    if (std::ranges::any_of(universe.problem.lessons.bundled, [&](const Need& copy) {
            return copy.soname == need.soname && copy.cuda[0] == need.cuda[0] && !need.headers;
        })) {
        return {};
    }
    const std::string verb = need.headers ? "asks for" : need.soname.empty() ? "runs" : "opens";
    const auto reason = Reason::of(lock::Edge{need.headers          ? Relation::asks
                                              : need.soname.empty() ? Relation::runs
                                                                    : Relation::opens,
                                              describe_need(need, cuda.libraries.at(need.library))});
    const auto major = wanted_major(need, cuda);
    const auto first =
        std::ranges::find_if(cuda.builds(), [&](const Build& build) { return serves(build, need, major); });
    if (first == cuda.builds().end()) {
        return {{when, reason.but(", which none of gpuenv's sources has", Code::missing_library,
                                  "add its provider to a folder named by GPUENV_RECIPES")}};
    }

    auto& slot = universe.slot(first->slot());
    slot.wish(owner.name(), need);
    std::optional<Reason> objection;
    const auto allowed = slot.where([&](std::size_t i) {
        const auto& build = slot.build(i);
        if (!serves(build, need, major) || !is_obtainable(build, universe)) {
            return false;
        }
        const auto found = build_objection(build, verb, need.soname, spec, cuda);
        if (found && (!objection || build.cuda == need.cuda)) {
            objection = {.text = found->text, .code = found->code, .edge = reason.edge};
        }
        return !found;
    });
    if (!allowed.empty()) {
        return {{when, reason.but("", Code::library_conflict), &slot, allowed}};
    }
    if (!objection && universe.assumptions.python.empty() &&
        universe.problem.spec.cuda.source == Ecosystem::pypi) {
        return {{when, reason.but(", and wheels need a Python", Code::missing_library,
                                  "add `python`, or remove `source` under `cuda`")}};
    }
    return {{when, objection.value_or(reason.but(
                       ", which the recipe's CUDA source does not have", Code::missing_library,
                       "remove `source` under `cuda`, and any of NVIDIA's wheels under `exclude`"))}};
}

std::vector<Rule> compiler_rules(Universe& universe, Package& owner, const CandidateSet& when,
                                 const Dotted& cuda) {
    const auto& knowledge = universe.catalog.knowledge;
    const auto& building = knowledge.building;
    auto specs = building.tools.at("*.cu");
    std::vector<Rule> rules;
    if (const auto later = building.nvcc.upper_bound(cuda); later != building.nvcc.begin()) {
        append(specs, std::prev(later)->second);
    } else if (const auto* release = knowledge.cuda.release(cuda);
               release != nullptr && !release->redist_label.empty()) {
        rules = need_rules(universe, owner, when,
                           {.library = "nvcc", .soname = "", .cuda = cuda, .headers = true});
    } else {
        return {{when, {fmt::format("needs nvcc {}, which none of gpuenv's sources has", cuda.str())}}};
    }
    for (const auto& spec : specs) {
        rules.push_back(conda_rule(
            universe, when, {Relation::needs, ""},
            conda::MatchSpec::parse(building.filled(spec, cuda, universe.problem.spec.target.glibc))));
    }
    return rules;
}

std::vector<Rule> claim_rules(Universe& universe, const CandidateSet& when,
                              const std::vector<const Build*>& builds) {
    std::vector<Rule> rules;
    for (const auto* build : builds) {
        const auto soname = build->sonames.empty() ? "" : build->sonames.front();
        if (const auto objection = build_objection(*build, "provides", soname, universe.problem.spec,
                                                   universe.catalog.knowledge.cuda)) {
            return {{when, Reason::of(*objection)}};
        }
        auto& slot = universe.slot(build->slot());
        const lock::Edge edge{
            Relation::provides,
            fmt::format("{} for CUDA {}", soname.empty() ? build->library->title : soname, build->cuda[0])};
        rules.push_back({when, Reason::of(edge).but("", Code::library_conflict), &slot,
                         slot.where([&](std::size_t i) { return has(builds, &slot.build(i)); })});
    }
    return rules;
}

void note_provided(const std::vector<const Build*>& builds, Pin& pin) {
    for (const auto* build : builds) {
        add_once(pin.provides, build->library->name);
        if (build->library->tools.empty()) {
            pin.cuda = build->cuda;
        }
    }
}

LibrarySlot::LibrarySlot(Universe& universe, std::string name) : universe_(universe), name_(std::move(name)) {
    for (const auto& build : universe.catalog.knowledge.cuda.builds()) {
        if (build.slot() == name_) {
            builds_.push_back(&build);
        }
    }
}

Need LibrarySlot::common_wish() const {
    Need common;
    for (const auto& [user, need] : wishes_) {
        common.cuda = std::max(common.cuda, need.cuda);
        common.version = std::max(common.version, need.version);
        common.headers |= need.headers;
    }
    // The newest JIT tool knows the most GPUs; but one from a toolkit goes with the rest of it.
    if (!builds_.front()->library->tools.empty() &&
        universe_.problem.spec.cuda.source.value_or(Ecosystem::pypi) == Ecosystem::pypi) {
        common.cuda = {};
    }
    return common;
}

bool LibrarySlot::suits_the_gpus(const Build& build) const {
    const auto& knowledge = universe_.catalog.knowledge;
    const auto& library = *build.library;
    return std::ranges::all_of(universe_.problem.spec.target.gpus, [&](const recipe::Gpu& gpu) {
        if (std::ranges::any_of(knowledge.faults, [&](const auto& fault) {
                return fault.library == library.name && fault.cuda == build.cuda && has(fault.gpus, gpu.arch);
            })) {
            return false;
        }
        return !library.versions.empty() ||
               build.cuda >= knowledge.cuda.first_for_gpu(gpu.arch, build.sonames.empty());
    });
}

/// Wheels, then NVIDIA's archives, then conda-forge; but conda-forge leads where it alone has a
/// release, and the archives lead when there is compiling to do.
int LibrarySlot::source_rank(const Build& build, bool headers) const {
    if (build.ecosystem != Ecosystem::conda) {
        return (build.ecosystem == Ecosystem::redist) == headers ? 0 : 1;
    }
    const bool alone = std::ranges::none_of(builds_, [&](const Build* other) {
        return other->ecosystem != Ecosystem::conda && other->cuda == build.cuda &&
               (build.cuda.size() > 1 || other->from == build.from);
    });
    return alone ? 0 : 2;
}

std::size_t LibrarySlot::choose(const CandidateSet& allowed) {
    const auto& problem = universe_.problem;
    const auto wish = common_wish();
    return std::ranges::min(allowed.members(), {}, [&](std::size_t i) {
        const auto& build = *builds_[i];
        const bool separate = build.cuda.size() == 1;
        const bool kept = std::ranges::any_of(problem.keep, [&](const Pin& pin) {
            return pin.artifact.ecosystem() == build.ecosystem &&
                   pin.artifact.name == build.packages.front() &&
                   build.holds(Dotted::leading(pin.artifact.version));
        });
        // cuDNN's parts must be those of the front library that a wheel vendors.
        const auto installed = problem.spec.leaning.installed.find(build.packages.front());
        const bool is_hosts = installed != problem.spec.leaning.installed.end() &&
                              build.ecosystem == Ecosystem::pypi && !build.library->single &&
                              build.holds(Dotted::leading(installed->second.str()));
        const auto& release = wish.headers ? wish.cuda : problem.spec.cuda.version;
        const bool on_the_pin = separate || build.cuda.within(release.first(2));
        const bool tool = !build.library->tools.empty();
        // A JIT tool is small and any release will do, so its wheel beats the pinned release's archive.
        return std::tuple(build.ecosystem != problem.spec.cuda.source, !on_the_pin && !tool, !kept,
                          !suits_the_gpus(build), source_rank(build, wish.headers), !on_the_pin, !is_hosts,
                          separate ? distance(build.from, wish.version)
                                   : distance(build.cuda, wish.cuda.first(2)),
                          UINT32_MAX - build.cuda[0]);
    });
}

std::vector<Rule> LibrarySlot::rules(std::size_t candidate) {
    const auto& build = *builds_[candidate];
    const auto& cuda = universe_.catalog.knowledge.cuda;
    const auto when = only(candidate);
    std::vector<Rule> result;
    const auto comes_from = [&](Package& package, const CandidateSet& allowed) {
        result.push_back(
            {when,
             {allowed.empty()
                  ? fmt::format("would come from {}, but no index has the release for it", package.name())
                  : ""},
             &package,
             allowed});
    };
    if (build.ecosystem == Ecosystem::pypi) {
        auto& wheel = universe_.python(build.packages.front());
        comes_from(wheel, wheel.where([&](std::size_t i) {
            return build.holds(Dotted::leading(wheel.release(i).version.str()));
        }));
    } else if (build.ecosystem == Ecosystem::conda) {
        auto& package = universe_.conda(build.packages.front());
        comes_from(package, package.where([&](std::size_t i) { return has(package.builds_of(i), &build); }));
        for (const auto& name : common_wish().headers ? cuda.conda_headers(build) : Strings{}) {
            result.push_back(
                conda_rule(universe_, when, {Relation::headers, ""}, conda::MatchSpec::parse(name)));
        }
    } else {
        for (const auto& release : releases_taught(build, universe_.problem.lessons)) {
            append(result, universe_.learned(*this, candidate, release));
        }
        const auto release = build.cuda.size() > 1 || universe_.assumptions.toolkit[0] != build.cuda[0]
                                 ? build.cuda
                                 : universe_.assumptions.toolkit;
        for (const auto& name : cuda.needs(build)) {
            append(result, need_rules(universe_, *this, when,
                                      {.library = name,
                                       .soname = cuda.soname(cuda.libraries.at(name), release),
                                       .cuda = release}));
        }
    }
    return result;
}

/// Manifests are read only now, so that a refusal never waits for NVIDIA's host.
std::vector<Pin> LibrarySlot::pins(std::size_t candidate) {
    const auto& build = *builds_[candidate];
    if (build.ecosystem != Ecosystem::redist) {
        return {};
    }
    const auto& manifest = find_manifest(universe_.catalog.mirror, build, universe_.problem.spec.cuda);
    std::vector<Pin> result;
    for (const auto& component : build.packages) {
        Pin pin{find_archive(manifest, build, component)};
        auto& origin = std::get<sources::FromNvidia>(pin.artifact.origin);
        origin = {origin.folder, universe_.problem.spec.cuda.keep_static, build.cuda[0]};
        pin.cuda = build.cuda;
        if (result.empty()) {
            note_provided({&build}, pin);
        }
        result.push_back(std::move(pin));
    }
    return result;
}

std::vector<PinName> LibrarySlot::serving(std::size_t candidate) {
    const auto& build = *builds_[candidate];
    if (build.ecosystem != Ecosystem::redist) {
        return {{build.packages.front(), build.ecosystem}};
    }
    return mapped<PinName>(pins(candidate), [](const auto& pin) { return pin.name(); });
}

} // namespace gpuenv::resolve
