#pragma once

#include "common/error.hpp"
#include "prefix/graft.hpp"
#include "support/files.hpp"

namespace gpuenv::prefix {

// All here but tidy() is for the holder of the base's Turn.

/// Refuses a folder that gpuenv did not make, unless it is empty, and one that a later release made.
void claim_destination(const fs::path& destination);
/// Refuses a prefix that a job needs to stay where it is.
void refuse_in_use(const fs::path& destination);

/// A prefix being built beside its destination. Unless keep() is called, the destination ends up as it was.
class Staging {
public:
    Staging(const fs::path& base, fs::path destination);
    Staging(const Staging&) = delete;
    Staging& operator=(const Staging&) = delete;
    ~Staging();

    /// Where the new prefix is now.
    fs::path folder() const { return swap_ == Swap::none ? work_ / "new" : destination_; }
    /// A place for files that go with this object.
    fs::path scratch() const { return work_ / "scratch"; }
    /// Has git pass the new prefix over, and backups too where its place is only ever gpuenv's. The marks go
    /// again if the user's files turn out to be there.
    void mark_disposable(bool is_cache) const;
    /// Refuses a new prefix that has a file where the user has one.
    void check_room() const;
    /// Puts the new prefix at the destination, if it is not there yet.
    void swap_in();
    /// Whether files can be added to the prefix at the destination: it has no job, and the file system can
    /// exchange names. If so, no job starts there until this object is kept or gone.
    bool reserve_for_graft();
    /// In place of swap_in(), where only additions are staged.
    void graft();
    /// Makes swap_in() or graft() final, and tells what became of the files that gpuenv had not put in the
    /// old prefix.
    std::vector<Finding> keep();

private:
    enum class Swap { none, moved, exchanged, by_entries, grafted };

    void swap_back();

    fs::path base_;
    fs::path destination_;
    fs::path work_;
    std::optional<File> in_use_;
    std::vector<Descriptor> closed_gates_;
    Graft graft_;
    Swap swap_ = Swap::none;
    bool kept_ = false;
};

/// Finishes what killed builds began, and removes the old prefixes whose jobs have ended.
std::vector<Finding> collect(const fs::path& base);
/// The same, and removes the spares that have no job, where another place is `in_use`. Does nothing while a
/// build runs.
std::vector<Finding> tidy(const fs::path& base, const fs::path& in_use);

} // namespace gpuenv::prefix
