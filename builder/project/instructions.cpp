#include "project/instructions.hpp"

#include "common/relative_path.hpp"
#include "project/imports.hpp"
#include "support/encoding.hpp"
#include "support/toml.hpp"

#include <set>
#include <span>

namespace gpuenv::project {
namespace {

using Words = std::span<const std::string>;

const Strings options_with_value{"-r",
                                 "-c",
                                 "-f",
                                 "-i",
                                 "-n",
                                 "-p",
                                 "--requirement",
                                 "--constraint",
                                 "--find-links",
                                 "--index-url",
                                 "--extra-index-url",
                                 "--name",
                                 "--channel",
                                 "--prefix",
                                 "--python",
                                 "--target",
                                 "--file"};
const Strings list_options{"-r", "--requirement", "--file"};
const Strings conda_programs{"conda", "mamba", "micromamba"};

const Strings before_a_command{"$", ">", "RUN", "sudo", "bash", "sh", "uv", "python*", "-m", "--*", "*=*"};

/// The words of each command. Quotes and backticks go, since they only group.
std::vector<Strings> commands_in(const std::string& text) {
    std::vector<Strings> commands;
    for (const auto& line : words(replace_all(replace_all(text, "\\\n", " "), "`", "\n"), "\n;&|")) {
        commands.push_back(words(cut(line, " #").first, " \t\"'"));
    }
    return commands;
}

std::optional<std::string> as_requirement(const std::string& word) {
    try {
        const auto requirement = pypi::Requirement::parse(word);
        return requirement.url.empty() ? std::optional(requirement.str()) : std::nullopt;
    } catch (const Error&) {
        return std::nullopt;
    }
}

/// The module behind each command that the project installs.
std::map<std::string, std::string> own_commands(const fs::path& folder) {
    const auto file = folder / "pyproject.toml";
    const auto root = parse_toml(lenient_text_of(file), file.filename().string());
    std::map<std::string, std::string> modules;
    for (const auto* key : {"/project/scripts", "/tool/poetry/scripts"}) {
        const auto table = root.contains(Json::json_pointer(key)) ? root[Json::json_pointer(key)] : Json();
        for (const auto& [name, target] : table.items()) {
            modules[name] = target.is_string() ? cut(target.get<std::string>(), ":").first : "";
        }
    }
    return modules;
}

class CommandReader {
public:
    CommandReader(const fs::path& folder, const recipe::Knowledge& knowledge, Instructions& into)
        : folder_(folder), knowledge_(knowledge), into_(into), own_commands_(own_commands(folder)) {}

    void read(const std::string& file, bool is_readme) {
        found_.clear();
        read_commands(file, is_readme);
        into_.installs.emplace_back(file, found_);
    }

private:
    void read_commands(const std::string& file, bool is_readme) {
        for (const auto& command : commands_in(lenient_text_of(folder_ / file))) {
            // In a sentence, the words after a command would be taken for packages.
            bool is_prose = false;
            for (Words rest = command; !rest.empty(); rest = rest.subspan(1)) {
                if (is_readme && !is_prose) {
                    take_own(rest);
                }
                if (rest.size() > 1) {
                    take(rest, is_readme, is_prose);
                }
                is_prose |= !any_glob_matches(before_a_command, rest.front());
            }
        }
    }

    /// One of the project's own commands or shell scripts, or an item such as `* timm>=0.9` in a list.
    void take_own(Words command) {
        if (const auto own = own_commands_.find(command[0]); own != own_commands_.end()) {
            take_run(Strings{"-m", own->second});
        } else if (command[0] == "*" || command[0] == "-") {
            const auto line = as_requirement(join(Strings(command.begin() + 1, command.end()), ""));
            if (line && has(*line, '=') && command.size() <= 4 &&
                (command.size() == 2 || !is_alnum(command[2].front()))) {
                add_once(found_, *line);
            }
        } else if (const auto path = locate(command[0]);
                   path.ends_with(".sh") && followed_.insert(path).second) {
            const auto working = working_;
            read_commands(path, true);
            working_ = working;
        }
    }

    /// Empty if there is no such thing in the project. A README seldom says when to go back up.
    std::string locate(const std::string& name) const {
        for (const auto& path : {normal_path(join_path(working_, name)), normal_path(name)}) {
            if (!name.starts_with('/') && is_in_folder(path)) {
                return path;
            }
        }
        return {};
    }

    bool is_package_below(const std::string& path) const {
        return !path.empty() && path != "." &&
               !names_in(folder_ / path, {"setup.py", "pyproject.toml"}).empty();
    }
    void note_installed(const std::string& path) {
        if (is_package_below(path)) {
            add_once(into_.installed_folders, path);
        } else {
            into_.installs_itself = true;
        }
    }

    void note_list(const std::string& name) {
        if (const auto path = locate(name); fs::is_regular_file(folder_ / path)) {
            add_once(into_.lists, path);
        }
    }

    bool is_in_folder(const std::string& path) const {
        return !path.starts_with('/') && !escapes(path) && path_exists(folder_ / path);
    }

