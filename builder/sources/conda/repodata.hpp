// conda-forge's repodata.json passes 200 MB, and a build reads a few dozen names from it. So it is
// cut once, as it is decompressed, into a file of records with a table of where each name's records
// lie; a record is parsed only when its name is asked for. Memory does not grow with the index.
#pragma once

#include "common/text.hpp"
#include "sources/conda/version.hpp"
#include "support/files.hpp"
#include "support/sha256.hpp"

#include <map>

namespace gpuenv::conda {

constexpr std::uint64_t max_repodata_bytes = 2'000'000'000;

/// One build of a package.
struct Record {
    std::string name;
    Version version;
    std::string build = {};
    std::uint64_t build_number = 0;
    std::string subdir = {};
    std::string file = {};
    std::uint64_t size = 0;
    std::optional<Sha256> sha256 = {};
    std::uint64_t timestamp = 0;
    Strings depends = {};
    Strings constrains = {};
    std::size_t track_features = 0; ///< how many; each makes the build less wanted
};

class Repodata {
public:
    /// Cuts `repodata`, which may be compressed, unless its cut form already lies beside it.
    Repodata(const fs::path& repodata, std::string subdir);

    std::vector<Record> records(const std::string& name) const;
    Strings names() const;

private:
    std::string subdir_;
    File records_;
    std::string table_; ///< searched as text: few of its 30,000 names are asked for
};

} // namespace gpuenv::conda
