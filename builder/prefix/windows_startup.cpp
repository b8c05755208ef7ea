#include "prefix/generated.hpp"
#include "prefix/launchers.hpp"

namespace gpuenv::prefix {
namespace {

constexpr std::string_view windows_hook =
#include "embedded/windows_startup.py.inc"
    ;

std::string python_list(const Strings& texts) {
    return "[" + join(mapped(texts, double_quote), ", ") + "]";
}

std::string with_backslashes(std::string_view path) {
    return replace_all(path, "/", "\\");
}

std::string with_returns(std::string_view text) {
    return replace_all(text, "\n", "\r\n");
}

/// For the right side of a `set` that has no quotes, which could not hold a quote.
std::string batch_text(std::string_view text) {
    std::string escaped;
    for (const char c : text) {
        escaped += c == '%' ? "%" : contains("^&|<>()\"", {&c, 1}) ? "^" : "";
        escaped += c;
    }
    return escaped;
}

/// PowerShell takes the typographic single quotes for quotes too.
std::string powershell_text(std::string text) {
    for (const std::string quote : {"'", "‘", "’", "‚", "‛"}) {
        text = replace_all(text, quote, quote + quote);
    }
    return "'" + text + "'";
}

struct Activation {
    Strings folders;  ///< of the prefix, for PATH
    Strings own_path; ///< the recipe's
    Variables variables;

