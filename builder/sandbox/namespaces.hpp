// bubblewrap passes no signal on, and Ctrl-C kills it with everything inside. So it is used only to
// make the namespaces: once they are held open it ends, and the command joins them as the process
// that the caller started. Status, signals, job control and the terminal then need no relaying.
#pragma once

#include "common/process.hpp"

#include <variant>

namespace gpuenv::sandbox {

class Namespaces {
public:
    /// `options` are bubblewrap's. Gives the reason where the namespaces cannot be made or joined.
    static std::variant<Namespaces, std::string> make(const fs::path& bubblewrap, const Strings& options);

    /// Moves the calling process, which must have one thread, inside. Fit for Launch::prepare.
    bool join() const;

private:
    void hold(std::string_view process);

    std::vector<Descriptor> in_joining_order_;
};

} // namespace gpuenv::sandbox
