#include "common/kernel.hpp"

#include <fmt/format.h>

namespace gpuenv::common {
namespace {

/// By this, a kernel of ours is known.
constexpr std::string_view title_ending = " (gpuenv)\"";

fs::path data_folder(const Variables& variables) {
    for (const auto& [name, below] : {std::pair("JUPYTER_DATA_DIR", ""),
                                      {"XDG_DATA_HOME", "jupyter"},
                                      {"HOME", ".local/share/jupyter"}}) {
        if (const auto value = value_of(variables, name); !value.empty()) {
            return fs::path(value) / below;
        }
    }
    throw Error(Code::bad_output, "there is no place for the kernel: HOME is not set",
                "set JUPYTER_DATA_DIR");
}

std::string specification(const fs::path& root, const std::string& name) {
    // The interpreter activates its prefix itself. A notebook server's PYTHONPATH and MPLBACKEND name its own
    // packages, as on Colab.
    return fmt::format(R"({{
  "argv": [{}, "-m", "ipykernel_launcher", "-f", "{{connection_file}}"],
  "display_name": "{}{},
  "language": "python",
  "env": {{"PYTHONPATH": "", "MPLBACKEND": ""}}
}}
)",
                       double_quote((root / "bin/python").string()), name, title_ending);
}

} // namespace

fs::path kernel_folder(const std::string& wanted, const Variables& variables, bool force) {
    auto name = lower(wanted);
    std::ranges::transform(name, name.begin(), [](char c) { return is_alnum(c) || c == '_' ? c : '-'; });
    auto folder = data_folder(variables) / "kernels" / name;
    if (const auto earlier = try_read_file(folder / "kernel.json").value_or("");
        !force && !earlier.empty() && earlier.find(title_ending) == std::string::npos) {
        throw Error(Code::bad_output,
                    "the kernel " + folder.string() + " is in the way, and gpuenv did not make it",
                    "choose another name with --kernel=NAME");
    }
    return folder;
}

void require_ipykernel(const fs::path& prefix) {
    if (std::ranges::none_of(names_in(prefix / "lib"), [&](const std::string& name) {
            return path_exists(prefix / "lib" / name / "site-packages/ipykernel_launcher.py");
        })) {
        throw Error(Code::no_ipykernel, "the environment cannot be a kernel without ipykernel",
                    "add ipykernel to the recipe's `packages`, and build again");
    }
}

void register_kernel(const fs::path& root, const fs::path& folder) {
    replace_file(folder / "kernel.json", specification(root, folder.filename()));
}

} // namespace gpuenv::common
