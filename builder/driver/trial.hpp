#pragma once

#include "certify/certificate.hpp"
#include "driver/addition.hpp"
#include "driver/earlier_checks.hpp"
#include "driver/emulator.hpp"
#include "driver/passes.hpp"
#include "driver/site.hpp"
#include "prefix/item.hpp"
#include "prefix/staging.hpp"

namespace gpuenv::driver {

/// How a prefix is to be checked.
struct Checking {
    /// The level that must be reached, and where to stop. Without one: as far as this machine allows.
    std::optional<certify::Level> level;
    fs::path probe;
    Variables caller;
    bool for_kernel = false; ///< it must be able to serve as Jupyter's
};

/// The environment links, and failed a check.
class NotCertified : public Error {
public:
    explicit NotCertified(certify::Certificate given)
        : Error(Fault::environment, given.findings), certificate(std::move(given)) {}

    certify::Certificate certificate;
};

/// The last two passes: it writes a prefix beside its place, and has its own probe check it at its final
/// path. Without a sandbox, that takes swapping it in. Packages of plain Python are added to the old prefix.
class Trial {
public:
    /// Without a site, the prefix is only for checking what is shipped, and goes into `scratch`.
    Trial(const recipe::Setup& setup, const Checking& checking, const Site* site, const fs::path& scratch,
          Supplies& supplies);

    /// Adds the certificate's findings to `settled`. After a failure, the place is as it was.
    std::optional<NotCertified> attempt(Settled& settled);
    /// The same for an addition, which goes into the prefix where it stands. Returns whether it passed.
    bool add_in_place(Settled& settled);
    /// Makes one check, and leaves the place as it was. Nothing when the environment has no such check.
    std::optional<certify::Check> make_only(const std::string& name, Settled& settled);

    fs::path destination;
    std::optional<EarlierChecks> earlier_checks;
    std::optional<Addition> addition; ///< where the prefix may be added to
    std::optional<prefix::Staging> staging;
    std::optional<certify::Certificate> certificate; ///< absent at level `linked`
    std::string stopped_because;                     ///< empty at level `gpu`

private:
    /// Why no check can be made; empty when they can.
    std::string obstacle() const;
    prefix::Location location_of(const link::Environment& environment) const;
    void write_prefix(Settled& settled);
    /// Swaps the prefix in when this machine has no sandbox.
    std::unique_ptr<sandbox::Sandbox> enclose();
    certify::Certificate probe(const sandbox::Sandbox& sandbox, std::optional<certify::Level> level,
                               const Strings& more) const;
    std::optional<NotCertified> certify(Settled& settled, Strings options = {});

    const recipe::Setup& setup_;
    const Checking& checking_;
    const Site* site_;
    Supplies& supplies_;
    std::optional<TempFolder> emulators_files_;
    std::optional<Emulator> emulator_;
};

} // namespace gpuenv::driver
