#include "common/activation.hpp"
#include "prefix/generated.hpp"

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

# In a venv that is made from this interpreter, sys.prefix is the venv.
_home = _here = os.path.realpath(os.path.join(os.path.dirname(__file__), "../../.."))
if os.path.exists(_here + "/.gpuenv/root"):
    with open(_here + "/.gpuenv/root", "rb") as _file:
        _home = os.fsdecode(_file.read())
if not (os.path.exists(_home) and os.path.samefile(_home, _here)):
    sys.stderr.write(
        "warning: %s was moved or copied from %s, where its packages still look for files\n"
        "hint: run `gpuenv build` on its recipe again, or unpack its pack here\n" % (_here, _home)
    )
    _home = _here

if os.environ.get("GPUENV_PREFIX") != _home:
    os.environ.update(dict.fromkeys([@own@], _home))
    _parts = [_home + @path@, os.environ.get("PATH") or os.defpath]
    os.environ["PATH"] = os.pathsep.join(_parts if os.path.samefile(sys.prefix, _home) else _parts[::-1])
@variables@

class _Libraries:
    """Makes ctypes.util.find_library answer from the prefix first, once something has imported it."""

    def find_spec(self, name, path, target=None):
        if name != "ctypes.util":
            return None
        # Another thread may be walking the list, so it is replaced and not changed.
        sys.meta_path = [each for each in sys.meta_path if each is not self]
        specs = (each.find_spec(name, path) for each in sys.meta_path if hasattr(each, "find_spec"))
        spec = next(filter(None, specs))
        execute = spec.loader.exec_module
        spec.loader.exec_module = lambda module: (execute(module), self.extend(module))
        return spec

    def extend(self, module, folders=[@folders@]):
        search_host = module.find_library

        def find_library(name):
            for folder in (os.path.join(_home, each) for each in folders):
                files = os.listdir(folder) if os.path.isdir(folder) else []
                found = [file for file in files if (file + ".").startswith("lib%s.so." % name)]
                # The shortest name with a version is the soname. A bare name may be a script for the linker.
                for file in sorted(found, key=lambda file: (file.endswith(".so"), len(file)))[:1]:
                    return os.path.join(folder, file)
            return search_host(name)

        module.find_library = find_library


if "ctypes.util" in sys.modules:
    _Libraries().extend(sys.modules["ctypes.util"])
else:
    sys.meta_path.insert(0, _Libraries())
)py";

constexpr std::string_view variables_template = R"py(_chosen = {@chosen@}
# The interpreter has read PYTHONPATH by now.
if not (sys.flags.ignore_environment or os.environ.get("PYTHONPATH")):
    sys.path[:0] = [os.path.abspath(_each) for _each in _chosen.get("PYTHONPATH", "").split(os.pathsep) if _each]
for _name, _value in _chosen.items():
    os.environ.setdefault(_name, _value)

_flags = {@flags@}
if _flags:
    _root = os.path.join(_home, "@cuda-root@")
    for _name, _flag in _flags.items():
        if _flag == "{cuda-root}":
            # A toolkit in the prefix, and the recipe's own value, come first. The host's does not.
            if os.environ.get(_name) not in (_home, _chosen.get(_name, _home)):
                os.environ[_name] = _root
        elif _flag.partition("=")[0] not in os.environ.get(_name, ""):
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

std::string activate_script(const common::Activation& activation, const Location& location) {
    Variables values{{"PATH", shell_quote(activation.path + ":") + "\"${PATH-}\""}};
    for (const auto& [name, value] : activation.variables) {
        values[name] = shell_quote(value);
    }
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
    const auto item = [](const auto& pair) {
        return double_quote(pair.first) + ": " + double_quote(pair.second);
    };
    return join(mapped(pairs, item), ", ");
}

/// The hook reads the root from its file, so that it has no path for a pack to rewrite. What the recipe
/// sets gives way to the caller's own variables.
std::string hook_script(const common::Activation& activation, const Variables& env,
                        const std::string& variables, const Strings& folders, const std::string& root) {
    std::string own;
    for (const auto& [name, value] : activation.variables) {
        own += env.contains(name) ? "" : double_quote(name) + ", ";
    }
    return fill(hook_template, {{"variables", variables},
                                {"folders", join(mapped(folders, double_quote), ", ")},
                                {"own", own},
                                {"path", double_quote(activation.path.substr(root.size()))}});
}

} // namespace

const link::Node* bundled_pip(const link::Environment& environment) {
    const auto& nodes = environment.tree.nodes();
    const auto found = std::ranges::find_if(nodes, [](const link::Node& node) {
        return node.path.ends_with(".whl") &&
               any_glob_matches({"lib/python3*/ensurepip/_bundled/pip-*", "Lib/ensurepip/_bundled/pip-*"},
                                node.path);
    });
    return found == nodes.end() ? nullptr : &*found;
}

std::string variables_hook(const link::Environment& environment, const link::Plan& plan, Variables env) {
    Variables flags;
    for (const auto& package : environment.packages) {
        if (plan.has_cuda_root && (package.facts.opens_with_cuda.empty() || has(plan.served, &package))) {
            flags.insert(package.facts.env.begin(), package.facts.env.end());
        }
    }
    env.erase("PATH");
    return fill(variables_template, {{"cuda-root", std::string(link::cuda_root)},
                                     {"flags", python_pairs(flags)},
                                     {"chosen", python_pairs(env)}});
}

void add_startup_files(const link::Environment& environment, const link::Plan& plan,
                       const recipe::Setup& setup, const Location& location, std::vector<Item>& items) {
    const auto add = [&](const std::string& path, std::string bytes, bool executable = false) {
        std::erase_if(items, [&](const Item& item) { return item.path == path; });
        items.push_back({path, nullptr, nullptr, std::move(bytes), executable});
    };
    const auto activation =
        common::Activation::of(location.root, environment.tree.open(common::nvcc_file) != nullptr, setup.env);
    add("bin/activate", activate_script(activation, location));
    if (location.python.empty()) {
        return;
    }
    // Python turns the user's site-packages off when it finds this line beside its bin folder.
    add("pyvenv.cfg", "include-system-site-packages = false\n");

    const auto site = location.scheme().site();
    std::string pth;
    // Without a pip of its own, `pip` in an activated shell would be the host's. Python can import the
    // interpreter's wheel as it lies.
    if (const auto* pip = environment.package("pip") == nullptr ? bundled_pip(environment) : nullptr) {
        pth += path_from(site, pip->path) + "\n";
        for (const auto* name : {"pip", "pip3"}) {
            add(join_path("bin", name),
                entry_point_script({name, "pip._internal.cli.main", "main"}, location), true);
        }
    }
    add(site + "/_gpuenv_startup.py",
        hook_script(activation, setup.env, variables_hook(environment, plan, setup.env), plan.folders,
                    location.root));
    add(site + "/gpuenv.pth", pth + "import _gpuenv_startup\n");
}

} // namespace gpuenv::prefix
