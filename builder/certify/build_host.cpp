#include "certify/build_host.hpp"

#include <gnu/libc-version.h>

namespace gpuenv::certify {
namespace {

std::optional<std::string> excuse(const Check& check, const Certificate& certificate,
                                  const recipe::Target& target, const link::Support& support) {
    const auto driver = Dotted::leading(certificate.host.driver.value().version);
    const auto oldest = std::max(target.driver, support.driver);
    if (!driver.empty() && driver < oldest) {
        return fmt::format("this host's driver is {}, and the environment is for {} or newer", driver.str(),
                           oldest.str());
    }
    if (check.code == Code::driver_too_old && (target.driver.empty() || driver.empty())) {
        return "this host's driver is too old for the environment's CUDA";
    }
    for (std::size_t i = 0; i < certificate.host.gpus.size(); ++i) {
        const auto& gpu = certificate.host.gpus[i];
        const auto arch = recipe::parse_arch(gpu.capability).value_or(0);
        const bool wanted = target.gpus.empty()
                                ? check.code != Code::no_kernel &&
                                      (support.gpus.empty() ||
                                       has(support.fitting({binary::Fit::native, binary::Fit::jit}), arch))
                                : std::ranges::count(target.gpus, arch, &recipe::Gpu::arch) != 0;
        if (!wanted && check.gpu.value_or(i) == i) {
            return fmt::format("this host's {} is not a GPU that the environment is for",
                               recipe::Gpu{gpu.name, arch}.str());
        }
    }
    return std::nullopt;
}

} // namespace

std::optional<std::string> foreign_glibc(const recipe::Target& target, const Dotted& seen) {
    const auto glibc = seen.empty() ? Dotted::leading(::gnu_get_libc_version()) : seen;
    if (glibc >= target.glibc) {
        return std::nullopt;
    }
    return fmt::format("this host has glibc {}, and the environment is for {} or newer", glibc.str(),
                       target.glibc.str());
}

std::optional<std::string> foreign_gpu(const Certificate& certificate, const recipe::Target& target,
                                       const link::Support& support) {
    std::optional<std::string> reason;
    for (const auto& check : certificate.checks) {
        if (check.status != Status::failed) {
            continue;
        }
        reason = check.level == Level::gpu ? excuse(check, certificate, target, support) : std::nullopt;
        if (!reason) {
            break;
        }
    }
    return reason;
}

} // namespace gpuenv::certify
