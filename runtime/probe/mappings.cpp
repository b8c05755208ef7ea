#include "probe/mappings.hpp"

#include "probe/process.hpp"

#include <unistd.h>

#include <cstdlib>

namespace gpuenv::probe {
namespace {

fs::path resolved(const std::string& path) {
    std::error_code error;
    const fs::path real = fs::canonical(path, error);
    return error ? fs::path(path) : real;
}

/// One process's log holds several programs when it calls exec. Each initialises libc once, before its other
/// libraries, which marks where it starts.
void parse_log(const std::string& log, std::vector<ProgramFiles>& programs) {
    programs.emplace_back();
    std::string last_tried;
    for (const std::string& line : words(log, "\n")) {
        if (const auto tried = after(line, "trying file=")) {
            last_tried = *tried;
        } else if (const auto initialised = after(line, "calling init: ")) {
            if (initialised->ends_with("/libc.so.6")) {
                programs.back().rejected.clear();
                programs.emplace_back();
            }
            const fs::path file = resolved(*initialised);
            programs.back().rejected.erase(file);
            programs.back().loaded.insert(file);
        } else if (line.ends_with("generating link map")) {
            std::string name = after(line, "file=").value_or("");
            name = name.substr(0, name.rfind(" ["));
            programs.back().rejected.insert(resolved(after(name, "/") ? name : last_tried));
        }
    }
}

} // namespace

std::set<fs::path> executable_files(const Strings& maps) {
    constexpr std::string_view deleted = " (deleted)";
    std::set<fs::path> files;
    for (const std::string& line : maps) {
        const Strings fields = words(line, " ");
        if (fields.size() < 6 || !after(fields[1], "x") || !fields[5].starts_with('/')) {
            continue;
        }
        const std::string path = line.substr(line.find('/'));
        files.insert(path.substr(0, path.size() - (path.ends_with(deleted) ? deleted.size() : 0)));
    }
    return files;
}

std::optional<fs::path> temporary_parent(const Variables& environment) {
    for (const std::string& parent :
         Strings{value_of(environment, "TMPDIR"), "/tmp", "/var/tmp", "/dev/shm"}) {
        if (std::error_code ignored; parent.starts_with('/') && fs::is_directory(parent, ignored) &&
                                     access(parent.c_str(), W_OK | X_OK) == 0) {
            return full_path(parent);
        }
    }
    return std::nullopt;
}

LoaderLog::LoaderLog(Variables& environment) {
    const auto parent =
        value_of(environment, "LD_DEBUG").empty() ? temporary_parent(environment) : std::nullopt;
    if (std::string name = parent.value_or("") / "gpuenv-probe-XXXXXX";
        parent && mkdtemp(name.data()) != nullptr) {
        folder_ = name;
        environment["LD_DEBUG"] = "files,libs";
        environment["LD_DEBUG_OUTPUT"] = folder_ / "loader";
    }
}

LoaderLog::~LoaderLog() {
    if (std::error_code ignored; !folder_.empty()) {
        fs::remove_all(folder_, ignored);
    }
}

std::vector<ProgramFiles> LoaderLog::programs() const {
    std::vector<ProgramFiles> programs;
    std::error_code ignored;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder_, ignored)) {
        parse_log(try_read_file(entry.path()).value_or(""), programs);
    }
    return programs;
}

} // namespace gpuenv::probe
