#pragma once

#include "certify/certificate.hpp"
#include "driver/settle.hpp"
#include "driver/ship.hpp"

namespace gpuenv::driver {

struct BuildRequest {
    LockPolicy policy;
    fs::path prefix; ///< empty: none beside other outputs, else .gpuenv/NAME beside the recipe
    /// The level that must be reached, and where to stop. Without one: as far as this machine allows.
    std::optional<certify::Level> level;
    fs::path probe;
    Variables caller;
    Outputs outputs = {};
};

struct Built {
    Settled settled;                                      ///< its findings include the certificate's
    fs::path prefix;                                      ///< empty when none was kept
    std::optional<certify::Certificate> certificate = {}; ///< absent at level `linked`
    std::string stopped_because = {};                     ///< empty at level `gpu`
    Shipped shipped = {};
};

/// The environment links, and failed a check.
class NotCertified : public Error {
public:
    explicit NotCertified(certify::Certificate given)
        : Error(Fault::environment, given.findings), certificate(std::move(given)) {}

    certify::Certificate certificate;
};

fs::path default_prefix(const recipe::Recipe& recipe);

/// Whether `prefix` is what building the recipe with its present lock would give.
bool is_current(const Workspace& workspace, const fs::path& prefix);

/// The whole pipeline. When it throws, the prefix and the lock are as they were.
Built build(Workspace& workspace, BuildRequest request);

} // namespace gpuenv::driver
