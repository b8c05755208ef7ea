#include "unpack/kernel.hpp"

#include "relocate/relocate.hpp"

#include <algorithm>
#include <cctype>
#include <cstdlib>

namespace gpuenv::unpack {
namespace {

// A notebook server's PYTHONPATH and MPLBACKEND name its own packages, as on Colab.
constexpr std::string_view specification = R"json({
  "argv": ["@root@/bin/python", "-m", "ipykernel_launcher", "-f", "{connection_file}"],
  "display_name": "@name@ (gpuenv)",
  "language": "python",
  "env": {"PATH": "@env:root@/bin:${PATH}", "GPUENV_PREFIX": "@env:root@", "PYTHONPATH": "", "MPLBACKEND": ""}
}
)json";

fs::path data_folder() {
    for (const auto& [variable, below] : {std::pair("JUPYTER_DATA_DIR", ""),
                                          {"XDG_DATA_HOME", "jupyter"},
                                          {"HOME", ".local/share/jupyter"}}) {
        if (const char* value = std::getenv(variable); value != nullptr && *value != '\0') {
            return fs::path(value) / below;
        }
    }
    throw Failure(Failure::input, "there is no place for the kernel: HOME is not set",
                  "set JUPYTER_DATA_DIR");
}

bool has_ipykernel(const fs::path& root) {
    std::error_code ignored;
    return std::ranges::any_of(
        fs::directory_iterator(root / "lib", ignored), [&](const fs::directory_entry& entry) {
            return fs::exists(entry.path() / "site-packages/ipykernel_launcher.py", ignored);
        });
}

} // namespace

std::string kernel_name(const std::string& wanted) {
    auto name = wanted;
    std::ranges::transform(name, name.begin(), [](unsigned char c) {
        return std::isalnum(c) != 0 || c == '_' ? static_cast<char>(std::tolower(c)) : '-';
    });
    return name;
}

fs::path register_kernel(const fs::path& root, const std::string& name) {
    if (!has_ipykernel(root)) {
        throw Failure(Failure::input, "the environment is unpacked, but cannot be a kernel without ipykernel",
                      "add ipykernel to the recipe's `packages`, and build the pack again");
    }
    auto folder = data_folder() / "kernels" / name;
    fs::create_directories(folder);
    using relocate::replace_all;
    const auto path = json_escape(root.string());
    const auto text = replace_all(replace_all(specification, "@name@", name), "@root@", path);
    // Jupyter expands variables in `env`, where `$$` stands for one `$`.
    write_file(folder / "kernel.json", replace_all(text, "@env:root@", replace_all(path, "$", "$$")));
    return folder;
}

} // namespace gpuenv::unpack