    Strings names() const {
        auto all = mapped(variables, [](const auto& variable) { return variable.first; });
        append(all, {"GPUENV_PREFIX", "PATH"});
        return all;
    }
};

/// cmd reads a batch file in the console's code page, so that is UTF-8 meanwhile where a value needs it.
std::string activate_bat(const Activation& activation) {
    std::string keep;
    for (const auto& name : activation.names()) {
        keep += fmt::format("if defined {0} set \"_GPUENV_OLD_{0}=%{0}%\"\n", name);
    }
    std::string set = "for %%i in (\"%~dp0..\") do set \"GPUENV_PREFIX=%%~fi\"\n";
    for (const auto& [name, value] : activation.variables) {
        set += fmt::format("set {}={}\n", name, batch_text(value));
    }
    auto path = mapped(activation.folders, [](const auto& folder) {
        return "%GPUENV_PREFIX%\\" + replace_all(with_backslashes(folder), "%", "%%");
    });
    append(path, mapped(activation.own_path, [](const auto& folder) {
               return replace_all(replace_all(folder, "%", "%%"), "\"", "");
           }));
    set += fmt::format("set \"PATH=%GPUENV_PREFIX%;{};%PATH%\"\n", join(path, ";"));
    if (std::ranges::any_of(set, [](unsigned char c) { return c > 0x7f; })) {
        set = "for /f \"tokens=2 delims=:.\" %%i in ('\"%SystemRoot%\\System32\\chcp.com\"') do set "
              "\"_GPUENV_PAGE=%%i\"\n"
              "\"%SystemRoot%\\System32\\chcp.com\" 65001 >nul\n" +
              set + "\"%SystemRoot%\\System32\\chcp.com\" %_GPUENV_PAGE% >nul\nset _GPUENV_PAGE=\n";
    }
    return with_returns(
        "@echo off\nrem Run this file in cmd to use the environment; `deactivate` undoes it.\n"
        "if defined _GPUENV_OLD_PATH call \"%GPUENV_PREFIX%\\Scripts\\deactivate.bat\"\n" +
        keep + set);
}

std::string deactivate_bat(const Activation& activation) {
    std::string text = "@echo off\nif not defined _GPUENV_OLD_PATH exit /b 0\n";
    for (const auto& name : activation.names()) {
        text += fmt::format(
            "set {0}=\nif defined _GPUENV_OLD_{0} set \"{0}=%_GPUENV_OLD_{0}%\"\nset _GPUENV_OLD_{0}=\n",
            name);
    }
    return with_returns(text + "exit /b 0\n");
}

/// Without a byte order mark, Windows PowerShell would not read it as UTF-8.
std::string activate_ps1(const Activation& activation) {
    auto text = fmt::format(
        "\xEF\xBB\xBF# Run this file in PowerShell to use the environment; `deactivate` undoes it.\n"
        "if (Test-Path function:deactivate) {{ deactivate }}\n"
        "$global:GpuenvOld = @{{}}\n"
        "foreach ($name in {}) {{ $global:GpuenvOld[$name] = [Environment]::GetEnvironmentVariable($name) "
        "}}\n"
        "function global:deactivate {{\n"
        "    foreach ($name in $global:GpuenvOld.Keys) {{ Set-Item -LiteralPath \"env:$name\" -Value "
        "$global:GpuenvOld[$name] }}\n"
        "    Remove-Variable -Scope global GpuenvOld\n"
        "    Remove-Item function:deactivate\n"
        "}}\n"
        "$env:GPUENV_PREFIX = Split-Path -Parent $PSScriptRoot\n",
        join(mapped(activation.names(), powershell_text), ", "));
    for (const auto& [name, value] : activation.variables) {
        text += fmt::format("$env:{} = {}\n", name, powershell_text(value));
    }
    auto path = mapped(activation.folders, [](const auto& folder) {
        return fmt::format("(Join-Path $env:GPUENV_PREFIX {})", powershell_text(with_backslashes(folder)));
    });
    append(path, mapped(activation.own_path, powershell_text));
    return with_returns(
        text + fmt::format("$env:PATH = ($env:GPUENV_PREFIX, {}, $env:PATH) -join [IO.Path]::PathSeparator\n",
                           join(path, ", ")));
}

/// NVIDIA's DLLs in the prefix's search, and those that they open.
Strings guarded_dlls(const link::Environment& environment, const link::Plan& plan) {
    Strings paths;
    for (const auto& package : environment.packages) {
        for (const auto* binary : package.binaries) {
            const auto& name = binary->facts->soname;
            const auto& libraries = environment.knowledge.cuda.libraries;
            if (has(plan.folders, dir_name(binary->path)) &&
                (environment.knowledge.cuda.library_of(name) != nullptr ||
                 std::ranges::any_of(libraries,
                                     [&](const auto& entry) { return has(entry.second.opens, name); }))) {
                paths.push_back(binary->path);
            }
        }
    }
    return paths;
}

} // namespace

void add_windows_startup_files(const link::Environment& environment, const link::Plan& plan,
                               const recipe::Setup& setup, std::vector<Item>& items) {
    const auto add = [&](Item item) {
        std::erase_if(items, [&](const Item& other) { return lower(other.path) == lower(item.path); });
        items.push_back(std::move(item));
    };
    Activation activation{{"Scripts"}, words(value_of(setup.env, "PATH"), ";"), setup.env};
    append(activation.folders, plan.folders);
    activation.variables.erase("PATH");
    for (const auto& [name, value] : setup.env) {
        if (value.find_first_of("\r\n\x1a") != std::string::npos) {
            throw Error(Code::bad_recipe,
                        fmt::format("{} under `env` has a line break, which cmd cannot set", name),
                        "write it on one line");
        }
    }
    add({.path = "Scripts/activate.bat", .bytes = activate_bat(activation)});
    add({.path = "Scripts/deactivate.bat", .bytes = deactivate_bat(activation)});
    add({.path = "Scripts/Activate.ps1", .bytes = activate_ps1(activation)});
    if (environment.lock.python().empty()) {
        return;
    }

    const auto site = environment.scheme().site();
    std::string pth;
    if (const auto* pip = environment.package("pip") == nullptr ? bundled_pip(environment) : nullptr) {
        pth = path_from(site, pip->path) + "\n";
        add(Launchers(environment).make({"pip", "pip._internal.cli.main", "main"}));
    }
    add({.path = site + "/_gpuenv_startup.py",
         .bytes = fmt::format("{}\n\nstart({}, {}, {})\n{}", windows_hook, python_list(plan.folders),
                              python_list(guarded_dlls(environment, plan)), python_list(activation.own_path),
                              variables_hook(environment, plan, setup.env))});
    add({.path = std::string(dll_folders_file), .bytes = join(plan.folders, "\n") + "\n"});
    // Before the others, which may load DLLs.
    add({.path = site + "/00-gpuenv.pth", .bytes = pth + "import _gpuenv_startup\n"});
}

} // namespace gpuenv::prefix
