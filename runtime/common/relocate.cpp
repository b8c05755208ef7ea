#include "common/relocate.hpp"

#include "common/error.hpp"
#include "common/relative_path.hpp"
#include "common/text.hpp"

#include <algorithm>
#include <filesystem>

namespace gpuenv::relocate {
namespace {

constexpr std::size_t longest_shebang = 127; // before Linux 5.1
constexpr std::string_view spaces = " \t\r\v\f";

bool kernel_can_follow(const std::string& interpreter, std::string_view arguments) {
    return 2 + interpreter.size() + arguments.size() <= longest_shebang &&
           interpreter.find_first_of(spaces) == std::string::npos;
}

std::string shebang(const std::string& interpreter, const std::string& arguments, Mobility mobility) {
    const std::string name(base_name(interpreter));
    if (name.starts_with("python")) {
        return python_shebang(interpreter, arguments, mobility);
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

enum class Language { python, shell, other_code, data };

Language language_of(std::string_view name, const Script& script) {
    const auto program = base_name(script.program) == "env"
                             ? script.arguments.substr(script.arguments.find_last_of(spaces) + 1)
                             : base_name(script.program);
    const auto ends_in = [&](std::initializer_list<std::string_view> endings) {
        return std::ranges::any_of(endings, [&](std::string_view ending) { return name.ends_with(ending); });
    };
    if (program.starts_with("python") || ends_in({".py"})) {
        return Language::python;
    }
    if (program.ends_with("sh") && !program.starts_with("tcl") && program != "wish") {
        return Language::shell;
    }
    if (ends_in({".sh", ".bash", ".zsh", ".la", ".pc"})) {
        return Language::shell;
    }
    return !program.empty() || ends_in({"Makefile", ".mk", ".cmake", ".pl", ".pm", ".tcl", ".csh", ".fish"})
               ? Language::other_code
               : Language::data;
}

/// The quote that is open at the end of `line`, by a shell's rules; a space when none is.
char open_quote(std::string_view line) {
    std::string open = " "; // each `$(` starts anew
    for (std::size_t i = 0; i < line.size(); ++i) {
        const char c = line[i];
        if (open.back() == c && c != ' ') {
            open.pop_back();
        } else if (open.back() == '\'') {
            continue;
        } else if (c == '\\') {
            ++i;
        } else if (line.substr(i, 2) == "$(") {
            open += ')';
        } else if (open.back() != '"' && (c == '"' || c == '\'')) {
            open += c;
        }
    }
    return open.back() == ')' ? ' ' : open.back();
}

std::string escaped(std::string_view root, std::string_view special, Language language) {
    constexpr std::string_view digits = "0123456789abcdef";
    std::string result;
    for (const char c : root) {
        if (special.find(c) == std::string_view::npos) {
            result += c;
        } else if (language == Language::python) { // this form is right between any quotes
            result += {'\\', 'x', digits[c / 16], digits[c % 16]};
        } else {
            result += {'\\', c};
        }
    }
    return result;
}

std::string spelling(std::string_view root, std::string_view name, Language language, char quote) {
    if (language == Language::python) {
        return escaped(root, "'\"\\{}", language);
    }
    if (language == Language::data && quote == ' ') {
        return std::string(root);
    }
    // Scripts hand their text on to eval, sed and make, which no quoting here can reach.
    if (const auto at = root.find_first_of("$`\\\";|<>"); at != std::string_view::npos) {
        throw Error(Code::bad_prefix,
                    "the path " + std::string(root) + " holds the character " + root[at] + ", which " +
                        std::string(name) + " would take for code",
                    "choose a folder with none of these in its path: $ ` \\ \" ; | < >");
    }
    if (language != Language::shell) {
        return escaped(root, quote == '\'' ? "'" : "", language);
    }
    return quote == '\'' ? replace_all(root, "'", R"('\'')")
                         : escaped(root, quote == '"' ? "" : " '&()*?[]{}#!", language);
}

} // namespace

void check_root(const std::string& root) {
    const auto refusal = [&](const std::string& fault) {
        return Error(Code::bad_prefix, "the path " + root + " " + fault, "choose another folder");
    };
    // PATH and $ORIGIN are split at colons, and scripts name the root within one line.
    if (std::ranges::any_of(root, [](unsigned char c) { return c == ':' || c < ' '; })) {
        throw refusal("holds a colon, a tab or a line break, which search paths and scripts cannot");
    }
    try {
        static_cast<void>(std::filesystem::path(root).u32string());
    } catch (const std::filesystem::filesystem_error&) {
        throw refusal("is not UTF-8, which Python's source files must be");
    }
}

std::string python_shebang(const std::string& interpreter, std::string_view arguments, Mobility mobility) {
    if (mobility == Mobility::fixed && kernel_can_follow(interpreter, arguments)) {
        return "#!" + interpreter + std::string(arguments) + "\n";
    }
    // To sh the form feed starts a command and not a comment, so the second line runs there. To
    // Python it is white space before a comment, so the script's docstring and imports stay first.
    // A script that was copied out of its prefix, or is reached through a link, goes by the full path.
    return "#!/bin/sh\n\f# 2>/dev/null; _gpuenv=${0%/*}/" + shell_quote(base_name(interpreter)) +
           R"(; [ -x "$_gpuenv" ] && [ -f "${0%/*}/../.gpuenv/root" ] || _gpuenv=)" +
           shell_quote(interpreter) + "; exec \"$_gpuenv\"" + std::string(arguments) + " \"$0\" \"$@\"\n";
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

std::string text(std::string_view name, std::string_view contents, std::string_view placeholder,
                 std::string_view root, Mobility mobility) {
    const Script script(contents);
    const auto language = language_of(name, script);
    std::string result;
    if (script.program.starts_with(placeholder)) {
        result = shebang(replace_all(script.program, placeholder, root),
                         replace_all(script.arguments, placeholder, root), mobility);
        contents = script.body;
    }
    std::size_t done = 0;
    for (auto at = contents.find(placeholder); !placeholder.empty() && at != std::string_view::npos;
         at = contents.find(placeholder, done)) {
        const auto line = contents.rfind('\n', at) + 1;
        result.append(contents.substr(done, at - done))
            .append(spelling(root, name, language, open_quote(contents.substr(line, at - line))));
        done = at + placeholder.size();
    }
    return result.append(contents.substr(done));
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
