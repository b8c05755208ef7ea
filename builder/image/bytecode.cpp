#include "image/bytecode.hpp"

#include "common/process.hpp"
#include "common/relative_path.hpp"
#include "image/blob.hpp"
#include "store/cache.hpp"
#include "support/bytes.hpp"
#include "support/workers.hpp"

namespace gpuenv::image {
namespace {

constexpr std::string_view script =
#include "embedded/compile.py.inc"
    ;

/// A package of thousands of files is compiled in parts, so that it does not keep one core busy alone.
constexpr std::size_t most_sources_a_job = 400;

struct Job {
    std::size_t group;
    std::vector<const Entry*> sources = {};
    fs::path folder = {};
};

std::vector<Job> list_jobs(const std::vector<const std::vector<Entry>*>& groups, const Compiler& compiler,
                           const fs::path& root) {
    std::vector<Job> jobs;
    for (std::size_t i = 0; i < groups.size(); ++i) {
        for (const auto& entry : *groups[i]) {
            if (entry.kind != Entry::Kind::file || !entry.path.ends_with(".py") ||
                !contains(entry.path, "/lib/python" + compiler.series + "/")) {
                continue;
            }
            if (jobs.empty() || jobs.back().group != i || jobs.back().sources.size() == most_sources_a_job) {
                jobs.push_back({i});
            }
            jobs.back().sources.push_back(&entry);
        }
    }
    for (auto& job : jobs) {
        Hasher hasher;
        hasher.update(script);
        hasher.update(compiler.identity);
        for (const auto* source : job.sources) {
            hasher.update(source->fingerprint());
        }
        job.folder = root / hasher.finish().hex();
    }
    return jobs;
}

void write_listing(const Job& job, const fs::path& file) {
    std::string listing;
    for (const auto* entry : job.sources) {
        auto source = entry->source;
        if (source.empty()) {
            source = fmt::format("{}-{}", file.string(), listing.size());
            write_new_file(source, entry->bytes);
        }
        listing += fmt::format("{}{}/{}{}", source, '\0', entry->path, '\0');
    }
    write_new_file(file, listing);
}

void run_jobs(const std::vector<const Job*>& jobs, const Compiler& compiler, const fs::path& root) {
    const TempFolder staging(root / "partial", "");
    auto command = compiler.interpreter();
    append(command, {"-sSB", "-Wignore", "-c", std::string(script), std::to_string(core_count())});
    for (std::size_t i = 0; i < jobs.size(); ++i) {
        command.push_back(std::to_string(i));
        write_listing(*jobs[i], staging.path() / command.back());
    }
    const auto finished = run_to_end(
        {command, {{"PYTHONHASHSEED", "0"}, {"PYTHONUTF8", "1"}, {"LC_ALL", "C"}}, staging.path()});
    if (finished.status != 0) {
        throw Error(
            Code::bytecode_failed,
            std::string(
                trim(fmt::format("the environment's Python ended with status {} while compiling bytecode\n{}",
                                 finished.status, finished.errors))),
            "keep the cache on a disk that has room and lets programs run, or build with --no-bytecode");
    }
    for (std::size_t i = 0; i < jobs.size(); ++i) {
        const auto entry = staging.path() / fmt::format("{}.entry", i);
        make_folders(entry);
        rename_path(staging.path() / fmt::format("{}.out", i), entry / "blob");
        seal(entry / "blob");
        if (!is_sealed(jobs[i]->folder / "blob")) {
            swap_into_place(entry, jobs[i]->folder);
        }
    }
}

void add_results(const Job& job, const Compiler& compiler, std::vector<Entry>& entries) {
    store::mark_used(job.folder);
    const auto blob = job.folder / "blob";
    const auto file = File::open(blob);
    const auto ending = fmt::format("cpython-{}.pyc", replace_all(compiler.series, ".", ""));
    std::uint64_t offset = 0;
    for (const auto* source : job.sources) {
        const auto size = read_at<std::uint32_t>(file.read_at(offset, 4), 0);
        const auto name = base_name(source->path);
        if (size != 0) {
            entries.push_back({.path = fmt::format("{}/__pycache__/{}{}", dir_name(source->path),
                                                   name.substr(0, name.size() - 2), ending),
                               .source = blob.string(),
                               .offset = offset + 4,
                               .size = size,
                               .identity = job.folder.filename().string()});
        }
        offset += 4 + size;
    }
}

} // namespace

std::vector<std::vector<Entry>> compile_groups(const std::vector<const std::vector<Entry>*>& groups,
                                               const Compiler& compiler, const fs::path& cache,
                                               Progress& progress) {
    const auto root = cache / "bytecode" / "v1";
    const auto jobs = list_jobs(groups, compiler, root);
    std::vector<const Job*> missing;
    std::size_t count = 0;
    for (const auto& job : jobs) {
        if (!is_sealed(job.folder / "blob")) {
            missing.push_back(&job);
            count += job.sources.size();
        }
    }
    if (!missing.empty()) {
        progress.step(fmt::format("Compiling {} Python files", count));
        run_jobs(missing, compiler, root);
    }
    std::vector<std::vector<Entry>> compiled(groups.size());
    for (const auto& job : jobs) {
        add_results(job, compiler, compiled[job.group]);
    }
    return compiled;
}

} // namespace gpuenv::image
