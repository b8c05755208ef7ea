#include "recipe/sandbox.hpp"

namespace gpuenv::recipe {

BindChoice BindChoice::parse(const std::string& text) {
    auto parts = split(text, ':');
    const bool writable = parts.size() == 1 || parts.back() != "ro";
    if (parts.size() > 1 && (parts.back() == "ro" || parts.back() == "rw")) {
        parts.pop_back();
    }
    if (parts.size() > 2 || parts.front().empty() || has(text, '\0') ||
        (parts.size() == 2 && !parts.back().starts_with('/') && !parts.back().starts_with("~/"))) {
        throw syntax_error(fmt::format("`{}` is not a path, or a path and an absolute target", text),
                           "write SOURCE, SOURCE:TARGET, or either with :ro at its end");
    }
    return {parts.front(), parts.size() == 2 ? parts.back() : "", writable};
}

std::string BindChoice::str() const {
    return source + (target.empty() ? "" : ":" + target) + (writable ? "" : ":ro");
}

VariableChoice VariableChoice::parse(const std::string& text) {
    const auto [name, value] = cut(text, "=");
    if (name.empty() || has(text, '\0') || std::ranges::any_of(name, is_space)) {
        throw syntax_error(fmt::format("`{}` names no variable", text), "write NAME or NAME=VALUE");
    }
    return {std::string(name), name == text ? std::nullopt : std::optional<std::string>(value)};
}

SandboxChoice read_sandbox(const Yaml& node) {
    if (node.is_scalar()) {
        // Programs that write YAML 1.1 turn `off` into `false` or `no`.
        return {.off = has(Strings{"off", "false", "no"},
                           node.choice({"off", "on", "false", "true", "no", "yes"}))};
    }
    node.allow_keys({"bind", "env"});
    SandboxChoice choice;
    for (const auto& item : node["bind"].items()) {
        choice.binds.push_back(item.as(BindChoice::parse));
    }
    if (!node["env"].is_map()) {
        for (const auto& item : node["env"].items()) {
            choice.variables.push_back(item.as(VariableChoice::parse));
        }
        return choice;
    }
    for (const auto& entry : node["env"].entries()) {
        choice.variables.push_back(with_context("at " + entry.where(), [&] {
            return VariableChoice::parse(entry.key() + (entry.is_null() ? "" : "=" + entry.text()));
        }));
    }
    return choice;
}

} // namespace gpuenv::recipe
