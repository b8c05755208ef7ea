#include "project/survey.hpp"

#include "common/relative_path.hpp"
#include "project/extensions.hpp"
#include "project/instructions.hpp"
#include "recipe/requirements_file.hpp"
#include "support/local_git.hpp"
#include "support/toml.hpp"
#include "support/yaml.hpp"

namespace gpuenv::project {
namespace {

/// Of those that a folder has, the first says what to install, and the others only what to prefer.
const Strings dependency_files{"requirements.txt",
                               "environment.yml",
                               "environment.yaml",
                               "Pipfile",
                               "requirements.in",
                               "requirements/requirements.txt",
                               "requirements/base.txt",
                               "requirements/runtime.txt",
                               "env.yml",
                               "env.yaml",
                               "conda.yml",
                               "conda.yaml",
                               "cog.yaml"};
/// A list with one of these in its path is not what the project's scripts need on a GPU.
const Strings side_lists{"*dev*", "*test*", "*doc*", "*lint*", "*build*",
                         "*cpu*", "*mac*",  "*win*", "*rocm*"};
const Strings project_files{"pyproject.toml", "setup.py", "setup.cfg"};
const Strings lock_files{"uv.lock", "poetry.lock", "pylock.toml", "Pipfile.lock"};

/// Seconds since 1970 of the last commit to any of the paths. Nothing where git cannot tell.
std::optional<Timestamp> last_commit(const fs::path& folder, const Strings& paths, const Variables& caller) {
    // The one commit of a shallow clone has touched every file.
    if (trim(ask_git(folder, {"rev-parse", "--is-shallow-repository"}, caller)) != "false") {
        return std::nullopt;
    }
    Strings log{"log", "-1", "--no-show-signature", "--format=%ct", "--"};
    append(log, paths);
    const auto seconds = parse_number(trim(ask_git(folder, log, caller)));
    return seconds ? std::optional(static_cast<Timestamp>(*seconds)) : std::nullopt;
}

fs::path root_of(const ImportRequest& request) {
    return fs::is_directory(request.file) ? request.file : request.file.parent_path();
}

class Survey {
public:
    Survey(const ImportRequest& request, Instructions instructions)
        : request_(request), is_folder_(fs::is_directory(request.file)), root_(root_of(request)),
          instructions_(std::move(instructions)) {}

    bool has_scripts() const { return !instructions_.scripts.empty(); }

    /// For a project that has gpuenv's own table, and so needs no guesses.
    Draft declared() {
        take_project(true);
        take_python();
        take_locks();
        return draft_;
    }

    std::optional<Draft> run() {
        const auto named = is_folder_ ? "" : request_.file.filename().string();
        const auto lists = lists_by_rank();
        // A lock is read with the files that it was made from.
        const auto main =
            named == "Pipfile.lock" && has(lists, "Pipfile") ? "Pipfile"
            : has(project_files, named) || (has(lock_files, named) && !present(project_files).empty()) ? ""
            : !named.empty() && !has(lock_files, named)                                                ? named
            : lists.empty()                                                                            ? ""
                            : lists.front();
        take_main(main);
        take_project(main.empty());
        if (read_.empty() && !has_code()) {
            return std::nullopt;
        }
        take_subfolders();
        take_python();
        take_preferences(main);
        take_date();
        draft_.code =
            mapped(instructions_.scripts, [&](const auto& path) { return join_path(request_.folder, path); });
        add_once(draft_.code, request_.folder.empty() ? "." : request_.folder);
        if (has_scripts()) {
            draft_.inferred.push_back(fmt::format("scripts that must run: {} (README)",
                                                  prose_list(instructions_.scripts, "and", 4)));
        }
        return draft_;
    }

private:
    Strings present(Strings names) const {
        std::erase_if(names, [&](const std::string& name) { return !fs::is_regular_file(root_ / name); });
        return names;
    }
    /// One that the README installs comes first if it has a usual name, and last if not. Without any, one in
    /// the folder of the scripts will do.
    Strings lists_by_rank() const {
        auto lists = present(dependency_files);
        std::ranges::stable_partition(lists,
                                      [&](const auto& name) { return has(instructions_.lists, name); });
        for (const auto& name : instructions_.lists) {
            if (!any_glob_matches(side_lists, lower(name))) {
                add_once(lists, name);
            }
        }
        if (lists.empty() && has_scripts() && present(project_files).empty()) {
            const auto beside = cut(instructions_.scripts.front(), "/").first;
            lists =
                present(mapped(dependency_files, [&](const auto& name) { return join_path(beside, name); }));
        }
        std::erase_if(lists, [&](const std::string& name) {
            return !recipe::is_requirements_file(name) && !is_foreign(root_ / name);
        });
        return lists;
    }
    bool has_code() const {
        return has_scripts() || !names_in(root_ / ".", {"*.py", "*.ipynb"}).empty() ||
               !names_in(root_ / "src", {"*.py"}).empty();
    }
    Draft draft_of(const std::string& name) const {
        return draft_of_file(
            {root_ / name, join_path(request_.folder, dir_name(name)), request_.knowledge, request_.catalog});
    }

