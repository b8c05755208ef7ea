#include "relocate/relocate.hpp"

#include <algorithm>
#include <cstring>

namespace gpuenv::relocate {
namespace {

constexpr std::size_t longest_shebang = 127; // before Linux 5.1
constexpr std::string_view spaces = " \t\r\v\f";

bool kernel_can_follow(const std::string& interpreter, std::string_view arguments) {
    return 2 + interpreter.size() + arguments.size() <= longest_shebang &&
           interpreter.find_first_of(spaces) == std::string::npos;
}

std::string shebang(const std::string& interpreter, const std::string& arguments) {
    const auto name = interpreter.substr(interpreter.rfind('/') + 1);
    if (name.starts_with("python")) {
        return python_shebang(interpreter, arguments);
    }
    if (kernel_can_follow(interpreter, arguments)) {
        return "#!" + interpreter + arguments + "\n";
    }
    const auto run = "exec " + shell_quote(interpreter);
    if (name.starts_with("perl")) {
        return "#!/bin/sh\n" + run + " -x \"$0\" \"$@\"\n#!perl" + arguments + "\n";
    }
    // exec keeps the process's id, by which the second shell knows that it is the second.
    if (name == "bash" || name == "sh" || name == "zsh") {
        return "#!/bin/sh\n[ \"${_gpuenv_shell-}\" = $$ ] || _gpuenv_shell=$$ " + run + arguments +
               " \"$0\" \"$@\"\nunset _gpuenv_shell\n";
    }
    // Other languages cannot share a file with sh, so their interpreter is found on PATH.
    return "#!/usr/bin/env " + name + "\n";
}

} // namespace

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
    std::string result;
    for (auto at = text.find(from); !from.empty() && at != std::string_view::npos; at = text.find(from)) {
        result.append(text.substr(0, at)).append(to);
        text.remove_prefix(at + from.size());
    }
    return result.append(text);
}

std::string shell_quote(std::string_view text) {
    return "'" + replace_all(text, "'", R"('"'"')") + "'";
}

std::string python_shebang(const std::string& interpreter, std::string_view arguments) {
    if (kernel_can_follow(interpreter, arguments)) {
        return "#!" + interpreter + std::string(arguments) + "\n";
    }
    // To sh the form feed starts a command and not a comment, so the second line runs there. To
    // Python it is white space before a comment, so the script's docstring and imports stay first.
    return "#!/bin/sh\n\f# 2>/dev/null; exec " + shell_quote(interpreter) + std::string(arguments) +
           " \"$0\" \"$@\"\n";
}

Script::Script(std::string_view text) {
    auto line = text.substr(0, text.find('\n'));
    body = text.substr(std::min(text.size(), line.size() + 1));
    if (line.starts_with("#!")) {
        line = line.substr(0, line.find_last_not_of(spaces) + 1);
        line.remove_prefix(std::min(line.size(), line.find_first_not_of(spaces, 2)));
        program = line.substr(0, line.find_first_of(spaces));
        arguments = line.substr(program.size());
    }
}

std::string text(std::string_view contents, std::string_view placeholder, std::string_view root) {
    const auto moved = [&](std::string_view part) { return replace_all(part, placeholder, root); };
    const Script script(contents);
    return script.program.starts_with(placeholder)
               ? shebang(moved(script.program), moved(script.arguments)) + moved(script.body)
               : moved(contents);
}

void binary(std::string_view contents, std::string_view placeholder, std::string_view root,
            const std::function<void(std::size_t, const std::string&)>& patch) {
    for (std::size_t at = 0;
         const auto* hit = static_cast<const char*>(
             ::memmem(contents.data() + at, contents.size() - at, placeholder.data(), placeholder.size()));) {
        const auto start = static_cast<std::size_t>(hit - contents.data());
        at = std::min(contents.find('\0', start), contents.size());
        auto string = replace_all(contents.substr(start, at - start), placeholder, root);
        string.resize(at - start, '\0');
        patch(start, string);
    }
}

} // namespace gpuenv::relocate
