#include "recipe/fit.hpp"

#include "binary/coverage.hpp"

namespace gpuenv::recipe {
namespace {

Objection off_the_pin(const CudaChoice& choice, const std::string& evidence) {
    return {fmt::format("cannot run on CUDA {} ({})\n{}", choice.version.str(), choice.where, evidence),
            Code::cuda_version};
}

Objection no_kernel(const Gpu& gpu, const std::string& evidence) {
    return {fmt::format("has no kernel for {}\n{}", gpu.str(), evidence), Code::no_kernel};
}

/// Why a version of the library has no kernels for the GPU.
std::string gpus_of(const Library& library, const Dotted& version, const Gpu& gpu) {
    for (const auto& [since, oldest] : library.oldest_gpus) {
        if (version >= since && gpu.arch < oldest) {
            return fmt::format("{} starts at sm_{} from version {} on", library.title, oldest, since.str());
        }
    }
    return fmt::format("{} has kernels for that GPU from version {} on", library.title,
                       std::prev(library.for_gpus.upper_bound(gpu.arch))->second.str());
}

/// The runtime library and NVIDIA's own packaging define a release. Wheels of other libraries are
/// updated between releases and pinned across them, so for those the soname is enough.
bool fits_the_pin(const Build& build, const Dotted& pin, const Cuda& cuda) {
    if (pin.empty() || !build.library->tools.empty()) {
        return true;
    }
    if (build.cuda[0] != pin[0]) {
        return false;
    }
    if (build.cuda.size() == 1 || build.cuda.within(pin.first(2))) {
        return true;
    }
    return build.ecosystem == Ecosystem::pypi && build.library->name != "cudart" &&
           has(build.sonames, cuda.soname(*build.library, pin.first(2)));
}

} // namespace

std::string describe_kernels(const binary::KernelTargets& kernels) {
    auto names = mapped(kernels, [](const auto& kernel) { return kernel.str(); });
    return prose_list(names, "and", names.size());
}

std::optional<Objection> target_objection(const Dotted& built_for, const std::string& subject,
                                          const Target& target, const Cuda& cuda) {
    const auto* release = cuda.release(built_for);
    if (release == nullptr) {
        return std::nullopt;
    }
    if (target.driver_older_than(release->oldest_driver)) {
        return Objection{
            fmt::format("cannot run on driver {}\n{} is built for CUDA {}, which needs driver {} or newer",
                        target.driver.str(), subject, built_for.str(), release->oldest_driver.str()),
            Code::driver_too_old};
    }
    for (const auto& gpu : target.gpus) {
        if (gpu.arch < release->oldest_gpu) {
            return no_kernel(gpu, fmt::format("{} is built for CUDA {}, which starts at sm_{}", subject,
                                              built_for.str(), release->oldest_gpu));
        }
    }
    return std::nullopt;
}

std::optional<Objection> ptx_objection(const Dotted& isa, const Gpu& gpu, const Target& target,
                                       const Cuda& cuda) {
    const auto needed = isa.empty() ? Dotted() : cuda.driver_for_ptx(isa);
    if (needed.empty() || !target.driver_older_than(needed)) {
        return std::nullopt;
    }
    return Objection{
        fmt::format(
            "has only PTX for {}, too new for driver {}\nit is PTX {}, which needs driver {} or newer",
            gpu.str(), target.driver.str(), isa.str(), needed.str()),
        Code::ptx_too_new};
}

std::optional<Objection> package_objection(const PackageFacts& facts, const CudaChoice& choice,
                                           const Target& target, const Cuda& cuda) {
    const auto& pin = choice.version;
    // A family has a build for each minor release, so the minor is what its users mean.
    if (!facts.cuda.empty() && !facts.cuda.within(pin.first(facts.family ? 2 : 1))) {
        return off_the_pin(choice, "it is built for CUDA " + facts.cuda.str());
    }
    for (const auto& gpu : target.gpus) {
        const auto fit =
            facts.kernels.empty() ? binary::Fit::native : binary::fit_of(facts.kernels, gpu.arch);
        if (fit == binary::Fit::none) {
            return no_kernel(gpu, "it has kernels for " + describe_kernels(facts.kernels));
        }
        if (auto objection =
                fit == binary::Fit::jit ? ptx_objection(facts.ptx, gpu, target, cuda) : std::nullopt) {
            return objection;
        }
    }
    return target_objection(facts.cuda, "it", target, cuda);
}

std::optional<Objection> build_objection(const Build& build, std::string_view verb, const std::string& soname,
                                         const Spec& spec, const Cuda& cuda) {
    const auto& choice = spec.cuda;
    const auto& library = *build.library;
    const auto what = soname.empty() ? library.title : soname;
    if (!fits_the_pin(build, choice.version, cuda)) {
        const auto offered = library.versions.empty() ? cuda.soname(library, choice.version.first(2)) : "";
        return off_the_pin(choice, offered.empty() || has(build.sonames, offered)
                                       ? fmt::format("it {} {} of CUDA {}", verb, what, build.cuda.str())
                                       : fmt::format("it {} {}, and CUDA {} provides {}", verb, what,
                                                     choice.version.str(), offered));
    }
    if (library.name == "cudnn" && !build.from.within(choice.cudnn) &&
        !(choice.cudnn.size() > 3 && build.holds(choice.cudnn))) {
        return Objection{fmt::format("cannot run on cuDNN {} ({})\nit {} {} of cuDNN {}", choice.cudnn.str(),
                                     choice.where, verb, what, build.from.first(2).str()),
                         Code::cuda_version};
    }
    if (!library.tools.empty()) {
        return std::nullopt;
    }
    for (const auto& gpu : spec.target.gpus) {
        if (!library.has_kernels(build.from, gpu.arch)) {
            return no_kernel(gpu,
                             fmt::format("it {} {}, and {}", verb, what, gpus_of(library, build.from, gpu)));
        }
    }
    return target_objection(build.cuda,
                            verb == "provides" ? "it" : fmt::format("the {} that it {}", what, verb),
                            spec.target, cuda);
}

} // namespace gpuenv::recipe