    void take_main(const std::string& name) {
        if (name.empty()) {
            return;
        }
        draft_ = draft_of(name);
        draft_.source = (root_ / name).lexically_normal().string();
        draft_.inferred.push_back(fmt::format("packages ({})", name));
        read_.push_back(name);
    }

    /// The project itself is installed, unless its README has its users install a list of packages instead.
    void take_project(bool is_all) {
        const auto files = present(project_files);
        const bool has_pyproject = has(files, "pyproject.toml");
        const auto root =
            has_pyproject ? parse_toml(read_file(root_ / files.front()), files.front()) : Json::object();
        const auto declines = [&](const std::string& key) {
            return root.contains(Json::json_pointer(key)) && root[Json::json_pointer(key)] == false;
        };
        // Most files of that name only configure a linter.
        const bool has_settings = contains(lenient_text_of(root_ / "setup.cfg"), "[options]");
        const bool can_be_built = (has(files, "setup.py") || root.contains("build-system") || has_settings) &&
                                  !declines("/tool/poetry/package-mode") && !declines("/tool/uv/package");
        const bool is_wanted = is_all || instructions_.installs_itself || instructions_.lists.empty();
        if (has_pyproject) {
            auto own = draft_of(files.front());
            append(draft_.preferred, own.preferred);
            draft_.groups = is_all ? own.groups : draft_.groups;
            if (!is_wanted) {
                append(draft_.preferred, own.packages);
            } else if (!own.packages.empty() || !own.python.empty() || !draft_.groups.empty()) {
                draft_.merge(own);
                draft_.inferred.emplace_back("packages (pyproject.toml)");
                read_.push_back(files.front());
            }
        }
        if (can_be_built && is_wanted) {
            const auto& evidence = has(files, "setup.py") ? "setup.py"
                                   : has_settings         ? "setup.cfg"
                                                          : "pyproject.toml";
            add_once(draft_.packages, "-e ./" + request_.folder);
            draft_.inferred.push_back(fmt::format("the project itself, as editable ({})", evidence));
            for (const auto& file : files) {
                add_once(read_, file);
            }
        }
        if (draft_.source.empty() && !files.empty()) {
            draft_.source = (root_ / files.front()).lexically_normal().string();
        }
    }

    void take_subfolders() {
        const auto take = [&](const std::string& below, std::string_view evidence) {
            const auto path = join_path(request_.folder, below);
            if (std::ranges::none_of(draft_.packages, [&](const auto& line) {
                    return normal_path(after(line, "-e ").value_or(line)) == path;
                })) {
                draft_.packages.push_back("./" + path);
                draft_.inferred.push_back(fmt::format("the package in {} ({})", below, evidence));
            }
        };
        for (const auto& below : instructions_.installed_folders) {
            take(below, "README");
        }
        for (const auto& below : imported_extensions(root_ / ".", request_.caller)) {
            take(below, "it has .cu files, and the code imports it");
        }
    }

    void take_python() {
        const auto version = python_version_in(root_);
        if (!version.empty() && (draft_.python.empty() || !is_digit(draft_.python.front()))) {
            draft_.python = version;
            draft_.inferred.push_back(fmt::format("Python {} (.python-version)", version));
        }
    }

    void prefer(const std::string& file, const Strings& lines) {
        append(draft_.preferred, lines);
        if (std::ranges::any_of(lines, [](const auto& line) { return contains(line, "=="); })) {
            draft_.inferred.push_back(fmt::format("versions to prefer ({})", file));
        }
    }

    void take_locks() {
        const auto optional = std::exchange(draft_.preferred, {});
        for (const auto& name : present(lock_files)) {
            prefer(name, locked_versions(root_ / name));
            read_.push_back(name);
        }
        append(draft_.preferred, optional);
    }

