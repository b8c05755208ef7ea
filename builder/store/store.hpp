// store/v1/SHA256/ holds `files/`, the unpacked archive, and `manifest`. An entry is put together
// in a temporary folder and appears by one rename, after its checksum has matched. Its libraries
// already carry the edits that depend on the archive alone, so that prefixes can share them. Only one
// platform's binaries are inspected and edited, so the entries for any but the usual one end in its name.
#pragma once

#include "fetch/client.hpp"
#include "store/contents.hpp"
#include "store/neighbours.hpp"

#include <atomic>
#include <mutex>

namespace gpuenv::store {

struct Wanted {
    sources::Artifact artifact;
    sources::Source* source;
    bool with_originals = false; ///< for an archive with edited files; an entry that lacks them is replaced
    bool may_ask_for_files = false; ///< the server's word may stand in for a digest of its files
};

class Store {
public:
    /// `read_only` is another cache, whose entries are used where they are.
    Store(const fs::path& cache, fetch::Client& client, Progress& progress, fs::path read_only = {},
          Variables caller = {}, platform::Platform platform = platform::native)
        : root_(cache / "store" / "v1"), read_only_(std::move(read_only)), client_(client),
          progress_(progress), neighbours_(std::move(caller)), platform_(platform) {}

    /// The contents of each archive, in the order asked for; missing ones are fetched in parallel.
    std::vector<std::shared_ptr<const Contents>> fetch(const std::vector<Wanted>& wanted);

private:
    std::shared_ptr<const Contents> find(const Wanted& wanted, bool warn = false) const;
    std::shared_ptr<const Contents> download(const Wanted& wanted, const std::atomic<bool>& give_up);
    /// Null when the machine has no copy of it that passes.
    std::shared_ptr<const Contents> adopt(const Wanted& wanted, const std::atomic<bool>& give_up);
    std::shared_ptr<const Contents> adopt_tree(const Wanted& wanted, const fs::path& dist_info);
    /// Null when it is not the archive that is wanted.
    std::shared_ptr<const Contents> unpack_file(const Wanted& wanted, const fs::path& file,
                                                const std::atomic<bool>& give_up);
    std::shared_ptr<const Contents> unpack(const Wanted& wanted, Stream& bytes,
                                           const std::atomic<bool>& give_up);
    /// Moves a checked entry to `folder`.
    std::shared_ptr<const Contents> admit(const Wanted& wanted, Contents contents, const fs::path& folder);
    /// Apart from the archive's own, so that it serves only a lock that has the same digest of files.
    fs::path adopted_folder(const sources::Artifact& artifact) const;
    fs::path entry_folder(const sources::Artifact& artifact, const Sha256& sha256) const;
    fs::path digest_note(const Wanted& wanted) const;
    std::optional<Sha256> digest_of(const Wanted& wanted) const;

    fs::path root_;
    fs::path read_only_;
    fetch::Client& client_;
    Progress& progress_;
    Neighbours neighbours_;
    platform::Platform platform_;
    mutable std::mutex mutex_;
    std::vector<fs::path> new_notes_;
};

} // namespace gpuenv::store
