#include "prefix/relocate.hpp"

namespace gpuenv::prefix {
namespace {

constexpr std::size_t longest_shebang = 127; // before Linux 5.1

bool kernel_can_follow(const std::string& interpreter, std::string_view arguments) {
    return 2 + interpreter.size() + arguments.size() <= longest_shebang &&
           std::ranges::none_of(interpreter, is_space);
}

std::string shebang(const std::string& interpreter, std::string_view arguments) {
    if (base_name(interpreter).starts_with("python")) {
        return python_shebang(interpreter, arguments);
    }
    if (kernel_can_follow(interpreter, arguments)) {
        return fmt::format("#!{}{}\n", interpreter, arguments);
    }
    const auto name = base_name(interpreter);
    const auto run = "exec " + shell_quote(interpreter);
    if (name.starts_with("perl")) {
        return fmt::format("#!/bin/sh\n{} -x \"$0\" \"$@\"\n#!perl{}\n", run, arguments);
    }
    // exec keeps the process's id, by which the second shell knows that it is the second.
    if (name == "bash" || name == "sh" || name == "zsh") {
        return fmt::format("#!/bin/sh\n[ \"${{_gpuenv_shell-}}\" = $$ ] || _gpuenv_shell=$$ {}{} \"$0\" "
                           "\"$@\"\nunset _gpuenv_shell\n",
                           run, arguments);
    }
    // Other languages cannot share a file with sh, so their interpreter is found on PATH.
    return fmt::format("#!/usr/bin/env {}\n", name);
}

} // namespace

std::string python_shebang(const std::string& interpreter, std::string_view arguments) {
    if (kernel_can_follow(interpreter, arguments)) {
        return fmt::format("#!{}{}\n", interpreter, arguments);
    }
    // To sh the form feed starts a command and not a comment, so the second line runs there. To
    // Python it is white space before a comment, so the script's docstring and imports stay first.
    return fmt::format("#!/bin/sh\n\f# 2>/dev/null; exec {}{} \"$0\" \"$@\"\n", shell_quote(interpreter),
                       arguments);
}

std::string relocate_text(std::string_view text, const sources::Placement& placement,
                          const Location& location) {
    const auto [line, body] = cut(text, "\n");
    const auto command = line.starts_with("#!") ? trim(line.substr(2)) : "";
    const auto program = command.substr(0, command.find_first_of(" \t"));
    const auto arguments = command.substr(program.size());
    if (placement.rewrite == sources::Placement::Rewrite::shebang) {
        return program.starts_with("python")
                   ? python_shebang(location.interpreter(), arguments) + std::string(body)
                   : std::string(text);
    }

    const auto moved = [&](std::string_view part) {
        return replace_all(part, placement.placeholder, location.root);
    };
    return program.starts_with(placement.placeholder)
               ? shebang(moved(program), moved(arguments)) + moved(body)
               : moved(text);
}

void relocate_binary(const fs::path& file, const std::string& placeholder, const std::string& root) {
    const MappedFile mapped(file);
    const auto bytes = mapped.bytes();
    auto output = File::open_for_update(file);
    for (std::size_t at = 0;
         const auto* hit = static_cast<const char*>(
             ::memmem(bytes.data() + at, bytes.size() - at, placeholder.data(), placeholder.size()));) {
        const auto start = static_cast<std::size_t>(hit - bytes.data());
        at = std::min(bytes.find('\0', start), bytes.size());
        auto string = replace_all(bytes.substr(start, at - start), placeholder, root);
        string.resize(at - start, '\0');
        output.write_at(start, string);
    }
}

} // namespace gpuenv::prefix
