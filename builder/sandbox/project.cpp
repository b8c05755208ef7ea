#include "sandbox/project.hpp"

#include "sandbox/host.hpp"
#include "support/local_git.hpp"

#include <dirent.h>

#include <deque>
#include <set>

namespace gpuenv::sandbox {
namespace {

// Every job waits for this search, and a data set may have millions of files.
constexpr unsigned deepest_link = 3;
constexpr std::size_t most_entries = 1000;
constexpr std::size_t most_folders = 500;
constexpr std::size_t most_links = 64;

/// Binding one of these would undo the sandbox. A project in /usr/src is another matter.
bool is_system(const fs::path& folder) {
    return has(base_folders, folder) || has(Strings{"/", "/dev", "/proc", "/usr/local"}, folder);
}

/// Such a folder is no project, even when it has a recipe, or a repository of dotfiles.
bool is_too_wide(const fs::path& folder, const fs::path& home) {
    return is_system(folder) || folder == "/tmp" || is_within(home, folder);
}

/// The outermost, so that a submodule's job sees the rest. Empty outside a repository.
fs::path repository_of(fs::path folder, const fs::path& home) {
    fs::path top;
    for (; folder.has_relative_path() && !is_too_wide(folder, home); folder = folder.parent_path()) {
        top = path_exists(folder / ".git") ? folder : top;
    }
    return top;
}

/// A worktree's .git is a file, which names a folder in the main repository.
fs::path git_folder(const fs::path& top) {
    const auto text = try_read_file(top / ".git").value_or("");
    const auto own = top / trim(cut(text, "gitdir:").second);
    return text.empty() ? top : real_path(own / trim(try_read_file(own / "commondir").value_or("")));
}

struct Listing {
    Strings links;
    Strings folders;
};

/// Nothing of a folder with too many entries, or of an environment, whose links lead to an interpreter.
Listing list(const fs::path& folder, bool is_top) {
    Listing listing;
    const std::unique_ptr<DIR, int (*)(DIR*)> open(::opendir(folder.c_str()), ::closedir);
    for (std::size_t count = 0; const auto* entry = open ? ::readdir(open.get()) : nullptr; ++count) {
        const std::string name = entry->d_name;
        if (!is_top && (count > most_entries || name == "pyvenv.cfg" || name == "conda-meta")) {
            return {};
        }
        std::error_code ignored;
        const bool unknown = entry->d_type == DT_UNKNOWN;
        if (unknown ? fs::is_symlink(folder / name, ignored) : entry->d_type == DT_LNK) {
            listing.links.push_back(name);
        } else if (!name.starts_with('.') && name != "node_modules" &&
                   (unknown ? is_real_folder(folder / name) : entry->d_type == DT_DIR)) {
            listing.folders.push_back(name);
        }
    }
    std::ranges::sort(listing.links);
    std::ranges::sort(listing.folders);
    return listing;
}

/// Whoever wrote the repository chose where a tracked link leads. When git cannot tell, each is taken for
/// one.
Strings untracked(const fs::path& folder, Strings links, const Variables& caller) {
    if (links.empty() || repository_of(folder, real_home(caller)).empty()) {
        return links;
    }
    Strings command{"--literal-pathspecs", "ls-files", "-z", "--"};
    append(command, links);
    const auto listed = run_git(folder, command, caller);
    const auto tracked = split(listed.output, '\0');
    std::erase_if(links, [&](const std::string& name) { return listed.status != 0 || has(tracked, name); });
    return links;
}

void follow_links(const fs::path& top, unsigned levels, const Variables& caller, Project& project) {
    const auto leads_out = [&](const fs::path& link) {
        const auto target = real_path(link);
        std::error_code ignored;
        return (fs::is_directory(target, ignored) || fs::is_regular_file(target, ignored)) &&
               !is_system(target) && !in_base_system(target) && !is_within(target, "/proc") &&
               !(is_within(target, top) && fs::read_symlink(link, ignored).is_relative());
    };
    std::deque<std::pair<fs::path, unsigned>> queue{{top, 1}};
    for (std::size_t seen = 0; !queue.empty() && seen < most_folders; ++seen, queue.pop_front()) {
        const auto [folder, level] = queue.front();
        auto listing = list(folder, level == 1);
        std::erase_if(listing.links,
                      [&, at = folder](const std::string& name) { return !leads_out(at / name); });
        for (const auto& name : untracked(folder, listing.links, caller)) {
            if (project.folders.size() <= most_links) {
                add_once(project.folders, trace_links(folder / name, project.links));
            } else if (!project.links.contains(folder / name)) {
                add_once(project.passed_over, folder / name);
            }
        }
        for (const auto& name : level < levels ? listing.folders : Strings()) {
            queue.emplace_back(folder / name, level + 1);
        }
    }
}

} // namespace

fs::path real_home(const Variables& caller) {
    const auto home = real_path(value_of(caller, "HOME"));
    return home == "/" || is_within(home, "/usr") || in_base_system(home) ? fs::path() : home;
}

fs::path trace_links(const fs::path& path, std::map<fs::path, fs::path>& links) {
    fs::path place = "/";
    for (const auto& part : path.relative_path()) {
        place = part == ".." ? place.parent_path() : part.empty() || part == "." ? place : place / part;
        if (fs::is_symlink(place)) {
            place = trace_links(place.parent_path() / (links[place] = fs::read_symlink(place)), links);
        }
    }
    return place;
}

Project survey_project(const fs::path& working_folder, const fs::path& recipe_folder,
                       const Variables& caller) {
    const auto home = real_home(caller);
    Project project;
    std::set<fs::path> tops;
    for (const auto& folder : {working_folder, real_path(recipe_folder)}) {
        project.top = repository_of(folder, home);
        if (const auto& top = project.top; !top.empty()) {
            tops.insert(top);
            if (const auto git = git_folder(top); path_exists(git / "HEAD")) {
                add_once(project.folders, git);
            }
        }
        if (!folder.empty() && !is_too_wide(folder, home)) {
            tops.insert(folder);
            project.top = project.top.empty() ? folder : project.top;
        }
    }
    if (!is_system(working_folder)) {
        add_once(project.folders, working_folder);
    }
    for (const auto& top : tops) {
        add_once(project.folders, top);
    }
    for (const auto& top : tops) {
        follow_links(top, deepest_link, caller, project);
    }
    // Jobs are given absolute paths that start as the caller's shell spells these.
    for (const fs::path spelt : {value_of(caller, "PWD"), value_of(caller, "HOME")}) {
        if (spelt.is_absolute() && !real_path(spelt).empty()) {
            trace_links(spelt, project.links);
        }
    }
    if (working_folder == home) {
        follow_links(home, 1, caller, project);
    }
    return project;
}

} // namespace gpuenv::sandbox
