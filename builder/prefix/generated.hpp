#pragma once

#include "link/plan.hpp"
#include "prefix/item.hpp"

namespace gpuenv::prefix {

/// Adds what installing Python packages generates: their entry points and, for each wheel,
/// INSTALLER and a RECORD that is true of the files in `items`.
void add_installer_files(const link::Environment& environment, const Location& location,
                         std::vector<Item>& items);

/// For a package that no index lists, adds direct_url.json. For an editable one, also puts the way to its
/// folder in place of the files that are there.
void add_origin(const link::Package& package, const recipe::Setup& setup, const Location& location,
                std::vector<Item>& items);

std::string entry_point_code(const sources::EntryPoint& point);
std::string entry_point_script(const sources::EntryPoint& point, const Location& location);

/// The wheel of pip that the interpreter carries; null when it has none.
const link::Node* bundled_pip(const link::Environment& environment);

/// The part of the interpreter's start-up hook that sets the recipe's variables, and those that lead to the
/// JIT tools. It runs with `os`, `sys` and the prefix's path as `_home`.
std::string variables_hook(const link::Environment& environment, const link::Plan& plan, Variables env);

/// Adds `bin/activate`, and what makes `bin/python` behave the same when it is started without it:
/// no user site-packages, the recipe's variables, the JIT tools, and pip.
void add_startup_files(const link::Environment& environment, const link::Plan& plan,
                       const recipe::Setup& setup, const Location& location, std::vector<Item>& items);

/// The same for Windows, where the hook also makes the DLLs findable.
void add_windows_startup_files(const link::Environment& environment, const link::Plan& plan,
                               const recipe::Setup& setup, std::vector<Item>& items);

} // namespace gpuenv::prefix
