#pragma once

#include "binary/facts.hpp"
#include "sources/source.hpp"

#include <deque>
#include <functional>
#include <unordered_map>
#include <unordered_set>

namespace gpuenv::link {

struct Package;

/// A file or symbolic link of an environment that need not exist yet.
struct Node {
    std::string path;
    std::string link = {};                ///< a link's target
    const binary::Facts* facts = nullptr; ///< for a dynamically linked file
    binary::RunPath run_path = {};        ///< as it will be; `facts` has it as it is
    std::string file = {};                ///< where the bytes are now
    const Package* package = nullptr;
    const sources::Placement* placement = nullptr;

    bool is_dll() const { return facts != nullptr && facts->format == binary::Format::pe && !facts->program; }
    /// The file's name as a loader asks for it. Windows does not mind its case.
    std::string_view load_name() const { return is_dll() ? facts->soname : base_name(path); }
};

class Tree {
public:
    /// Returns the node at that path, which is an earlier one when the path was taken.
    std::pair<Node*, bool> add(Node node);
    Node* find(std::string_view path) const;
    /// Exchanges all but the path, which the two share.
    void swap_contents(Node& placed, Node& other);
    /// The path with its symbolic links followed, in folders too.
    std::string resolve(std::string path) const;
    /// The file at the end of the links; null when there is none.
    const Node* open(const std::string& path) const;

    /// False when no folder has a binary or a link of this name.
    bool may_hold(std::string_view name) const { return discover || loadable_names_.contains(name); }

    /// For a tree that mirrors a disk: asked to add what lies at a path that open() does not know.
    std::function<void(const std::string& path)> discover;

    std::deque<Node>& nodes() { return nodes_; }
    const std::deque<Node>& nodes() const { return nodes_; }

private:
    void note_name(Node& node);

    std::deque<Node> nodes_;
    std::unordered_set<std::string_view> loadable_names_;
    std::unordered_map<std::string_view, Node*> by_path_; ///< of the nodes' own paths
    std::unordered_map<std::string, Node*> dlls_;         ///< by their folder and load_name()
};

} // namespace gpuenv::link
