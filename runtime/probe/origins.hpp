#pragma once

#include "common/certificate.hpp"
#include "probe/inventory.hpp"
#include "probe/plan.hpp"

#include <set>

namespace gpuenv::probe {

/// Decides where each mapped file came from, and lists it in the certificate.
class Origins {
public:
    Origins(const Plan& plan, const Inventory& inventory, const Variables& environment,
            Certificate& certificate);

    /// Returns the host's files that stand where the prefix's should. A program of the host, such as the
    /// shell or a compiler, may use its own libz or libstdc++; no program may use the host's CUDA.
    std::set<fs::path> intruders(const std::set<fs::path>& files, bool host_program);

private:
    [[nodiscard]] bool is_preloaded(const fs::path& file, const std::string& soname) const;

    const Plan& plan_;
    const Inventory& inventory_;
    Certificate& certificate_;
    std::set<std::string> provided_;
    Strings preloads_;
};

} // namespace gpuenv::probe
