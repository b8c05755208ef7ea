#pragma once

#include "platform/platform.hpp"
#include "support/dotted.hpp"

#include <map>
#include <string>
#include <vector>

namespace gpuenv::pypi {

/// The values of PEP 508's variables, `extra` apart.
using Environment = std::map<std::string, std::string, std::less<>>;

/// CPython `python` (in full, such as "3.11.9").
Environment environment_for(const std::string& python, platform::Platform platform = platform::native);

/// A PEP 508 environment marker. The default one always holds.
class Marker {
public:
    static Marker parse(std::string_view text);

    bool empty() const { return op_.empty(); }
    bool holds(const Environment& environment, std::string_view extra = {}) const;
    std::string str() const;

private:
    friend class MarkerParser;
    struct Operand {
        std::string text;
        bool variable = false;
    };

    std::string op_; ///< "and" or "or" over `terms_`, else a comparison of the two operands
    std::vector<Marker> terms_;
    Operand left_;
    Operand right_;
};

} // namespace gpuenv::pypi
