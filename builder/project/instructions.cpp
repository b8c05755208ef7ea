#include "project/instructions.hpp"

#include "common/relative_path.hpp"
#include "project/imports.hpp"
#include "support/encoding.hpp"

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
                                 "--target"};

const Strings before_a_command{"$", ">", "RUN", "sudo", "uv", "python*", "-m", "--*", "*=*"};

std::string text_of(const fs::path& file) {
    try {
        return decode_text(try_read_input(file).value_or(""));
    } catch (const Error&) {
        return {};
    }
}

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

class CommandReader {
public:
    CommandReader(const fs::path& folder, const recipe::Knowledge& knowledge, Instructions& into)
        : folder_(folder), knowledge_(knowledge), into_(into) {}

    void read(const std::string& file, bool is_readme) {
        found_.clear();
        for (const auto& command : commands_in(text_of(folder_ / file))) {
            // In a sentence, the words after a command would be taken for packages.
            bool is_prose = false;
            for (Words rest = command; rest.size() > 1; rest = rest.subspan(1)) {
                take(rest, is_readme, is_prose);
                is_prose |= !any_glob_matches(before_a_command, rest.front());
            }
        }
        into_.installs.emplace_back(file, found_);
    }

private:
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
        } else if (has(Strings{"conda", "mamba", "micromamba"}, program) &&
                   (verb == "install" || verb == "create")) {
            take_install(command.subspan(2), true, false);
        } else if (program == "cd" && !is_prose) {
            const auto below = normal_path(join_path(working_, verb));
            working_ = is_in_folder(below) ? below : is_in_folder(normal_path(verb)) ? normal_path(verb) : "";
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
            into_.installs_list |= counts && (word == "-r" || word == "--requirement");
            into_.installs_itself |= counts && (word == "." || word == "./" || word.starts_with(".["));
            if (word.starts_with('-')) {
                i += has(options_with_value, word) ? 1 : 0;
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
            const auto names =
                module.empty() ? Strings{arguments[i]} : Strings{module + ".py", module + "/__main__.py"};
            // A README seldom says when to go back up.
            auto paths =
                mapped(names, [&](const auto& name) { return normal_path(join_path(working_, name)); });
            append(paths, mapped(names, [](const auto& name) { return normal_path(name); }));
            for (const auto& path : paths) {
                if (!path.ends_with(".py") || !is_in_folder(path) || !fs::is_regular_file(folder_ / path)) {
                    continue;
                }
                if (path == "setup.py") {
                    into_.installs_itself = true;
                } else {
                    add_once(into_.scripts, path);
                }
                return;
            }
        }
    }

    const fs::path& folder_;
    const recipe::Knowledge& knowledge_;
    Instructions& into_;
    Strings found_;
    std::string working_; ///< where the last `cd` led
};

} // namespace

Instructions read_instructions(const fs::path& folder, const recipe::Knowledge& knowledge) {
    Instructions instructions;
    CommandReader reader(folder, knowledge, instructions);
    for (const auto& name : names_in(folder / ".", {"*"})) {
        if (has(Strings{"readme.md", "readme.rst", "readme.txt", "readme"}, lower(name))) {
            reader.read(name, true);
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
    for (const auto& line : words(text_of(file), "\n")) {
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
    return Dotted::leading(trim(text_of(folder / ".python-version"))).first(2).str();
}

} // namespace gpuenv::project
