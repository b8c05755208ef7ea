#include "link/verdict.hpp"
#include "recipe/fit.hpp"

namespace gpuenv::link {
namespace {

using binary::Fit;

bool has_code_for(const Node& binary, unsigned arch) {
    return std::ranges::any_of(binary.facts->kernels.targets(),
                               [&](const auto& target) { return target.runs_on(arch); });
}

/// Some of NVIDIA's libraries, such as cuFFT, keep most of their GPU code outside the fatbin
/// section. One that seems to lack a GPU of its own release is one of those.
bool hides_its_kernels(const Node& binary, const recipe::Cuda& cuda) {
    const auto& own = binary.package->pin.cuda;
    if (!binary.package->is_provider() || own.size() < 2) {
        return false;
    }
    return std::ranges::any_of(cuda.releases, [&](const auto& entry) {
        return entry.first <= own && std::ranges::any_of(entry.second.new_gpus, [&](unsigned arch) {
                   return arch >= cuda.release(own)->oldest_gpu && !has_code_for(binary, arch);
               });
    });
}

/// The binaries whose kernels speak for a package, the largest first.
std::vector<const Node*> kernel_files(const Survey& survey, const Package& package) {
    const auto& cuda = survey.environment.knowledge.cuda;
    auto files = package.binaries;
    std::erase_if(files, [&](const Node* node) {
        const auto* library = cuda.library_of(node->facts->soname);
        return node->facts->kernels.containers.empty() || survey.reach(*node) == Reach::unused ||
               (library != nullptr && library->on_demand) || hides_its_kernels(*node, cuda);
    });
    const auto unnamed = [&](const Node* node) {
        return !any_glob_matches(package.facts.kernels_in, Environment::own_path(*node));
    };
    if (!std::ranges::all_of(files, unnamed)) {
        std::erase_if(files, unnamed);
    }
    std::ranges::stable_sort(files, std::greater(),
                             [](const Node* node) { return node->facts->kernels.total().bytes; });
    if (!files.empty() && !unnamed(files.front())) {
        files.resize(1);
    }
    return files;
}

binary::Coverage coverage_of(const Node& binary, unsigned arch) {
    return binary::coverage(binary.facts->kernels, arch,
                            binary.package->is_provider() ? binary::General::widest
                                                          : binary::General::largest);
}

struct Judgement {
    binary::Coverage coverage;
    bool is_elsewhere = false; ///< large packages keep kernels for the newest GPUs in files of their own
};

Judgement judge(const std::vector<const Node*>& files, unsigned arch) {
    const auto main = coverage_of(*files.front(), arch);
    const bool is_elsewhere = main.fit == Fit::none && std::ranges::any_of(files, [&](const Node* file) {
                                  return coverage_of(*file, arch).fit == Fit::native;
                              });
    return {is_elsewhere ? binary::Coverage{Fit::native} : main, is_elsewhere};
}

/// Nothing for a GPU that has machine code in the package's largest library. The severity is that
/// for a package that the environment cannot do without.
std::optional<Finding> shortfall(const Environment& environment, const Package& package, const Node& main,
                                 const recipe::Gpu& gpu, const Judgement& judgement) {
    const auto& coverage = judgement.coverage;
    const auto& file = Environment::own_path(main);
    const auto all = main.facts->kernels.targets();
    const auto finding = [&](Severity severity, Code code, const std::string& text,
                             const std::string& hint = "") {
        return Finding{severity, code, package.title() + " " + text, main.path, hint};
    };
    const auto evidence = coverage.lacking.empty() || !has_code_for(main, gpu.arch)
                              ? fmt::format("{} has kernels for {}", file, recipe::describe_kernels(all))
                              : fmt::format("some kernels in {} are only for {}", file,
                                            recipe::describe_kernels(coverage.lacking));
    if (coverage.fit == Fit::none) {
        return finding(Severity::error, Code::no_kernel,
                       fmt::format("has no kernel for {}\n{}", gpu.str(), evidence));
    }
    if (const auto objection = recipe::ptx_objection(coverage.compiled.ptx_isa, gpu, environment.lock.target,
                                                     environment.knowledge.cuda)) {
        return finding(Severity::error, objection->code, objection->text);
    }
    if (coverage.compiled.count > 0) {
        return finding(
            Severity::warning, Code::jit_only,
            fmt::format(
                "has only PTX for {}{}\nthe driver compiles up to {} of it on each new machine, which can "
                "take minutes, and the result may run slower",
                gpu.str(), coverage.fit == Fit::jit ? "" : ", and not for all its kernels\n" + evidence,
                format_bytes(coverage.compiled.ptx_bytes)),
            "keep ~/.nv between jobs, and set CUDA_CACHE_MAXSIZE=4294967296 so that it holds the result");
    }
    if (coverage.fit == Fit::partial) {
        return finding(Severity::warning, Code::no_kernel,
                       fmt::format("has only some of its kernels for {}\n{}", gpu.str(), evidence),
                       "the operations that use the others fail there; another release may have them");
    }
    return judgement.is_elsewhere
               ? std::optional(finding(
                     Severity::note, Code::no_kernel,
                     fmt::format("has no kernel for {} in its largest library\n{}", gpu.str(), evidence)))
               : std::nullopt;
}

void check_kernels(const Environment& environment, const Package& package,
                   const std::vector<const Node*>& files, bool essential, Verdict& verdict) {
    for (const auto& gpu : environment.lock.target.gpus) {
        auto finding = shortfall(environment, package, *files.front(), gpu, judge(files, gpu.arch));
        if (!finding) {
            continue;
        }
        if (!essential && finding->severity == Severity::error) {
            finding->severity = Severity::warning;
            finding->hint =
                fmt::format("avoid its features on that GPU, or leave it out with `exclude: [{}]`",
                            package.pin.artifact.name);
        } else if (!essential) {
            finding->severity = Severity::note;
        } else if (finding->code == Code::jit_only && !package.is_provider() &&
                   package.facts.kernels.empty()) {
            verdict.lessons.jit_only.insert(lock::release_of(package.pin.artifact));
        }
        verdict.report(package, *finding);
    }
}

/// Collects what the packages that the environment cannot do without allow.
class Limits {
public:
    explicit Limits(const Environment& environment) : environment_(environment) {}