    void take(Words command, bool is_readme, bool is_prose) {
        const auto program =
            command[0].substr(command[0].starts_with('!') || command[0].starts_with('%') ? 1 : 0);
        const auto& verb = command[1];
        if (is_prose && (verb == "install" || verb == "create")) {
            return;
        }
        if ((program == "pip" || program == "pip3") && verb == "install") {
            take_install(command.subspan(2), false, is_readme);
        } else if (has(conda_programs, program) && (verb == "install" || verb == "create")) {
            take_install(command.subspan(2), true, is_readme);
        } else if (has(conda_programs, program) && verb == "env" && !is_prose) {
            for (std::size_t i = 2; is_readme && i + 1 < command.size(); ++i) {
                if (command[i] == "-f" || command[i] == "--file") {
                    note_list(command[i + 1]);
                }
            }
        } else if (program == "cd" && !is_prose) {
            working_ = locate(verb);
        } else if (program == "FROM" && !is_readme) {
            take_base(verb);
        } else if (is_readme &&
                   (any_glob_matches({"python", "python3", "python3.*", "torchrun", "deepspeed"}, program) ||
                    verb == "launch" || verb == "run")) {
            take_run(command.subspan(1));
        }
    }

    void take_install(Words arguments, bool is_conda, bool counts) {
        for (std::size_t i = 0; i < arguments.size(); ++i) {
            const auto& word = arguments[i];
            const std::string path(cut(word, "[").first);
            if (word.starts_with('-')) {
                if (counts && has(list_options, word) && i + 1 < arguments.size()) {
                    note_list(arguments[i + 1]);
                }
                i += has(options_with_value, word) ? 1 : 0;
            } else if (counts && !is_conda && (path == "." || path == "./")) {
                note_installed(working_);
            } else if (counts && has(path, '/') && is_package_below(locate(path))) {
                note_installed(locate(path));
            } else if (const auto line =
                           as_requirement(is_conda ? conda_pin_for_pip(word, knowledge_) : word)) {
                add_once(found_, *line);
            }
        }
    }

    void take_base(const std::string& reference) {
        const auto [image, tag] = cut(reference, ":");
        const auto known = knowledge_.projects.images.find(std::string(image));
        if (const auto version = Dotted::leading(tag);
            known != knowledge_.projects.images.end() && version.size() > 1) {
            add_once(found_, known->second + "==" + version.str());
        }
    }

    void take_run(Words arguments) {
        for (std::size_t i = 0; i < arguments.size(); ++i) {
            const auto module = i > 0 && arguments[i - 1] == "-m" ? replace_all(arguments[i], ".", "/") : "";
            const auto names = module.empty()
                                   ? Strings{arguments[i]}
                                   : Strings{module + ".py", module + "/__main__.py", "src/" + module + ".py",
                                             "src/" + module + "/__main__.py"};
            for (const auto& name : names) {
                const auto path = locate(name);
                if (!path.ends_with(".py") || !fs::is_regular_file(folder_ / path)) {
                    continue;
                }
                if (base_name(path) != "setup.py") {
                    add_once(into_.scripts, path);
                } else if (path == "setup.py" || !has(arguments, "build_ext")) {
                    note_installed(std::string(dir_name(path)));
                }
                return;
            }
        }
    }

    const fs::path& folder_;
    const recipe::Knowledge& knowledge_;
    Instructions& into_;
    std::map<std::string, std::string> own_commands_;
    Strings found_;
    std::set<std::string> followed_; ///< the shell scripts that have been read
    std::string working_;            ///< where the last `cd` led
};

} // namespace

std::string lenient_text_of(const fs::path& file) {
    try {
        return decode_text(try_read_input(file).value_or(""));
    } catch (const Error&) {
        return {};
    }
}

Instructions read_instructions(const fs::path& folder, const recipe::Knowledge& knowledge,
                               const std::string& top) {
    Instructions instructions;
    CommandReader reader(folder, knowledge, instructions);
    for (const auto& name : names_in(folder / top / ".", {"*"})) {
        if (has(Strings{"readme.md", "readme.rst", "readme.txt", "readme"}, lower(name))) {
            reader.read(join_path(top, name), true);
        }
    }
    for (const auto& name : names_in(folder / ".", {"Dockerfile*"})) {
        if (!contains(lower(name), "cpu")) {
            reader.read(name, false);
        }
    }
    return instructions;
}

Strings names_listed_in(const fs::path& file) {
    Strings lines;
    const bool is_conda = file.extension() != ".txt";
    bool is_pips = !is_conda;
    for (const auto& line : words(lenient_text_of(file), "\n")) {
        const auto item = std::string(trim(cut(is_conda ? cut(line, "- ").second : line, "#").first));
        const auto python = is_conda && item.starts_with("python=")
                                ? "python==" + Dotted::leading(words(item, "=").back()).str()
                                : "";
        if (const auto requirement = as_requirement(is_pips ? item : python)) {
            lines.push_back(*requirement);
        }
        is_pips |= item == "pip:";
    }
    return lines;
}

std::string python_version_in(const fs::path& folder) {
    return Dotted::leading(trim(lenient_text_of(folder / ".python-version"))).first(2).str();
}

} // namespace gpuenv::project
