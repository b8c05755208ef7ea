#include "common/kernel.hpp"

#include "common/failure.hpp"
#include "common/relocate.hpp"

#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <fstream>

namespace gpuenv::common {
namespace {

/// By this, a kernel of ours is known.
constexpr std::string_view title_ending = " (gpuenv)\"";

fs::path data_folder(const std::function<std::string(const std::string&)>& variable) {
    for (const auto& [name, below] : {std::pair("JUPYTER_DATA_DIR", ""),
                                      {"XDG_DATA_HOME", "jupyter"},
                                      {"HOME", ".local/share/jupyter"}}) {
        if (const auto value = variable(name); !value.empty()) {
            return fs::path(value) / below;
        }
    }
    throw Failure(Failure::input, "there is no place for the kernel: HOME is not set",
                  "set JUPYTER_DATA_DIR");
}

std::string specification(const fs::path& root, const std::string& name) {
    const auto path = json_escape(root.string());
    // Jupyter expands variables in `env`, where `$$` stands for one `$`.
    const auto in_env = relocate::replace_all(path, "$", "$$");
    // A notebook server's PYTHONPATH and MPLBACKEND name its own packages, as on Colab.
    return "{\n  \"argv\": [\"" + path +
           R"(/bin/python", "-m", "ipykernel_launcher", "-f", "{connection_file}"],
  "display_name": ")" +
           name + std::string(title_ending) + R"(,
  "language": "python",
  "env": {"PATH": ")" +
           in_env + R"(/bin:${PATH}", "GPUENV_PREFIX": ")" + in_env +
           R"(", "PYTHONPATH": "", "MPLBACKEND": ""})" + "\n}\n";
}

} // namespace

fs::path kernel_folder(const std::string& wanted,
                       const std::function<std::string(const std::string&)>& variable, bool force) {
    auto name = wanted;
    std::ranges::transform(name, name.begin(), [](unsigned char c) {
        return std::isalnum(c) != 0 || c == '_' ? static_cast<char>(std::tolower(c)) : '-';
    });
    auto folder = data_folder(variable) / "kernels" / name;
    if (const auto earlier = read_file(folder / "kernel.json").value_or("");
        !force && !earlier.empty() && earlier.find(title_ending) == std::string::npos) {
        throw Failure(Failure::input,
                      "the kernel " + folder.string() + " is in the way, and gpuenv did not make it",
                      "choose another name with --kernel=NAME");
    }
    return folder;
}

void require_ipykernel(const fs::path& prefix) {
    if (std::ranges::none_of(names_in(prefix / "lib"), [&](const std::string& name) {
            return path_exists(prefix / "lib" / name / "site-packages/ipykernel_launcher.py");
        })) {
        throw Failure(Failure::input, "the environment cannot be a kernel without ipykernel",
                      "add ipykernel to the recipe's `packages`, and build again");
    }
}

void register_kernel(const fs::path& root, const fs::path& folder) {
    fs::create_directories(folder);
    const auto partial = folder / ("kernel.json." + std::to_string(::getpid()));
    if (!(std::ofstream(partial) << specification(root, folder.filename()) << std::flush)) {
        fs::remove(partial);
        throw Failure(Failure::transfer, "cannot write the kernel in " + folder.string(),
                      "check the permissions and the free space, or set JUPYTER_DATA_DIR");
    }
    fs::rename(partial, folder / "kernel.json");
}

} // namespace gpuenv::common
