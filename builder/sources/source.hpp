#pragma once

#include "archive/tree_writer.hpp"
#include "common/text.hpp"
#include "fetch/url.hpp"
#include "platform/platform.hpp"
#include "support/sha256.hpp"

#include <variant>

namespace gpuenv {

enum class Ecosystem { conda, pypi, redist };

inline std::string_view to_string(Ecosystem ecosystem) {
    return ecosystem == Ecosystem::conda ? "conda" : ecosystem == Ecosystem::pypi ? "pypi" : "redist";
}

} // namespace gpuenv

namespace gpuenv::sources {

/// A Python index: empty for the default one, else its name or address.
struct FromIndex {
    std::string index = {};
    bool operator==(const FromIndex&) const = default;
};
struct FromChannel {
    std::string subdir;
    bool operator==(const FromChannel&) const = default;
};
struct FromNvidia {
    std::string folder;       ///< below the mirror's root
    bool keep_static = false; ///< unpack the static libraries too
    unsigned cuda_major = 0;  ///< which build to take from an archive that holds several
    bool operator==(const FromNvidia&) const = default;
};
// No index lists the next three. Each has its address or path as the recipe spells it.
struct FromAddress {
    std::string url;
    bool operator==(const FromAddress&) const = default;
};
struct FromGit {
    std::string url;
    std::string commit = {};
    bool operator==(const FromGit&) const = default;
};
struct FromFolder {
    std::string url;
    bool operator==(const FromFolder&) const = default;
};
/// What another installer left. A library that none of its packages owns has its folder as its version.
struct OnDisk {
    Ecosystem ecosystem;
    bool is_owned = true;
    bool operator==(const OnDisk&) const = default;
};

using Origin = std::variant<FromIndex, FromChannel, FromNvidia, FromAddress, FromGit, FromFolder, OnDisk>;

/// One package, named so that it can be found through any mirror. Only an archive has the last four.
struct Artifact {
    Origin origin;
    std::string name;
    std::string version = {};
    std::string file = {};
    std::uint64_t size = 0;            ///< 0 until known
    std::optional<Sha256> sha256 = {}; ///< absent until computed, where the index gives none
    std::optional<Sha256> files = {};  ///< of a wheel's unpacked files, where its RECORD is whole

    template <class Kind>
    const Kind* from() const {
        return std::get_if<Kind>(&origin);
    }
    Ecosystem ecosystem() const;
    /// The address or path that the recipe names it by; empty for one that an index lists.
    std::string reference() const;
    /// "torch 2.5.1"
    std::string title() const { return name + " " + version; }
    /// Whether a wheel must be built from it.
    bool is_source() const { return ecosystem() == Ecosystem::pypi && !file.ends_with(".whl"); }
    bool is_archive() const { return !from<FromGit>() && !from<FromFolder>() && !from<OnDisk>(); }
};

/// An archive as it lies unpacked in the store.
struct Unpacked {
    fs::path root;
    std::vector<archive::Member> members;

    std::string read(std::string_view path) const { return read_file(root / path); }
};

/// Where one member of an archive goes in a prefix, and what must be done to it on the way.
struct Placement {
    enum class Rewrite { none, shebang, text_placeholder, binary_placeholder };

    std::string path;
    const archive::Member* member = nullptr;
    Rewrite rewrite = Rewrite::none;
    std::string placeholder = {};
};

/// Where a package or module at the top of a folder's wheel came from.
struct Provenance {
    std::string place; ///< from the project's folder
    Strings files;     ///< those of the wheel that are the same there
};
using Origins = std::map<std::string, Provenance>;

struct EntryPoint {
    std::string name;
    std::string module;
    std::string attribute;
    bool has_window = false; ///< so it needs no console
};

/// Whether it could be a dotted name in Python.
bool is_python_path(std::string_view text);
/// `name = module:attribute [extras]`, as wheels and noarch packages both declare it.
EntryPoint parse_entry_point(std::string_view name, std::string_view target);

struct Layout {
    std::vector<Placement> files;
    std::vector<EntryPoint> entry_points;
    std::string dist_info; ///< a wheel's .dist-info folder in the prefix, whose RECORD we write
};

/// Where a prefix keeps Python's parts.
struct Scheme {
    std::string python; ///< "3.11", or empty in a prefix without one
    platform::Platform platform = platform::native;

    bool is_windows() const { return about(platform).is_windows(); }
    std::string interpreter() const { return is_windows() ? "python.exe" : "bin/python" + python; }
    std::string library() const { return is_windows() ? "Lib" : "lib/python" + python; }
    std::string site() const { return library() + "/site-packages"; }
    std::string scripts() const { return is_windows() ? "Scripts" : "bin"; }
    std::string headers() const { return is_windows() ? "include" : "include/python" + python; }
};

/// An ecosystem, as the stages after resolution see it.
class Source {
public:
    virtual ~Source() = default;

    virtual fetch::Url locate(const Artifact& artifact) = 0;
    /// Fills in its size and the digest of its files from the server, where that takes few bytes.
    virtual void ask_for_files(Artifact& /*artifact*/) {}
    /// Where the archive at this address lies, if resolving has had to download it whole.
    virtual fs::path kept_copy(const fetch::Url& /*url*/) const { return {}; }
    virtual void unpack(const Artifact& artifact, Stream& archive, archive::TreeWriter& tree) const = 0;
    virtual Layout layout(const Artifact& artifact, const Unpacked& unpacked, const Scheme& scheme) const = 0;
};

} // namespace gpuenv::sources
