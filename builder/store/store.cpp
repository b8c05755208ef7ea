#include "store/store.hpp"

#include "elf/edit.hpp"
#include "fetch/download.hpp"
#include "sources/pypi/file_digest.hpp"
#include "sources/pypi/wheel.hpp"
#include "store/binaries.hpp"
#include "store/cache.hpp"
#include "store/originals.hpp"
#include "store/sharing.hpp"
#include "support/workers.hpp"

#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cmath>
#include <future>
#include <numeric>

namespace gpuenv::store {
namespace {

/// Below this, learning a wheel's files from the server costs as much as the wheel.
constexpr std::uint64_t worth_asking = 500'000;

/// Thrown in the downloads that are dropped because another has failed.
struct GivenUp : std::exception {};

/// Hashes and counts what passes through, and checks it against the artifact at the end.
class Verified final : public Stream {
public:
    Verified(Stream& input, const sources::Artifact& artifact, const std::atomic<bool>& give_up)
        : input_(input), artifact_(artifact), give_up_(give_up) {}

    std::string_view next() override {
        if (give_up_) {
            throw GivenUp();
        }
        const auto chunk = input_.next();
        hasher_.update(chunk);
        size_ += chunk.size();
        if (artifact_.size != 0 && size_ > artifact_.size) {
            throw mismatch(fmt::format("{} bytes", artifact_.size), "more");
        }
        return chunk;
    }

    std::uint64_t size() const { return size_; }

    Sha256 finish() {
        drain();
        const auto actual = hasher_.finish();
        if (artifact_.sha256 && actual != *artifact_.sha256) {
            throw mismatch("SHA-256 " + artifact_.sha256->hex(), "SHA-256 " + actual.hex());
        }
        if (artifact_.size != 0 && size_ != artifact_.size) {
            throw mismatch(fmt::format("{} bytes", artifact_.size), std::to_string(size_));
        }
        return actual;
    }

private:
    Error mismatch(const std::string& expected, const std::string& actual) const {
        return {Code::checksum_mismatch,
                fmt::format("{} does not match its checksum\nexpected {}\nreceived {}", artifact_.file,
                            expected, actual),
                "nothing was installed from it; try again, and if it fails again use another mirror"};
    }

