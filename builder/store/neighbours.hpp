// What other installers have left on this machine. Those files are only read, and what is taken from them is
// a copy that counts only once its digest has matched.
#pragma once

#include "common/process.hpp"
#include "sources/source.hpp"

#include <mutex>

namespace gpuenv::store {

class Neighbours {
public:
    /// The variables say where pip, uv and conda keep their files, and which Python is in use.
    explicit Neighbours(Variables variables = {}) : variables_(std::move(variables)) {}

    /// Files that may be the archive itself.
    std::vector<fs::path> archives_like(const sources::Artifact& artifact);
    /// The .dist-info folders of what may be the wheel, unpacked.
    std::vector<fs::path> trees_like(const sources::Artifact& wheel);

private:
    void look_around();
    void look_in(const fs::path& folder);
    void look_in_prefix(const fs::path& prefix);
    void look_in_uvs_cache(const fs::path& cache);
    void look_in_pips_cache(const fs::path& cache);
    void look_in_condas_cache(const fs::path& packages);

    Variables variables_;
    std::once_flag has_looked_;
    std::set<fs::path> seen_;
    std::multimap<std::string, fs::path> by_name_; ///< an archive's, or a project's
    std::multimap<std::uint64_t, fs::path> by_size_;
};

/// Copies the files that an installed wheel's RECORD lists, but for those which its installer added. Returns
/// the digest of what was copied; nothing when a file is gone or has changed.
std::optional<Sha256> copy_installed(const fs::path& dist_info, archive::TreeWriter& tree);

} // namespace gpuenv::store
