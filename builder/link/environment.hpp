#pragma once

#include "link/tree.hpp"
#include "lock/lessons.hpp"
#include "recipe/knowledge.hpp"
#include "sources/catalog.hpp"
#include "store/contents.hpp"

namespace gpuenv::link {

struct Package {
    lock::Pin pin;
    std::shared_ptr<const store::Contents> contents;
    sources::Layout layout;

    recipe::PackageFacts facts;
    std::string site; ///< its site-packages, with a slash at the end
    std::vector<const Node*> binaries = {};
    sources::Origins origins = {}; ///< of an editable one

    std::string title() const { return pin.title(); }
    bool is(Ecosystem ecosystem) const { return pin.artifact.ecosystem() == ecosystem; }
    /// Whether it is a library of the host's, which `doctor` has come upon.
    bool is_unowned() const {
        const auto* found = pin.artifact.from<sources::OnDisk>();
        return found != nullptr && !found->is_owned;
    }
    /// Whether its files are known. Those of a package that need not be judged are left unread.
    bool is_read() const { return !contents->members.empty(); }
    bool is_provider() const { return !pin.provides.empty(); }
    /// Empty for a path outside its site-packages.
    std::string_view in_site(std::string_view path) const {
        return path.starts_with(site) ? path.substr(site.size()) : "";
    }
};

/// What recipes/ says of a package, completed from its own build information.
recipe::PackageFacts facts_of(const recipe::Knowledge& knowledge, const lock::Pin& pin,
                              const store::Contents& contents);

/// Whether a binary is the front of a library that opens its parts, and its package lacks those.
bool is_front_only(const Node& binary, const recipe::Library& library);

/// Two packages that put different contents at the same paths.
struct Overlap {
    const Package* kept;
    const Package* lost;
    Strings paths;
    bool breaks_code = false;
};

/// The files of a lock as they will lie in a prefix, with paths relative to it.
class Environment {
public:
    /// `contents` is in the order of the lock's pins. One without members stands for an archive that is not
    /// read.
    Environment(const recipe::Knowledge& given_knowledge, const sources::Catalog& catalog,
                lock::Lock given_lock, const std::vector<std::shared_ptr<const store::Contents>>& contents);
    /// Of packages that are installed already, whose paths are absolute.
    Environment(const recipe::Knowledge& given_knowledge, lock::Lock given_lock,
                std::deque<Package> installed, std::string interpreter);
    Environment(const Environment&) = delete;
    Environment& operator=(const Environment&) = delete;

    sources::Scheme scheme() const { return {lock.python(), lock.target.platform}; }
    const Package* package(std::string_view name) const;
    /// Null in a prefix without Python.
    const Node* interpreter() const;
    /// The path as the package's own archive has it, which is how recipes/ names files.
    static const std::string& own_path(const Node& node) {
        return node.placement != nullptr ? node.placement->member->path : node.path;
    }
    /// "torch 2.5.1 (torch/lib/libc10.so)"
    static std::string describe(const Node& node);
    /// The libraries, and links to them, that have this file name.
    std::vector<const Node*> named(const std::string& name) const;

    const recipe::Knowledge& knowledge;
    lock::Lock lock;
    std::deque<Package> packages;
    Tree tree;
    std::vector<Overlap> overlaps;

private:
    void place_all();
    void place(Package& package, const sources::Placement& placement);

    std::unordered_multimap<std::string, const Node*> libraries_by_name_;
    std::string interpreter_;
};

} // namespace gpuenv::link
