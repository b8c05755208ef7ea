// The work folder is laid out as common/swap.hpp says. After an exchange, its `new` holds the old prefix. It
// also has three notes: `destination`; `swapped`, from when the user's files may be in it; and `rescued`,
// from when they are out again and it may be removed.
#include "prefix/staging.hpp"

#include "common/hold.hpp"
#include "common/ownership.hpp"
#include "common/swap.hpp"
#include "prefix/places.hpp"
#include "prefix/turn.hpp"

#include <fcntl.h>
#include <unistd.h>

namespace gpuenv::prefix {
namespace {

using common::Hold;

/// Keeps jobs from starting in a prefix until the result is closed.
Descriptor close_gate(const fs::path& prefix) {
    Descriptor record(::open((prefix / record_file).c_str(), O_RDWR | O_CLOEXEC));
    common::set_lock(record.number(), Hold::gate, common::Lock::exclusive);
    return record;
}

fs::path make_work_folder(const fs::path& base, const fs::path& destination) {
    auto work = base.parent_path() / (work_stem(base) + random_suffix());
    make_folders(work);
    common::write_mark(work, ".gitignore");
    write_new_file(work / "destination", destination.filename().string());
    return work;
}

std::vector<fs::path> work_folders(const fs::path& base) {
    return children_of(base.parent_path(), {work_stem(base) + "*"});
}

bool has_job(const fs::path& work) {
    return common::is_held(work / "new", Hold::files) || common::is_held(work / "old", Hold::files);
}

void remove_marks(const fs::path& prefix) {
    for (const auto& [name, text] : common::disposable_marks) {
        if (common::has_mark(prefix, name)) {
            fs::remove(prefix / name);
        }
    }
}

/// "six 1.16.0", or an egg's "six 1.16.0-py3.9", as a word for the shell.
std::string as_pin(const std::string& title) {
    const auto [name, version] = cut(title, " ");
    return shell_word(fmt::format("{}{}{}", name, version.empty() ? "" : "==", cut(version, "-").first));
}

void report(const common::Rescued& rescued, const fs::path& prefix, std::vector<Finding>& findings) {
    if (!rescued.packages.empty()) {
        findings.push_back(Finding::warning(
            Code::packages_removed,
            fmt::format("these were installed into {} by hand, and are gone now: {}", prefix.string(),
                        prose_list(rescued.packages, "and", 100)),
            "to keep them, run: gpuenv add " + join(mapped(rescued.packages, as_pin), " "), prefix.string()));
    }
    if (!rescued.saved.empty()) {
        findings.push_back(Finding::warning(
            Code::files_saved,
            fmt::format("files that you had changed in {} are now in {}\n{}", prefix.string(),
                        rescued.saved_in.string(), prose_list(rescued.saved)),
            "delete that folder when you no longer need them", rescued.saved_in.string()));
    }
    if (!rescued.kept.empty()) {
        findings.push_back(Finding::note(
            Code::files_kept,
            fmt::format("kept your own files in {}: {}", prefix.string(), prose_list(rescued.kept)), {},
            prefix.string()));
    }
}

void rescue(const fs::path& outgoing, const fs::path& destination, const fs::path& base,
            std::vector<Finding>& findings) {
    const auto rescued = common::rescue(outgoing, destination, saved_of(base));
    if (!rescued.kept.empty()) {
        remove_marks(destination);
    }
    for (const auto& path : common::is_held(outgoing, Hold::files) ? rescued.kept : Strings()) {
        using Copy = fs::copy_options;
        std::error_code ignored; // the job loses sight of what cannot be linked
        fs::copy(destination / path, outgoing / path, Copy::recursive | Copy::create_hard_links, ignored);
    }
    report(rescued, destination, findings);
}

/// Takes a work folder as far towards its removal as running jobs allow.
std::vector<Finding> finish(const fs::path& work, const fs::path& base) {
    std::vector<Finding> findings;
    try {
        if (path_exists(work / "swapped") && !path_exists(work / "rescued")) {
            const auto destination = work.parent_path() / read_file(work / "destination");
            if (common::is_swapping(work)) {
                common::swap_entries(destination, work);
            }
            for (const auto& outgoing : children_of(work, {"new", "old"})) {
                rescue(outgoing, destination, base, findings);
            }
            fs::rename(work / "swapped", work / "rescued");
        }
    } catch (const std::exception& error) {
        findings.push_back(
            Finding::warning(Code::files_saved,
                             fmt::format("the old prefix stays in {}, since files of yours may be in it\n{}",
                                         work.string(), error.what()),
                             "take out what you need, and delete that folder", work.string()));
        return findings;
    }
    if (!has_job(work)) {
        std::error_code ignored;
        fs::remove_all(work, ignored);
    }
    return findings;
}

/// An exchange takes the folder itself away, from a job's sandbox and from a shell that is in it.
bool must_stay(const fs::path& destination, const fs::path& base) {
    std::error_code ignored;
    return common::is_held(destination, Hold::files) || fs::equivalent(destination, ".", ignored) ||
           std::ranges::any_of(work_folders(base), has_job);
}

} // namespace

void claim_destination(const fs::path& destination) {
    if (std::error_code failed;
        path_exists(destination) && !is_prefix(destination) &&
        !(fs::is_directory(destination, failed) && fs::is_empty(destination, failed))) {
        throw Error(Code::bad_prefix,
                    fmt::format("{} is in the way, and gpuenv did not make it", destination.string()),
                    "move it away, or choose another place with --prefix");
    }
    refuse_newer(destination);
}

void refuse_in_use(const fs::path& destination) {
    if (common::is_held(destination, Hold::path)) {
        throw Error(Code::prefix_in_use,
                    fmt::format("a job is running in {} that a new prefix there would break: it has no "
                                "sandbox, or may write there",
                                destination.string()),
                    "wait for the job to end, or choose another place with --prefix");
    }
}

Staging::Staging(const fs::path& base, fs::path destination)
    : base_(base), destination_(std::move(destination)), work_(make_work_folder(base, destination_)),
      in_use_(File::try_lock(work_)), graft_(work_ / "new", destination_) {}

Staging::~Staging() {
    try {
        if (!kept_) {
            swap_back();
            finish(work_, base_);
        }
    } catch (const std::exception&) {
        return; // the failure that led here is the one to report, and the next build collects the rest
    }
}

void Staging::mark_disposable(bool is_cache) const {
    const auto names = is_cache ? Strings{".gitignore", "CACHEDIR.TAG"} : Strings{".gitignore"};
    for (const auto& name : names) {
        if (!path_exists(destination_ / name) || common::has_mark(destination_, name)) {
            common::write_mark(folder(), name);
        }
    }
}

void Staging::check_room() const {
    const auto taken = is_prefix(destination_) ? common::clashes(destination_, folder()) : Strings();
    if (!taken.empty()) {
        throw Error(Code::bad_prefix,
                    fmt::format("the new prefix would replace files in {} that gpuenv did not make\n{}",
                                destination_.string(), prose_list(taken)),
                    "move them away, or choose another place with --prefix");
    }
}

void Staging::swap_in() {
    if (swap_ != Swap::none) {
        return;
    }
    const auto gate = close_gate(destination_);
    claim_destination(destination_); // a long build leaves time for something to appear there
    refuse_in_use(destination_);
    write_new_file(work_ / "swapped", "");
    if (!path_exists(destination_)) {
        rename_path(work_ / "new", destination_);
        swap_ = Swap::moved;
        return;
    }
    // The user's own entries at the top never move, since programs may be writing to them.
    const auto ours = common::Ownership(destination_, folder()).top_names();
    const bool is_shared = !std::ranges::includes(ours, names_in(destination_));
    if (std::error_code ignored; is_shared || fs::equivalent(destination_, ".", ignored)) {
        remove_marks(folder());
    }
    if (!is_shared && !must_stay(destination_, base_) && try_exchange(work_ / "new", destination_)) {
        swap_ = Swap::exchanged;
        return;
    }
    common::swap_entries(destination_, work_);
    swap_ = Swap::by_entries;
}

bool Staging::reserve_for_graft() {
    auto gate = close_gate(destination_);
    make_folders(scratch() / "a");
    make_folders(scratch() / "b");
    if (common::is_held(destination_, Hold::files) || !try_exchange(scratch() / "a", scratch() / "b")) {
        return false;
    }
    closed_gates_.push_back(std::move(gate));
    return true;
}

void Staging::graft() {
    closed_gates_.push_back(close_gate(folder()));
    swap_ = Swap::grafted;
    graft_.move_in();
}

void Staging::swap_back() {
    if (swap_ == Swap::grafted) {
        graft_.move_out();
        write_new_file(work_ / "swapped", ""); // the user may have saved something among the additions
    } else if (swap_ == Swap::moved) {
        rename_path(destination_, work_ / "new");
    } else if (swap_ == Swap::exchanged) {
        swap_into_place(work_ / "new", destination_);
    } else if (swap_ == Swap::by_entries) {
        rename_path(work_ / "old", work_ / "new");
        common::swap_entries(destination_, work_);
    }
}

std::vector<Finding> Staging::keep() {
    kept_ = true;
    if (swap_ == Swap::grafted) {
        graft_.keep();
        closed_gates_.clear();
    }
    if (swap_ != Swap::none && base_.parent_path().filename() == common::own_folder) {
        common::write_mark(base_.parent_path(), ".gitignore");
    }
    return finish(work_, base_);
}

std::vector<Finding> collect(const fs::path& base) {
    std::vector<Finding> findings;
    for (const auto& work : work_folders(base)) {
        // Where there are no locks, the turn means nothing and another build may be using it.
        if (const auto abandoned = File::try_lock(work)) {
            append(findings, finish(work, base));
        }
    }
    return findings;
}

std::vector<Finding> tidy(const fs::path& base, const fs::path& in_use) {
    auto spares = in_use.empty() ? std::vector<fs::path>() : spares_of(base);
    std::erase(spares, in_use);
    if ((spares.empty() && work_folders(base).empty()) || ::access(base.parent_path().c_str(), W_OK) != 0 ||
        Turn::is_taken(base)) {
        return {};
    }
    const Turn turn(base, [] {});
    for (const auto& spare : spares) {
        if (const auto gate = close_gate(spare); is_prefix(spare) && !must_stay(spare, base)) {
            const auto work = make_work_folder(base, in_use);
            write_new_file(work / "swapped", "");
            rename_path(spare, work / "new");
        }
    }
    return collect(base);
}

} // namespace gpuenv::prefix
