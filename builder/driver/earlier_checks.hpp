// A package of plain Python changes only what looks for it. So after a build that adds nothing else, a check
// that passed before, and that looked for none of the new names, need not be made again. The cache keeps each
// build's certificate under a digest of its lock and of all else that its checks could see.
#pragma once

#include "certify/certificate.hpp"
#include "link/environment.hpp"
#include "support/json.hpp"

namespace gpuenv::driver {

class EarlierChecks {
public:
    /// `before` is the lock of `prefix`, which is being replaced; without one, nothing is carried over.
    EarlierChecks(fs::path cache, std::string circumstances, std::optional<lock::Lock> before,
                  const fs::path& prefix);

    /// The names of the checks that hold for this environment too.
    Strings holding_for(const link::Environment& environment) const;
    /// Fills in what the checks that were carried over had found.
    certify::Certificate completed(certify::Certificate answer) const;
    void keep(const lock::Lock& lock, const certify::Certificate& certificate) const;

private:
    fs::path file_for(const lock::Lock& lock) const;
    Json earlier() const;

    fs::path cache_;
    std::string circumstances_;
    std::optional<lock::Lock> before_;
    Strings built_before_;
};

/// Equal for pins that give the same files.
std::string identity_of(const lock::Pin& pin);

/// Not so for a plug-in or one with a .pth file, which are loaded by code that never names them, nor for pip,
/// which replaces the interpreter's.
bool is_plain_python(const link::Package& package);

/// This host as it is now, the probe, and the recipe's settings.
std::string circumstances_of(const recipe::Setup& setup, const fs::path& destination, const fs::path& probe,
                             Variables caller);

} // namespace gpuenv::driver
