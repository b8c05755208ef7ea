#include "prefix/editors.hpp"

#include "common/inventory.hpp"
#include "common/text.hpp"

#include <fmt/format.h>

namespace gpuenv::prefix {
namespace {

constexpr std::string_view signature = "gpuenv = true\n";

} // namespace

void show_to_editors(const fs::path& prefix, const fs::path& project) {
    const auto venv = fs::canonical(project / ".") / ".venv";
    const auto settings = venv / "pyvenv.cfg";
    std::error_code failed;
    const auto series = after(fs::canonical(prefix / "bin/python", failed).filename().string(), "python");
    if (!series || (path_exists(venv) && !contains(try_read_file(settings).value_or(""), signature))) {
        return;
    }
    replace_file(settings, fmt::format("home = {}\nimplementation = CPython\nversion_info = {}\n"
                                       "include-system-site-packages = false\nprompt = {}\n{}",
                                       (prefix / "bin").string(), *series,
                                       venv.parent_path().filename().string(), signature));
    common::write_mark(venv, ".gitignore");
    for (const auto& link : children_of(venv)) {
        if (fs::is_symlink(link)) {
            fs::remove(link);
        }
    }
    for (const auto& name : names_in(prefix)) {
        if (is_real_folder(prefix / name) && !path_exists(venv / name)) {
            make_symlink((prefix / name).lexically_relative(venv).string(), venv / name);
        }
    }
}

} // namespace gpuenv::prefix