    Stream& input_;
    const sources::Artifact& artifact_;
    const std::atomic<bool>& give_up_;
    Hasher hasher_;
    std::uint64_t size_ = 0;
};

/// There are more downloads than cores, to hide the network's delays. With equal shares of the CPU the
/// largest would end long after the rest, on one core; so each thread's share follows its archive's size.
void yield_to_larger(std::uint64_t size, std::uint64_t largest) {
    constexpr double share_a_step = 1.25; // of Linux's niceness
    constexpr double most_steps = 10;
    const auto steps =
        std::log(static_cast<double>(largest + 1) / static_cast<double>(size + 1)) / std::log(share_a_step);
    ::setpriority(PRIO_PROCESS, ::syscall(SYS_gettid),
                  ::getpriority(PRIO_PROCESS, ::getpid()) + static_cast<int>(std::min(steps, most_steps)));
}

/// No archive says what it unpacks to before it is read. This is less than real ones take, so that no build
/// is refused that would have fitted.
void check_room(const fs::path& store, std::uint64_t archive_bytes) {
    const auto needed = archive_bytes + archive_bytes / 4;
    make_folders(store);
    std::error_code unknown;
    if (const auto space = fs::space(store, unknown);
        !unknown && space.capacity != 0 && space.available < needed) {
        throw Error(Code::disk,
                    fmt::format("{} has {} free, and these {} of archives unpack to at least {}",
                                store.string(), format_bytes(space.available), format_bytes(archive_bytes),
                                format_bytes(needed)),
                    "make room, as with `gpuenv cache prune`, or set GPUENV_CACHE_DIR to a larger disk");
    }
}

std::optional<Sha256> digest_of_files(const sources::Artifact& artifact, const sources::Unpacked& unpacked) {
    const auto record = std::ranges::find_if(unpacked.members, [](const archive::Member& member) {
        return pypi::is_dist_info_file(member.path, "RECORD");
    });
    return artifact.file.ends_with(".whl") && record != unpacked.members.end()
               ? pypi::digest_of_files(unpacked.members, unpacked.read(record->path))
               : std::nullopt;
}

/// Inspects each binary, and gives an ELF file a strict run path and a stack that glibc 2.41 accepts.
void prepare_binaries(const Wanted& wanted, platform::Platform platform, Contents& contents) {
    if (wanted.artifact.is_source()) {
        return;
    }
    Originals originals;
    // Every Python's site-packages is equally deep, which is all that confining a path depends on.
    for (const auto& placed : wanted.source->layout(wanted.artifact, contents, {"3", platform}).files) {
        const auto file = contents.root / placed.member->path;
        auto facts = may_be_binary(*placed.member, platform) ? inspect(file, platform) : std::nullopt;
        if (!facts) {
            continue;
        }
        Binary binary{*facts, facts->run_path, facts->executable_stack && !facts->program};
        binary.facts.run_path =
            binary::RunPath{binary::RunPath::Tag::rpath, facts->run_path.entries}.confined(
                dir_name(placed.path));
        std::erase_if(binary.facts.run_path.entries,
                      [](const std::string& entry) { return base_name(normal_path(entry)) == "stubs"; });
        binary.facts.executable_stack &= !binary.stack_cleared;
        if (binary.edited()) {
            auto& member = contents.members[placed.member - contents.members.data()];
            RunningCrc crc{member.crc, member.size};
            originals[member.path] = {member.size,
                                      elf::apply({binary.facts.run_path, binary.stack_cleared}, file, &crc)};
            member.crc = crc.value;
            member.size = crc.size;
        }
        contents.binaries.emplace(placed.member->path, std::move(binary));
    }
    if (!originals.empty()) {
        write_originals(contents, originals);
    }
}

} // namespace

fs::path Store::entry_folder(const sources::Artifact& artifact, const Sha256& sha256) const {
    const auto* nvidia = artifact.from<sources::FromNvidia>();
    const auto major = nvidia != nullptr ? nvidia->cuda_major : 0;
    return root_ / (sha256.hex() + (nvidia != nullptr && nvidia->keep_static ? "-static" : "") +
                    (major != 0 ? fmt::format("-cuda{}", major) : "") + suffix("-", platform_));
}

fs::path Store::adopted_folder(const sources::Artifact& artifact) const {
    return root_ / fmt::format("{}-{}{}", artifact.sha256.value().hex(), artifact.files.value().hex(),
                               suffix("-", platform_));
}

/// For an archive whose index gives no digest: the file that remembers the one we computed.
fs::path Store::digest_note(const Wanted& wanted) const {
    return root_ / "by-address" / Sha256::of(wanted.source->locate(wanted.artifact).str()).hex();
}

std::optional<Sha256> Store::digest_of(const Wanted& wanted) const {
    if (wanted.artifact.sha256) {
        return wanted.artifact.sha256;
    }
    const auto note = digest_note(wanted);
    const std::scoped_lock turn(mutex_);
    // An index never replaces a file, but what lies at any other address may have changed since the last run.
    return !wanted.artifact.from<sources::FromAddress>() || client_.offline() || has(new_notes_, note)
               ? Sha256::try_parse(try_read_file(note).value_or(""))
               : std::nullopt;
}

std::shared_ptr<const Contents> Store::find(const Wanted& wanted, bool warn) const {
    const auto sha256 = digest_of(wanted);
    if (!sha256) {
        return nullptr;
    }
    const auto folder = entry_folder(wanted.artifact, *sha256);
    for (const auto& place :
         {folder, read_only_.empty() ? fs::path() : read_only_ / "store" / "v1" / folder.filename(),
          wanted.artifact.files ? adopted_folder(wanted.artifact) : fs::path()}) {
        auto contents = place.empty() ? std::nullopt : read_entry(place);
        if (!contents || (wanted.with_originals && !read_originals(*contents))) {
            continue;
        }
        const auto damaged = damaged_members(*contents, Scrutiny::suspects);
        if (damaged.empty()) {
            mark_used(place);
            return std::make_shared<Contents>(std::move(*contents));
        }
        if (warn) {
            progress_.step(fmt::format("{} of {} was changed in the store, so it is fetched again; `gpuenv "
                                       "cache verify` names the prefixes that share it",
                                       damaged.front(), wanted.artifact.file));
        }
    }
    return nullptr;
}

std::shared_ptr<const Contents> Store::download(const Wanted& wanted, const std::atomic<bool>& give_up) {
    const auto& artifact = wanted.artifact;
    make_folders(root_ / "locks");
    const auto turn = File::lock(root_ / "locks" / Sha256::of(artifact.file).hex());
    if (auto arrived = find(wanted)) {
        return arrived;
    }

    if (auto adopted = artifact.sha256 ? adopt(wanted, give_up) : nullptr) {
        return adopted;
    }
    const auto url = wanted.source->locate(artifact);
    if (const auto copy = wanted.source->kept_copy(url); path_exists(copy)) {
        auto contents = unpack_file(wanted, copy, give_up);
        ::unlink(copy.c_str());
        if (contents) {
            progress_.download_advanced(artifact.file, contents->archive_size);
            return contents;
        }
    }
    const fetch::Download::Source source{
        .url = url,
        .size = artifact.size,
        .is_verified = artifact.sha256.has_value(),
        .spool = root_.parent_path().parent_path() / "downloads" / "v1" / Sha256::of(artifact.file).hex(),
        .on_progress = [&](std::uint64_t bytes) { progress_.download_advanced(artifact.file, bytes); }};
    return fetch::read_whole([&] { return std::make_unique<fetch::Download>(client_, source); },
                             [&](Stream& bytes) { return unpack(wanted, bytes, give_up); });
}

std::shared_ptr<const Contents> Store::adopt(const Wanted& wanted, const std::atomic<bool>& give_up) {
    const auto reused = [&](std::shared_ptr<const Contents> contents, const fs::path& from) {
        progress_.download_reused(wanted.artifact.file, contents->archive_size, from.string());
        return contents;
    };
    for (const auto& file : neighbours_.archives_like(wanted.artifact)) {
        // pip's are known only by their size, and unpacking another archive could fail in any way.
        if (auto contents = gpuenv::digest_of(file) == wanted.artifact.sha256
                                ? unpack_file(wanted, file, give_up)
                                : nullptr) {
            return reused(contents, file);
        }
    }
    auto known = wanted;
    const auto trees = wanted.artifact.file.ends_with(".whl") ? neighbours_.trees_like(wanted.artifact)
                                                              : std::vector<fs::path>();
    if (!trees.empty() && !known.artifact.files && wanted.may_ask_for_files && !client_.offline() &&
        (wanted.artifact.size == 0 || wanted.artifact.size > worth_asking)) {
        wanted.source->ask_for_files(known.artifact);
        if (auto earlier = known.artifact.files ? find(known) : nullptr) {
            return reused(earlier, earlier->root);
        }
    }
    for (const auto& dist_info : known.artifact.files ? trees : std::vector<fs::path>()) {
        if (auto contents = give_up ? nullptr : adopt_tree(known, dist_info)) {
            return reused(contents, dist_info.parent_path());
        }
        progress_.detail(
            fmt::format("The files of {} are not those of {}", dist_info.string(), wanted.artifact.file));
    }
    return nullptr;
}

std::shared_ptr<const Contents> Store::adopt_tree(const Wanted& wanted, const fs::path& dist_info) {
    const auto& artifact = wanted.artifact;
    const TempFolder staging(root_ / "partial", "");
    const auto files = staging.path() / "entry" / "files";
    archive::TreeWriter tree(files);
    if (copy_installed(dist_info, tree) != artifact.files) {
        return nullptr;
    }
    Contents contents{{files, tree.members()}, artifact.sha256.value(), artifact.size};
    contents.files = artifact.files;
    return admit(wanted, std::move(contents), adopted_folder(artifact));
}

std::shared_ptr<const Contents> Store::unpack_file(const Wanted& wanted, const fs::path& file,
                                                   const std::atomic<bool>& give_up) {
    FileStream bytes(file);
    try {
        return unpack(wanted, bytes, give_up);
    } catch (const Error& error) {
        if (error.code() != Code::checksum_mismatch) {
            throw;
        }
        return nullptr;
    }
}

std::shared_ptr<const Contents> Store::unpack(const Wanted& wanted, Stream& bytes,
                                              const std::atomic<bool>& give_up) {
    const auto& artifact = wanted.artifact;
    const TempFolder staging(root_ / "partial", "");
    const auto entry = staging.path() / "entry";
    Verified stream(bytes, artifact, give_up);
    archive::TreeWriter tree(entry / "files", [&] { return std::max(artifact.size, stream.size()); });
    try {
        wanted.source->unpack(artifact, stream, tree);
    } catch (Error& error) {
        if (error.code() == Code::bad_archive) {
            stream.finish(); // a wrong checksum is the better explanation
        }
        if (error.code() == Code::bad_archive || error.code() == Code::disk) {
            error.add_context("while unpacking " + artifact.file);
        }
        throw;
    }
    const auto sha256 = stream.finish();
    Contents contents{{entry / "files", tree.members()}, sha256, stream.size()};
    contents.files = digest_of_files(artifact, contents);
    return admit(wanted, std::move(contents), entry_folder(artifact, sha256));
}

std::shared_ptr<const Contents> Store::admit(const Wanted& wanted, Contents contents,
                                             const fs::path& folder) {
    const auto entry = contents.root.parent_path();
    with_context("while inspecting " + wanted.artifact.file,
                 [&] { prepare_binaries(wanted, platform_, contents); });
    replace_file(entry / "manifest", to_manifest(contents));

    if (!wanted.artifact.sha256) {
        const auto note = digest_note(wanted);
        replace_file(note, contents.sha256.hex());
        const std::scoped_lock turn(mutex_);
        new_notes_.push_back(note);
    }
    if (auto same = find(wanted)) {
        return same;
    }
    swap_into_place(entry, folder);
    contents.root = folder / "files";
    share_identical_files(contents);
    return std::make_shared<Contents>(std::move(contents));
}

std::vector<std::shared_ptr<const Contents>> Store::fetch(const std::vector<Wanted>& wanted) {
    std::vector<std::shared_ptr<const Contents>> found(wanted.size());
    parallel_for(wanted.size(), core_count(), [&](std::size_t i) { found[i] = find(wanted[i], true); });
    std::vector<std::size_t> missing;
    for (std::size_t i = 0; i < wanted.size(); ++i) {
        if (!found[i]) {
            missing.push_back(i);
        }
    }
    // Largest first, so that the last minutes are not spent on one archive.
    std::ranges::stable_sort(missing, std::greater(), [&](std::size_t i) { return wanted[i].artifact.size; });
    if (!missing.empty()) {
        const auto bytes =
            std::accumulate(missing.begin(), missing.end(), std::uint64_t{0},
                            [&](std::uint64_t sum, std::size_t i) { return sum + wanted[i].artifact.size; });
        check_room(root_, bytes);
        // One source archive at a time is the solver's reading, and a wheel that was built here has no size.
        if (bytes > 0 && wanted.size() > 1) {
            const bool is_known = std::ranges::all_of(missing, [&](std::size_t i) {
                return wanted[i].artifact.size > 0 || !wanted[i].artifact.reference().empty();
            });
            progress_.step(fmt::format("Downloading {}{} in {} archive{}", is_known ? "" : "at least ",
                                       format_bytes(bytes), missing.size(), missing.size() == 1 ? "" : "s"));
        }
    }
    for (const auto i : missing) {
        progress_.download_queued(wanted[i].artifact.file, wanted[i].artifact.size);
    }

    std::atomic<bool> give_up = false;
    std::exception_ptr failure;
    // Some threads start from the small end, or on a slow link all the small archives would come last, each
    // waiting for its own request.
    const auto from_large_end = std::clamp(2 * core_count(), 6U, 12U);
    constexpr unsigned from_small_end = 2;
    std::deque<std::size_t> waiting(missing.begin(), missing.end());
    const auto take = [&](bool is_large) -> std::optional<std::size_t> {
        const std::scoped_lock turn(mutex_);
        if (waiting.empty()) {
            return std::nullopt;
        }
        const auto i = is_large ? waiting.front() : waiting.back();
        is_large ? waiting.pop_front() : waiting.pop_back();
        return i;
    };
    const auto fetch_one = [&](std::size_t i) {
        yield_to_larger(wanted[i].artifact.size, wanted[missing.front()].artifact.size);
        try {
            if (!give_up) {
                found[i] = download(wanted[i], give_up);
            }
        } catch (...) {
            if (!give_up.exchange(true)) {
                failure = std::current_exception();
            }
        }
        progress_.download_ended(wanted[i].artifact.file, found[i] != nullptr);
    };
    // On threads of their own, since a thread cannot take its priority back.
    std::async(std::launch::async, [&] {
        const auto threads = std::min<std::size_t>(missing.size(), from_large_end + from_small_end);
        parallel_for(threads, threads, [&](std::size_t thread) {
            while (const auto i = take(thread < from_large_end)) {
                fetch_one(*i);
            }
        });
    }).get();
    if (failure) {
        std::rethrow_exception(failure);
    }
    return found;
}

} // namespace gpuenv::store
