// store/v1/SHA256/ holds `files/`, the unpacked archive, and `manifest`. An entry is put together
// in a temporary folder and appears by one rename, after its checksum has matched. Its libraries
// already carry the edits that depend on the archive alone, so that prefixes can share them.
#pragma once

#include "fetch/client.hpp"
#include "store/contents.hpp"

#include <atomic>
#include <mutex>

namespace gpuenv::store {

struct Wanted {
    sources::Artifact artifact;
    sources::Source* source;
    bool with_originals = false; ///< for an archive with edited files; an entry that lacks them is replaced
};

class Store {
public:
    /// `read_only` is another cache, whose entries are used where they are.
    Store(const fs::path& cache, fetch::Client& client, Progress& progress, fs::path read_only = {})
        : root_(cache / "store" / "v1"), read_only_(std::move(read_only)), client_(client),
          progress_(progress) {}

    /// The contents of each archive, in the order asked for; missing ones are fetched in parallel.
    std::vector<std::shared_ptr<const Contents>> fetch(const std::vector<Wanted>& wanted);

private:
    std::shared_ptr<const Contents> find(const Wanted& wanted, bool warn = false) const;
    std::shared_ptr<const Contents> download(const Wanted& wanted, const std::atomic<bool>& give_up);
    /// Null when there is none, or it is not the file that is wanted.
    std::shared_ptr<const Contents> unpack_kept_copy(const Wanted& wanted, const fs::path& copy,
                                                     const std::atomic<bool>& give_up);
    std::shared_ptr<const Contents> unpack(const Wanted& wanted, Stream& bytes,
                                           const std::atomic<bool>& give_up);
    fs::path entry_folder(const sources::Artifact& artifact, const Sha256& sha256) const;
    fs::path digest_note(const Wanted& wanted) const;
    std::optional<Sha256> digest_of(const Wanted& wanted) const;

    fs::path root_;
    fs::path read_only_;
    fetch::Client& client_;
    Progress& progress_;
    mutable std::mutex mutex_;
    std::vector<fs::path> new_notes_;
};

} // namespace gpuenv::store
