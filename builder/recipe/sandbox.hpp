#pragma once

#include "support/yaml.hpp"

namespace gpuenv::recipe {

/// `SOURCE[:TARGET][:ro]`, from `--bind` or a recipe.
struct BindChoice {
    std::string source;
    std::string target; ///< empty for the source's own path
    bool writable = true;

    static BindChoice parse(const std::string& text);
    std::string str() const;
};

/// `NAME=VALUE`, or a name or pattern of the caller's variables to pass, from `--env` or a recipe.
struct VariableChoice {
    std::string name;
    std::optional<std::string> value;

    static VariableChoice parse(const std::string& text);
    std::string str() const { return value ? name + "=" + *value : name; }
};

/// The recipe's `sandbox` key. docs/sandbox.md describes it.
struct SandboxChoice {
    bool off = false;
    std::vector<BindChoice> binds = {};
    std::vector<VariableChoice> variables = {};
};

SandboxChoice read_sandbox(const Yaml& node);

/// Patterns of the caller's variables that reach a job unasked, from recipes/.
struct PassedVariables {
    Strings pass;
    Strings never; ///< wins over the other two
    Strings files; ///< these pass too, and the file or folder that each names comes along
};

} // namespace gpuenv::recipe
