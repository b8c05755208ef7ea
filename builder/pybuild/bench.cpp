#include "pybuild/bench.hpp"

#include "store/cache.hpp"
#include "support/json.hpp"
#include "support/workers.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

namespace gpuenv::pybuild {
namespace {

constexpr std::string_view hooks =
#include "embedded/hooks.py.inc"
    ;
constexpr std::string_view compiler =
#include "embedded/compiler.sh.inc"
    ;
const fs::path inside = "/run/gpuenv/build";
constexpr std::size_t lines_shown = 25;

} // namespace

Bench::Bench(const Tree& tree, const fs::path& cache, const Variables& caller,
             const sandbox::LibraryNames& names, bool network)
    : scratch_(store::scratch_folder(cache)), project_(join_path("source", tree.project)) {
    copy_tree(tree, folder("source"));
    for (const auto* name : {"python", "tools", "out", "tmp"}) {
        make_folders(folder(name));
    }
    sandbox::Request request{{scratch_.path(), inside}, inside, {{"PATH", value_of(caller, "PATH")}}, names};
    request.network = network;
    request.devices = false;
    for (const auto& [name, value] : network ? caller : Variables()) {
        if (lower(name).ends_with("_proxy")) {
            proxies_[name] = value;
        }
    }
    if (path_exists(tree.root / ".git")) {
        request.binds.push_back({tree.root / ".git", tree.root / ".git", false});
    }
    // A clone may borrow its objects from another, and a build may ask git for the version.
    const auto objects = tree.root / ".git/objects";
    for (const auto& line : words(try_read_file(objects / "info/alternates").value_or(""), "\n")) {
        if (const auto lender = full_path(objects / line); fs::is_directory(lender)) {
            request.files.push_back(lender);
        }
    }
    sandbox_.emplace(request);
}

std::optional<Finding> Bench::obstacle() const {
    return sandbox_->isolated() ? std::nullopt
                                : std::optional(sandbox_->obstacle(
                                      "source packages were built with the network and your files in reach"));
}

std::string Bench::root(std::string_view name) const {
    return (sandbox_->isolated() ? inside / name : folder(name)).string();
}

std::string Bench::call(const std::string& hook, const Project& project, const Variables& variables,
                        const std::map<std::string, Strings>& settings, const fs::path& log) const {
    for (const auto& name :
         names_in(folder("tools") / "bin", {"cc", "c++", "gcc", "g++", "gfortran", "*-gnu-cc", "*-gnu-c++",
                                            "*-gnu-gcc", "*-gnu-g++"})) {
        make_folders(folder("tools") / "wrappers");
        write_new_file(folder("tools") / "wrappers" / name, compiler, 0755);
    }
    Strings command{root("python") + "/bin/python", "-c",           std::string(hooks), hook, root("out"),
                    Json(settings).dump(),          project.backend};
    append(command, project.backend_path);
    auto launch = sandbox_->launch(command);
    launch.folder = root(project_);
    launch.variables = variables;
    launch.variables.insert(proxies_.begin(), proxies_.end());
    launch.variables.insert(
        {{"PATH", fmt::format("{0}/bin:{1}/wrappers:{1}/bin:/usr/bin:/bin", root("python"), root("tools"))},
         {"HOME", root("tmp")},
         {"TMPDIR", root("tmp")},
         {"LANG", "C.UTF-8"},
         {"TZ", "UTC"},
         {"PYTHONHASHSEED", "0"},
         {"PYTHONUNBUFFERED", "1"},
         {"SOURCE_DATE_EPOCH", std::to_string(build_time)},
         {"MAX_JOBS", std::to_string(core_count())}});
    launch.prepare = [enter = launch.prepare] {
        ::umask(022);
        return enter() && ::dup2(STDOUT_FILENO, STDERR_FILENO) >= 0;
    };
    const auto finished = run_to_end(launch);
    if (finished.status != 0) {
        replace_file(log, finished.output + finished.errors);
        throw Error(Fault::environment,
                    {Finding::error(Code::build_failed,
                                    fmt::format("its build system ended with status {}\n{}", finished.status,
                                                last_lines(finished.output + finished.errors, lines_shown)),
                                    {}, log.string())});
    }
    return read_file(folder("out") / "result");
}

} // namespace gpuenv::pybuild
