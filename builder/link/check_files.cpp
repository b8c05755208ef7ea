#include "link/verdict.hpp"

namespace gpuenv::link {
namespace {

void check_overlap(const Environment& environment, const Overlap& overlap, Verdict& verdict) {
    const auto& [kept, lost, paths, breaks_code] = overlap;
    auto message =
        fmt::format("{} and {} both install {}{}, with different contents", lost->title(), kept->title(),
                    paths.front(), paths.size() > 1 ? fmt::format(" and {} more", paths.size() - 1) : "");
    if (breaks_code) {
        for (const auto* package : {lost, kept}) {
            message += "\n" + join(environment.lock.chain_to(package->pin), "; ");
        }
    } else {
        message += fmt::format("\nthose of {} are kept", kept->pin.artifact.name);
    }
    verdict.report(*lost,
                   {breaks_code ? Severity::error : Severity::note, Code::file_conflict, message,
                    paths.front(), breaks_code ? "leave one of the two out with `exclude`" : ""},
                   kept);
}

/// Such scripts assume conda's own layout and variables, and could do anything.
void check_scripts(const Package& package, Verdict& verdict) {
    Strings scripts;
    for (const auto& file : package.layout.files) {
        if (any_glob_matches({"etc/conda/activate.d/*.sh", "bin/.*-post-link.sh"}, file.path)) {
            scripts.push_back(file.path);
        }
    }
    if (!scripts.empty()) {
        verdict.report(package,
                       {package.pin.is_direct() ? Severity::warning : Severity::note, Code::scripts_skipped,
                        fmt::format("{} has scripts that conda would run, and gpuenv does not\n{}",
                                    package.title(), prose_list(scripts)),
                        scripts.front(), "if it needs a variable that they set, set that under `env`"});
    }
}

bool is_linked_to(const Survey& survey, const Node& library) {
    return std::ranges::any_of(survey.roots, [&](const Root& root) {
        return root.reach == Reach::certain && root.object->node != &library &&
               std::ranges::count(root.process->objects(), &library, &Loaded::node) != 0;
    });
}

} // namespace

void check_files(const Survey& survey, const Strings& folders, Verdict& verdict) {
    const auto& environment = survey.environment;
    for (const auto& overlap : environment.overlaps) {
        check_overlap(environment, overlap, verdict);
    }
    for (const auto& package : environment.packages) {
        if (package.is(Ecosystem::conda)) {
            check_scripts(package, verdict);
        }
        for (const auto* binary : package.binaries) {
            const auto& path = Environment::own_path(*binary);
            const auto& soname = binary->facts->soname;
            if (any_glob_matches(environment.knowledge.driver_libraries, soname) &&
                (has(folders, dir_name(binary->path)) || is_linked_to(survey, *binary))) {
                verdict.report(
                    package,
                    Finding::error(Code::bundled_driver,
                                   fmt::format("{} has its own {}, which would hide the host's driver\nin {}",
                                               package.title(), soname, path),
                                   "leave that package out", binary->path));
            }
            if (package.contents->binaries.at(path).stack_cleared) {
                verdict.report(package,
                               Finding::note(Code::executable_stack,
                                             fmt::format("{} asked for an executable stack, which glibc 2.41 "
                                                         "refuses; the flag was cleared\nin {}",
                                                         package.title(), path),
                                             {}, binary->path));
            }
        }
    }
}

} // namespace gpuenv::link
