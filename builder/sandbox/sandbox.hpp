// Keeps the host's CUDA, home folder and variables away from an environment. It guards against
// accidents, not against hostile code. docs/sandbox.md lists what is inside.
#pragma once

#include "sandbox/host.hpp"
#include "sandbox/namespaces.hpp"
#include "support/error.hpp"

namespace gpuenv::sandbox {

struct Bind {
    fs::path source;
    fs::path target;
    bool writable = true;
};

struct Request {
    Bind prefix; ///< the source differs from the target for a staged one
    fs::path folder;
    Variables caller;
    LibraryNames names;
    Variables variables = {}; ///< set inside, over the few that are kept of the caller's
    std::vector<Bind> binds = {};
    bool network = true;
    bool devices = true;
    fs::path bytecode = {}; ///< a folder that takes what Python cannot write into the prefix
};

class Sandbox {
public:
    /// Where namespaces cannot be had, only the variables are cleaned.
    explicit Sandbox(const Request& request);

    bool isolated() const { return namespaces_.has_value(); }
    /// A warning that says why it is not isolated, and what follows from that.
    Finding obstacle(std::string_view consequence) const;
    /// The result must not outlive this object.
    Launch launch(Strings command) const;

private:
    std::optional<Namespaces> namespaces_;
    std::string refusal_; ///< bubblewrap's; empty when it is not installed
    Variables variables_;
    fs::path folder_;
};

} // namespace gpuenv::sandbox