    void take_preferences(const std::string& main) {
        take_locks();
        auto lists = names_in(root_ / ".", {"*requirements*.txt", "environment.y*ml"});
        append(lists, mapped(names_in(root_ / "requirements", {"*.txt"}),
                             [](const auto& name) { return "requirements/" + name; }));
        for (const auto& name : lists) {
            if (name != main && !contains(lower(name), "cpu") && !contains(lower(name), "win")) {
                append(draft_.preferred, names_listed_in(root_ / name));
            }
        }
        for (const auto& [file, lines] : instructions_.installs) {
            prefer(file, lines);
        }
    }

    void take_date() {
        const auto& caller = request_.caller;
        auto date = read_.empty() ? std::nullopt : last_commit(root_ / ".", read_, caller);
        const auto evidence = date ? prose_list(read_, "or", 3) : "its code";
        date = date ? date : last_commit(root_ / ".", {"*.py", "*.ipynb"}, caller);
        draft_.around =
            date ? format_timestamp(*date).substr(0, std::string_view("2000-01-01").size()) : "pins";
        draft_.inferred.push_back(
            date ? fmt::format("the releases of {} (the last commit to {})", draft_.around, evidence)
                 : "the releases of the time of its pins, if it has any (git has no history of it)");
    }

    const ImportRequest& request_;
    bool is_folder_;
    fs::path root_;
    Instructions instructions_;
    Draft draft_{};
    Strings read_; ///< the files that say what it depends on
};

const Strings cog_keys{
    "python_version", "python_packages", "python_requirements", "system_packages", "gpu", "cuda", "run"};

enum class YamlKind { other, conda, cog };

YamlKind kind_of_yaml(const fs::path& file) {
    const auto text = try_read_input(file).value_or("");
    // Reading a recipe twice would delay every job.
    if (!contains(text, "dependencies") && !contains(text, "build") && !has(text, '\0')) {
        return YamlKind::other;
    }
    const auto root = Yaml::parse(text, file.string(), Code::bad_recipe);
    return !root.is_map()                    ? YamlKind::other
           : !root["dependencies"].is_null() ? YamlKind::conda
           : root["build"].is_map() && root["packages"].is_null() &&
                   std::ranges::any_of(cog_keys,
                                       [&](const auto& key) { return !root["build"][key].is_null(); })
               ? YamlKind::cog
               : YamlKind::other;
}

} // namespace

bool is_foreign(const fs::path& file) {
    const auto name = file.filename().string();
    if (!fs::is_regular_file(file)) {
        return false;
    }
    if (recipe::is_requirements_file(file)) {
        return is_conda_list(file);
    }
    return has(project_files, name) || has(lock_files, name) || name == "Pipfile" ||
           file.extension() == ".toml" ||
           (file.extension() != ".lock" && kind_of_yaml(file) != YamlKind::other);
}

Draft draft_of_file(const ImportRequest& request) {
    const auto& file = request.file;
    if (recipe::is_requirements_file(file)) {
        return is_conda_list(file)
                   ? from_conda_list(request)
                   : Draft{.origin = {},
                           .requirements = {join_path(request.folder, file.filename().string())}};
    }
    if (file.filename() == "Pipfile") {
        return from_pipfile(request);
    }
    if (file.extension() == ".toml") {
        return from_pyproject(request);
    }
    return kind_of_yaml(file) == YamlKind::cog ? from_cog(request) : from_conda_environment(request);
}

Strings projects_below(const fs::path& folder) {
    auto lists = dependency_files;
    append(lists, project_files);
    lists.emplace_back("recipe.yaml");
    auto names = names_in(folder);
    std::erase_if(names, [&](const std::string& name) {
        return std::ranges::none_of(lists,
                                    [&](const auto& list) { return path_exists(folder / name / list); });
    });
    return names;
}

Draft declarations(const ImportRequest& request) {
    return Survey(request, Instructions()).declared();
}

std::optional<Draft> survey(const ImportRequest& request) {
    if (auto draft = Survey(request, read_instructions(root_of(request), request.knowledge.get())).run();
        draft || !fs::is_directory(request.file)) {
        return draft;
    }
    const auto below = projects_below(request.file);
    std::vector<Draft> meant;
    for (const auto& name : below) {
        auto inner = request;
        inner.file /= name;
        inner.folder = join_path(request.folder, name);
        Survey each(inner, read_instructions(inner.file, request.knowledge.get(), ".."));
        if (auto draft = each.has_scripts() || below.size() == 1 ? each.run() : std::nullopt) {
            draft->inferred.insert(
                draft->inferred.begin(),
                fmt::format("the project in {} ({})", name,
                            below.size() == 1 ? "there is no other" : "the README's scripts are there"));
            meant.push_back(std::move(*draft));
        }
    }
    return meant.size() == 1 ? std::optional(meant.front()) : std::nullopt;
}

} // namespace gpuenv::project
