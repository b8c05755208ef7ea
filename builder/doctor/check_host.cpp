#include "doctor/symptom.hpp"

#include <fmt/format.h>

namespace gpuenv::doctor {
namespace {

using link::Package;

const Dotted first_glibc_to_refuse_stacks{2, 41};

/// Where a JIT compiler looks: NVIDIA's wheel, a flag that names a CUDA root, and the usual ones.
bool has_tool(const Installed& installed, const Package& user, const recipe::Library& library,
              const std::string& tool, const Variables& caller) {
    std::vector<fs::path> roots{"/usr/local/cuda", value_of(caller, "CUDA_DIR"),
                                installed.place.root / "libexec/cuda"};
    for (const auto& [name, flag] : user.facts.env) {
        const auto given = words(cut(value_of(caller, name), cut(flag, "{").first).second);
        roots.emplace_back(given.empty() ? "" : given.front());
    }
    const bool declared = std::ranges::any_of(installed.environment().packages, [&](const Package& other) {
        return has(other.pin.provides, library.name) && !is_only_the_users(other.pin);
    });
    return declared || (tool.starts_with("bin/") && find_program(tool.substr(4), value_of(caller, "PATH"))) ||
           std::ranges::any_of(
               roots, [&](const fs::path& root) { return !root.empty() && path_exists(root / tool); });
}

void check_jit_tools(const Installed& installed, const Package& package, const Variables& caller,
                     Symptoms& symptoms) {
    for (const auto& name : package.facts.opens) {
        const auto& library = installed.environment().knowledge.cuda.libraries.at(name);
        auto lacking = library.tools;
        std::erase_if(lacking, [&](const std::string& tool) {
            return contains(tool, "nvlink") || has_tool(installed, package, library, tool, caller);
        });
        const auto flags = mapped(package.facts.env, [](const auto& flag) {
            return flag.first + "=" + replace_all(flag.second, "{cuda-root}", "FOLDER");
        });
        if (!lacking.empty()) {
            symptoms.push_back(
                {Finding::warning(Code::missing_tool,
                                  fmt::format("{} compiles kernels at run time, and finds no {}",
                                              package.title(), prose_list(lacking, "or")),
                                  "install nvcc" + (flags.empty()
                                                        ? ""
                                                        : ", and name its folder with " + join(flags, " "))),
                 {}});
        }
    }
}

void check_compiler(const Installed& installed, const Package& package, const Variables& caller,
                    Symptoms& symptoms) {
    const auto& place = installed.place;
    Strings lacking;
    if (value_of(caller, "CC").empty() && !find_program("gcc", value_of(caller, "PATH")) &&
        !find_program("clang", value_of(caller, "PATH"))) {
        lacking.emplace_back("gcc");
    }
    if (!place.interpreter.empty() &&
        !path_exists(fs::canonical(place.interpreter).parent_path().parent_path() / "include" /
                     ("python" + place.python) / "Python.h")) {
        lacking.emplace_back("Python.h");
    }
    if (!lacking.empty()) {
        symptoms.push_back(
            {Finding::warning(Code::no_compiler,
                              fmt::format("{} compiles C for {}, and finds no {}", package.title(),
                                          package.facts.compiles_for, prose_list(lacking, "or")),
                              "if you use that, install them; on Debian, gcc and python3-dev"),
             {}});
    }
}

} // namespace

void check_host(const Installed& installed, const link::Survey& survey, const Variables& caller,
                Symptoms& symptoms) {
    const auto& glibc = installed.environment().lock.target.glibc;
    for (const auto& package : installed.environment().packages) {
        check_jit_tools(installed, package, caller, symptoms);
        if (!package.facts.compiles_for.empty()) {
            check_compiler(installed, package, caller, symptoms);
        }
        const auto refused = std::ranges::find_if(package.binaries, [&](const link::Node* binary) {
            return binary->facts->executable_stack && survey.reach(*binary) == link::Reach::certain;
        });
        if (refused != package.binaries.end() && glibc >= first_glibc_to_refuse_stacks) {
            symptoms.push_back(
                {Finding::error(Code::executable_stack,
                                fmt::format("{} asks for an executable stack, which glibc {} refuses",
                                            package.title(), glibc.str()),
                                "upgrade it, or run: patchelf --clear-execstack " +
                                    shell_quote((*refused)->path),
                                (*refused)->path),
                 {}});
        }
    }
}

} // namespace gpuenv::doctor
