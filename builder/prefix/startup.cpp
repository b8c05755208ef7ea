#include "prefix/startup.hpp"

#include "prefix/python_files.hpp"

namespace gpuenv::prefix {
namespace {

constexpr std::string_view activate_template =
    R"sh(# Source this file from sh, bash or zsh to use the environment; `deactivate` undoes it.
@guard@if [ -n "${GPUENV_PREFIX-}" ] && command -v deactivate >/dev/null 2>&1; then deactivate; fi

deactivate() {
@restore@    unset -f deactivate
    hash -r 2>/dev/null || true
}

@set@hash -r 2>/dev/null || true
)sh";

constexpr std::string_view guard_template = R"sh(
# The shell has this file open, or knows its name, and so can tell whether it is still the prefix's own.
_gpuenv_moved() {
    [ -f "$1/bin/activate" ] || return 0
    for _gpuenv_file in "${BASH_SOURCE-}" /proc/self/fd/10 /proc/self/fd/11 /proc/self/fd/12 /proc/self/fd/13; do
        if [ -f "$_gpuenv_file" ] && ! [ "$_gpuenv_file" -ef "$1/bin/activate" ]; then
            { _gpuenv_file=$(readlink /proc/self/fd/0) || :; } <"$_gpuenv_file"
            if [ -f "${_gpuenv_file%/bin/activate}/.gpuenv/root" ]; then return 0; fi
        fi
    done
    return 1
}
if _gpuenv_moved @root@; then
    printf 'error: this prefix was moved or copied from %s, and works only there\n' @root@ >&2
    echo 'hint: run `gpuenv build` on its recipe again, or unpack its pack here' >&2
    unset -f _gpuenv_moved
    unset _gpuenv_file
    return 1
fi
unset -f _gpuenv_moved
unset _gpuenv_file

)sh";

constexpr std::string_view hook_template =
    R"py("""Run by gpuenv.pth, so that this interpreter needs no activation."""

import os
import sys

try:
    with open(os.path.join(sys.prefix, ".gpuenv", "root"), "rb") as _file:
        _home = os.fsdecode(_file.read())
except OSError:
    _home = sys.prefix
if not (os.path.exists(_home) and os.path.samefile(_home, sys.prefix)):
    sys.stderr.write(
        "warning: %s was moved or copied from %s, where its packages still look for files\n"
        "hint: run `gpuenv build` on its recipe again, or unpack its pack here\n" % (sys.prefix, _home)
    )

for _name, _value in {@env@}.items():
    os.environ.setdefault(_name, _value)

_flags = {@flags@}
if _flags:
    _root = os.path.join(sys.prefix, "@cuda-root@")
    for _name, _flag in _flags.items():
        if _flag.partition("=")[0] not in os.environ.get(_name, ""):
            _flag = _flag.replace("{cuda-root}", '"%s"' % _root if " " in _root else _root)
            os.environ[_name] = (os.environ.get(_name, "") + " " + _flag).strip()
    # Some releases of XLA prefer a ptxas on PATH to the one under their CUDA root.
    _tools, _path = os.path.join(_root, "bin"), os.environ.get("PATH", os.defpath)
    if not _path.startswith(_tools + os.pathsep):
        os.environ["PATH"] = _tools + os.pathsep + _path
)py";

/// In one pass, so that a value which looks like an @name@ stays as it is.
std::string fill(std::string_view pattern, const std::map<std::string, std::string>& values) {
    const auto parts = split(pattern, '@');
    std::string text;
    for (std::size_t i = 0; i < parts.size(); ++i) {
        text += i % 2 == 0 ? parts[i] : values.at(parts[i]);
    }
    return text;
}

std::string activate_script(const link::Environment& environment, const recipe::Recipe& recipe,
                            const Location& location) {
    std::map<std::string, std::string> values{{"GPUENV_PREFIX", shell_quote(location.root)}};
    if (environment.tree.open("bin/nvcc") != nullptr) {
        values["CUDA_HOME"] = values["CUDA_PATH"] = shell_quote(location.root);
    }
    for (const auto& [name, value] : recipe.env) {
        values[name] = shell_quote(value);
    }
    values["PATH"] = shell_quote(location.root + "/bin:") +
                     (values.contains("PATH") ? values["PATH"] + ":" : "") + "\"${PATH-}\"";
    std::string set;
    std::string restore;
    for (const auto& [name, value] : values) {
        set += fmt::format("if [ -n \"${{{0}+set}}\" ]; then _gpuenv_old_{0}=${0}; fi\nexport {0}={1}\n",
                           name, value);
        restore += fmt::format("    if [ -n \"${{_gpuenv_old_{0}+set}}\" ]; then export "
                               "{0}=\"$_gpuenv_old_{0}\"; else unset {0}; fi\n    unset _gpuenv_old_{0}\n",
                               name);
    }
    const auto guard = location.mobility() == relocate::Mobility::movable
                           ? fill(guard_template, {{"root", shell_quote(location.root)}})
                           : "";
    return fill(activate_template, {{"guard", guard}, {"restore", restore}, {"set", set}});
}

std::string python_pairs(const std::map<std::string, std::string>& pairs) {
    Strings texts;
    for (const auto& [name, value] : pairs) {
        texts.push_back(double_quote(name) + ": " + double_quote(value));
    }
    return join(texts, ", ");
}

/// Without a pip of its own, `pip` in an activated shell would be the host's. The interpreter
/// carries one as a wheel, which Python can import as it lies.
const link::Node* bundled_pip(const link::Environment& environment) {
    const auto& nodes = environment.tree.nodes();
    const auto found = std::ranges::find_if(nodes, [](const link::Node& node) {
        return node.path.ends_with(".whl") &&
               glob_matches("lib/python3*/ensurepip/_bundled/pip-*", node.path);
    });
    return found == nodes.end() || environment.package("pip") != nullptr ? nullptr : &*found;
}

} // namespace

void add_startup_files(const link::Environment& environment, const link::Plan& plan,
                       const recipe::Recipe& recipe, const Location& location, std::vector<Item>& items) {
    const auto add = [&](const std::string& path, std::string bytes, bool executable = false) {
        std::erase_if(items, [&](const Item& item) { return item.path == path; });
        items.push_back({path, nullptr, nullptr, std::move(bytes), executable});
    };
    add("bin/activate", activate_script(environment, recipe, location));
    if (location.python.empty()) {
        return;
    }
    // Python turns the user's site-packages off when it finds this line beside its bin folder.
    add("pyvenv.cfg", "include-system-site-packages = false\n");

    const auto site = sources::site_packages(location.python);
    std::string pth;
    if (const auto* pip = bundled_pip(environment)) {
        pth += path_from(site, pip->path) + "\n";
        for (const auto* name : {"pip", "pip3"}) {
            add(join_path("bin", name),
                entry_point_script({name, "pip._internal.cli.main", "main"}, location), true);
        }
    }
    std::map<std::string, std::string> flags;
    for (const auto& package : environment.packages) {
        if (plan.has_cuda_root) {
            flags.insert(package.facts.env.begin(), package.facts.env.end());
        }
    }
    add(site + "/_gpuenv_startup.py", fill(hook_template, {{"cuda-root", std::string(link::cuda_root)},
                                                           {"flags", python_pairs(flags)},
                                                           {"env", python_pairs(recipe.env)}}));
    add(site + "/gpuenv.pth", pth + "import _gpuenv_startup\n");
}

} // namespace gpuenv::prefix