    void add(const std::function<binary::Coverage(unsigned)>& ask) {
        for (const auto arch : environment_.knowledge.gpus.architectures()) {
            const auto coverage = ask(arch);
            auto& worst = worst_.try_emplace(arch, binary::Coverage{Fit::native}).first->second;
            worst.fit = std::min(worst.fit, coverage.fit);
            worst.compiled += coverage.compiled;
        }
    }

    void allow_only(const std::function<bool(unsigned)>& is_allowed) {
        add([&](unsigned arch) { return binary::Coverage{is_allowed(arch) ? Fit::native : Fit::none}; });
    }

    void write_to(Support& support) const {
        const auto& cuda = environment_.knowledge.cuda;
        Dotted newest;
        for (const auto& [arch, worst] : worst_) {
            const bool too_new =
                recipe::ptx_objection(worst.compiled.ptx_isa, {"", arch}, environment_.lock.target, cuda)
                    .has_value();
            support.gpus[arch] = too_new ? Fit::none : worst.fit;
            newest = support.gpus[arch] == Fit::jit ? std::max(newest, worst.compiled.ptx_isa) : newest;
        }
        support.jit_driver =
            newest.empty() ? Dotted() : std::max(support.driver, cuda.driver_for_ptx(newest));
    }

private:
    const Environment& environment_;
    std::map<unsigned, binary::Coverage> worst_;
};

void check_faults(const Environment& environment, const Package& package, Verdict& verdict) {
    const auto& gpus = environment.lock.target.gpus;
    for (const auto& fault : environment.knowledge.faults) {
        if ((!has(package.pin.provides, fault.library) && !has(package.facts.embeds, fault.library)) ||
            package.facts.cuda != fault.cuda) {
            continue;
        }
        const auto hit =
            std::ranges::find_if(gpus, [&](const auto& gpu) { return has(fault.gpus, gpu.arch); });
        if (hit != gpus.end() || gpus.empty()) {
            verdict.report(package,
                           {gpus.empty() ? Severity::note : Severity::warning,
                            Code::known_fault,
                            fmt::format("{} has a known fault on {}\n{}", package.title(),
                                        gpus.empty() ? recipe::Gpu{"", fault.gpus.front()}.str() : hit->str(),
                                        fault.message),
                            {},
                            fault.hint});
        }
    }
}

} // namespace

void check_gpus(const Survey& survey, const recipe::CudaChoice& choice, Verdict& verdict) {
    const auto& environment = survey.environment;
    const auto& cuda = environment.knowledge.cuda;
    Limits limits(environment);
    for (const auto& package : environment.packages) {
        check_faults(environment, package, verdict);
        if (const auto* release = cuda.release(package.facts.cuda)) {
            verdict.support.driver = std::max(verdict.support.driver, release->oldest_driver);
            limits.allow_only([&](unsigned arch) { return arch >= release->oldest_gpu; });
        }
        if (const auto& known = package.facts.kernels; !known.empty()) {
            limits.allow_only([&](unsigned arch) { return binary::fit_of(known, arch) != Fit::none; });
        }
        for (const auto& name : package.pin.provides) {
            if (const auto library = cuda.libraries.find(name);
                library != cuda.libraries.end() && !library->second.for_gpus.empty()) {
                limits.allow_only([&](unsigned arch) {
                    return library->second.has_kernels(Dotted::leading(package.pin.artifact.version), arch);
                });
            }
        }
        // The solver has judged what it knew; this is for what only the build information told.
        auto facts = package.facts;
        facts.kernels.clear();
        if (const auto objection =
                facts.cuda != package.pin.cuda
                    ? recipe::package_objection(facts, choice, environment.lock.target, cuda)
                    : std::nullopt) {
            verdict.report(package,
                           {Severity::error, objection->code, package.title() + " " + objection->text});
        }

        const auto files = kernel_files(survey, package);
        if (files.empty()) {
            continue;
        }
        const bool essential = package.pin.is_direct() || package.facts.known ||
                               (package.is_provider() && survey.reach(*files.front()) == Reach::certain);
        check_kernels(environment, package, files, essential, verdict);
        if (essential) {
            limits.add([&](unsigned arch) { return judge(files, arch).coverage; });
        }
    }
    limits.write_to(verdict.support);
}

} // namespace gpuenv::link
