// A model of glibc's dynamic loader. A name is first matched against what is already loaded. Then,
// unless the object that asks has DT_RUNPATH: its DT_RPATH, that of each object above it in the chain
// of DT_NEEDED edges, and the program's. Then LD_LIBRARY_PATH, the asker's DT_RUNPATH, and the host.
// An object opened by dlopen starts a new chain.
//
// Windows' loader fits the same model: a DLL has its own folder as DT_RPATH, and the folders that the prefix
// adds to the search stand for LD_LIBRARY_PATH.
#pragma once

#include "link/tree.hpp"

#include <functional>
#include <map>

namespace gpuenv::link {

struct Loaded {
    const Node* node;
    std::string origin; ///< the folder that it was opened through
    const Loaded* parent;
    /// Each DT_NEEDED entry with what answered it; null for one that the tree does not.
    std::vector<std::pair<std::string, const Loaded*>> needed = {};
    bool found_elsewhere = false; ///< by `Search::last_resort`
    Strings folders = {};         ///< its run path, expanded
};

struct Search {
    Strings library_path;
    /// The path to use when the search finds nothing; empty to give up.
    std::function<std::string(const std::string& name, const Node& asker)> last_resort;
};

class Process {
public:
    /// Without a program, libraries are opened as by one that has no run path.
    Process(const Tree& tree, const Node* program, Search search);
    Process(const Process&) = delete;
    Process& operator=(const Process&) = delete;

    /// dlopen, of a name or a path. Null when it is not found; its dependencies may still be missing.
    const Loaded* open(const std::string& name, const Loaded* caller = nullptr);
    const Loaded* open_path(const std::string& path);

    const Loaded* program() const { return program_; }
    const std::deque<Loaded>& objects() const { return objects_; }
    /// An object and all that it needs, in the order in which symbols are searched.
    static std::vector<const Loaded*> closure(const Loaded& root);

private:
    const Loaded* find(const std::string& name, const Loaded* asker, const Loaded* parent);
    const Loaded* map(const std::string& path, const Loaded* parent);
    std::vector<std::string_view> folders_for(const Loaded* asker) const;
    void load_dependencies();

    const Tree& tree_;
    Search search_;
    const Loaded* program_ = nullptr;
    std::deque<Loaded> objects_;
    std::size_t complete_ = 0;
    std::map<std::string, const Loaded*> by_name_;
};

} // namespace gpuenv::link
