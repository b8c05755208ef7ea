#pragma once

#include "fetch/url.hpp"
#include "sources/tree_writer.hpp"
#include "support/sha256.hpp"
#include "support/text.hpp"

namespace gpuenv::sources {

enum class Ecosystem { conda, pypi, redist };

std::string_view to_string(Ecosystem ecosystem);

/// One archive, named so that it can be found through any mirror.
struct Artifact {
    Ecosystem ecosystem = Ecosystem::pypi;
    std::string name;
    std::string version = {};
    /// Where in the ecosystem. pypi: empty for the default index, else an index's name or URL.
    /// conda: the subdir. redist: the folder below the mirror's root.
    std::string index = {};
    std::string file = {};
    std::uint64_t size = 0;            ///< 0 until known
    std::optional<Sha256> sha256 = {}; ///< absent until computed, where the index gives none
    bool keep_static = false;          ///< redist only: unpack the static libraries too
    unsigned cuda_major = 0; ///< redist only: which build to take from an archive that holds several
    std::string url =
        {}; ///< pypi only, for one that no index lists: its address or path, as the recipe has it
    std::string commit = {}; ///< of a git repository

    /// Whether a wheel must be built from it.
    bool is_source() const { return ecosystem == Ecosystem::pypi && !file.ends_with(".whl"); }
    /// A repository or a folder has no file, size or SHA-256.
    bool is_archive() const { return !file.empty(); }
    bool is_folder() const { return !is_archive() && !url.starts_with("git+"); }
};

/// An archive as it lies unpacked in the store.
struct Unpacked {
    fs::path root;
    std::vector<Member> members;

    std::string read(std::string_view path) const { return read_file(root / path); }
};

/// Where one member of an archive goes in a prefix, and what must be done to it on the way.
struct Placement {
    enum class Rewrite { none, shebang, text_placeholder, binary_placeholder };

    std::string path;
    const Member* member = nullptr;
    Rewrite rewrite = Rewrite::none;
    std::string placeholder = {};
};

struct EntryPoint {
    std::string name;
    std::string module;
    std::string attribute;
};

/// `name = module:attribute [extras]`, as wheels and noarch packages both declare it.
EntryPoint parse_entry_point(std::string_view name, std::string_view target);

struct Layout {
    std::vector<Placement> files;
    std::vector<EntryPoint> entry_points;
    std::string dist_info; ///< a wheel's .dist-info folder in the prefix, whose RECORD we write
};

/// An ecosystem, as the stages after resolution see it.
class Source {
public:
    virtual ~Source() = default;

    virtual fetch::Url locate(const Artifact& artifact) = 0;
    virtual void unpack(const Artifact& artifact, Stream& archive, TreeWriter& tree) const = 0;
    /// `python` is "3.11", or empty in a prefix without one.
    virtual Layout layout(const Artifact& artifact, const Unpacked& unpacked,
                          const std::string& python) const = 0;
};

/// "lib/python3.11/site-packages"
std::string site_packages(const std::string& python);

} // namespace gpuenv::sources
