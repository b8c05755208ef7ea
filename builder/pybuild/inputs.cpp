#include "pybuild/inputs.hpp"

#include "support/json.hpp"

#include <sys/inotify.h>
#include <unistd.h>

#include <array>
#include <cstring>

namespace gpuenv::pybuild {
namespace {

const Strings source_endings{".py", ".pyi", ".pyx", ".pxd", ".c",  ".cc",   ".cpp", ".cu",
                             ".h",  ".hpp", ".cuh", ".rs",  ".in", ".toml", ".cfg"};

/// Any file in or below a folder that the build read from, the top apart, and source files where a build
/// looks for a new module or package: in a folder on the way to those, or one level down.
std::string candidates_among(const Strings& paths, const Inputs& inputs) {
    const auto& opened = inputs.files;
    std::set<std::string_view> folders;
    std::set<std::string_view> searched{""};
    for (const auto& [path, state] : opened) {
        folders.insert(dir_name(path));
        for (auto above = dir_name(path); !above.empty();) {
            searched.insert(above = dir_name(above));
        }
    }
    Hasher hasher;
    for (const auto& path : paths) {
        auto folder = dir_name(path);
        while (!folder.empty() && !folders.contains(folder)) {
            folder = dir_name(folder);
        }
        const bool is_source = std::ranges::any_of(
            source_endings, [&](const std::string& ending) { return path.ends_with(ending); });
        if (path.ends_with(".py") && std::ranges::any_of(inputs.live, [&](const std::string& place) {
                return place.empty() || path.starts_with(place + "/");
            })) {
            continue;
        }
        if (!folder.empty() || (is_source && searched.contains(dir_name(dir_name(path))))) {
            hasher.update(path + '\0');
        }
    }
    return hasher.finish().hex();
}

} // namespace

OpenWatch::OpenWatch(const Tree& tree, const fs::path& copy)
    : events_(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) {
    std::set<std::string_view> folders;
    for (const auto& member : tree.members) {
        folders.insert(dir_name(member.path));
    }
    for (const auto folder : folders) {
        folders_[::inotify_add_watch(events_.number(), (copy / folder).c_str(), IN_OPEN)] = folder;
    }
}

std::optional<Strings> OpenWatch::opened() const {
    std::set<std::string> paths;
    bool complete = !folders_.contains(-1);
    std::array<char, 65536> buffer{};
    for (ssize_t size = 0; complete && (size = ::read(events_.number(), buffer.data(), buffer.size())) > 0;) {
        inotify_event event{};
        for (std::size_t at = 0; std::cmp_less(at, size); at += sizeof event + event.len) {
            std::memcpy(&event, &buffer.at(at), sizeof event);
            complete &= (event.mask & IN_Q_OVERFLOW) == 0;
            if (event.mask == IN_OPEN && event.len != 0) {
                paths.insert(join_path(folders_.at(event.wd), &buffer.at(at + sizeof event)));
            }
        }
    }
    // Every build opens something, so a file system that reports nothing cannot report.
    return complete && !paths.empty() ? std::optional(Strings(paths.begin(), paths.end())) : std::nullopt;
}

Inputs Inputs::of(const Tree& tree, const std::optional<Strings>& opened, const sources::Origins& origins) {
    Inputs inputs;
    for (const auto& member : tree.members) {
        if (!opened || !member.link.empty() || std::ranges::binary_search(*opened, member.path)) {
            inputs.files[member.path] = tree.states.at(member.path);
        }
    }
    for (const auto& [top, origin] : origins) {
        const auto place = join_path(tree.project, origin.place);
        inputs.live.push_back(place);
        for (const auto& file : origin.files) {
            inputs.files.erase(join_path(place, cut(file, "/").second));
        }
    }
    const auto paths = mapped(tree.states, [](const auto& entry) { return entry.first; });
    inputs.candidates = candidates_among(paths, inputs);
    return inputs;
}

Inputs Inputs::from_json(const Json& json) {
    Inputs inputs{{}, json.at("candidates"), json.value("live", Strings())};
    for (const auto& file : json.at("files")) {
        inputs.files[file.at(0)] = {file.at(1), file.at(2)};
    }
    return inputs;
}

Json Inputs::to_json() const {
    Json json{{"candidates", candidates}, {"live", live}, {"files", Json::array()}};
    for (const auto& [path, state] : files) {
        json["files"].push_back(Json::array({path, state.status, state.digest}));
    }
    return json;
}

bool Inputs::hold_for(const fs::path& folder, const Variables& caller) const {
    return std::ranges::all_of(files,
                               [&](const auto& file) {
                                   const auto& [path, state] = file;
                                   return status_of(folder / path) == state.status ||
                                          state_of(folder / path).digest == state.digest;
                               }) &&
           candidates_among(list_folder(folder, caller), *this) == candidates;
}

} // namespace gpuenv::pybuild
