#pragma once

#include "certify/certificate.hpp"
#include "driver/settle.hpp"
#include "driver/ship.hpp"
#include "driver/site.hpp"

namespace gpuenv::driver {

struct BuildRequest {
    LockPolicy policy;
    /// The level that must be reached, and where to stop. Without one: as far as this machine allows.
    std::optional<certify::Level> level;
    fs::path probe;
    Variables caller;
    Outputs outputs = {};
    bool for_kernel = false; ///< it must be able to serve as Jupyter's
};

struct Built {
    Settled settled;                                      ///< its findings include the certificate's
    fs::path prefix;                                      ///< empty when none was kept
    std::optional<certify::Certificate> certificate = {}; ///< absent at level `linked`
    std::string stopped_because = {};                     ///< empty at level `gpu`
    Shipped shipped = {};
    std::vector<Finding> upkeep = {}; ///< about the prefix that it replaced
};

/// The environment links, and failed a check.
class NotCertified : public Error {
public:
    explicit NotCertified(certify::Certificate given)
        : Error(Fault::environment, given.findings), certificate(std::move(given)) {}

    certify::Certificate certificate;
};

/// The whole pipeline. Without a site, only the outputs are kept. When it throws, the prefix and the lock are
/// as they were.
Built build(Workspace& workspace, BuildRequest request, const Site* site);

} // namespace gpuenv::driver
