// Keeps the host's CUDA, home folder and variables away from an environment. It guards against
// accidents, not against hostile code. docs/sandbox.md lists what is inside.
#pragma once

#include "common/error.hpp"
#include "sandbox/namespaces.hpp"
#include "sandbox/request.hpp"

namespace gpuenv::sandbox {

class Sandbox {
public:
    /// Where namespaces cannot be had, only the variables are cleaned.
    explicit Sandbox(const Request& request);

    bool isolated() const { return namespaces_.has_value(); }
    const Variables& variables() const { return variables_; }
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
