#include "link/verdict.hpp"
#include "recipe/fit.hpp"

namespace gpuenv::link {
namespace {

bool has_code_for(const Node& binary, unsigned arch, bool cubin_only = false) {
    return std::ranges::any_of(binary.facts->kernels.targets, [&](const auto& target) {
        return target.runs_on(arch) && !(cubin_only && target.ptx);
    });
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
        return node->facts->kernels.targets.empty() || survey.reach(*node) == Reach::unused ||
               (library != nullptr && library->on_demand) || hides_its_kernels(*node, cuda);
    });
    const auto unnamed = [&](const Node* node) {
        return !any_glob_matches(package.facts.kernels_in, Environment::own_path(*node));
    };
    if (!std::ranges::all_of(files, unnamed)) {
        std::erase_if(files, unnamed);
    }
    std::ranges::stable_sort(files, std::greater(),
                             [](const Node* node) { return node->facts->kernels.bytes; });
    if (!files.empty() && !unnamed(files.front())) {
        files.resize(1);
    }
    return files;
}

bool runs_on(const std::vector<const Node*>& files, unsigned arch) {
    return std::ranges::any_of(files, [&](const Node* file) { return has_code_for(*file, arch); });
}

void check_kernels(const Survey& survey, const Package& package, const std::vector<const Node*>& files,
                   bool essential, Verdict& verdict) {
    const auto& target = survey.environment.lock.target;
    const auto* driver = survey.environment.knowledge.cuda.newest_for_driver(target.driver);
    const auto& main = *files.front();
    const auto& kernels = main.facts->kernels;
    for (const auto& gpu : target.gpus) {
        if (!has_code_for(main, gpu.arch)) {
            // Large packages keep kernels for the newest GPUs in files of their own.
            const bool partly = runs_on(files, gpu.arch);
            verdict.report(
                package,
                {partly      ? Severity::note
                 : essential ? Severity::error
                             : Severity::warning,
                 Code::no_kernel,
                 fmt::format("{} has no kernel for {}{}\n{} has kernels for {}", package.title(), gpu.str(),
                             partly ? " in its largest library" : "", Environment::own_path(main),
                             recipe::describe_kernels(kernels.targets)),
                 main.path,
                 essential
                     ? ""
                     : fmt::format("avoid its features on that GPU, or leave it out with `exclude: [{}]`",
                                   package.pin.artifact.name)});
        } else if (!has_code_for(main, gpu.arch, true) && driver != nullptr && !driver->ptx_isa.empty() &&
                   driver->ptx_isa < kernels.ptx_isa) {
            verdict.report(
                package, Finding::warning(
                             Code::ptx_too_new,
                             fmt::format("{} has only PTX for {}, too new for driver {}\nit is PTX {}, and "
                                         "that driver compiles up to {}",
                                         package.title(), gpu.str(), target.driver.str(),
                                         kernels.ptx_isa.str(), driver->ptx_isa.str()),
                             "update the driver, or use a release that has kernels for this GPU", main.path));
        }
    }
}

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
    std::vector<unsigned> supported = environment.knowledge.gpus.architectures();
    for (const auto& package : environment.packages) {
        check_faults(environment, package, verdict);
        const auto* release = cuda.release(package.facts.cuda);
        if (release != nullptr) {
            verdict.support.driver = std::max(verdict.support.driver, release->oldest_driver);
            std::erase_if(supported, [&](unsigned arch) { return arch < release->oldest_gpu; });
            verdict.support.gpus = supported;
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
        check_kernels(survey, package, files, essential, verdict);
        if (!essential) {
            continue;
        }
        std::erase_if(supported, [&](unsigned arch) { return !runs_on(files, arch); });
        verdict.support.gpus = supported;
    }
}

} // namespace gpuenv::link
