#pragma once

#include "elf/facts.hpp"
#include "sources/source.hpp"

#include <deque>
#include <functional>
#include <unordered_map>

namespace gpuenv::link {

struct Package;

/// A file or symbolic link of an environment that need not exist yet.
struct Node {
    std::string path;
    std::string link = {};             ///< a link's target
    const elf::Facts* facts = nullptr; ///< for a dynamically linked file
    elf::RunPath run_path = {};        ///< as it will be; `facts` has it as it is
    fs::path file = {};                ///< where the bytes are now
    const Package* package = nullptr;
    const sources::Placement* placement = nullptr;
};

class Tree {
public:
    /// Returns the node at that path, which is an earlier one when the path was taken.
    std::pair<Node*, bool> add(Node node);
    Node* find(const std::string& path) const;
    /// The path with its symbolic links followed, in folders too.
    std::string resolve(std::string path) const;
    /// The file at the end of the links; null when there is none.
    const Node* open(const std::string& path) const;

    /// For a tree that mirrors a disk: asked to add what lies at a path that open() does not know.
    std::function<void(const std::string& path)> discover;

    std::deque<Node>& nodes() { return nodes_; }
    const std::deque<Node>& nodes() const { return nodes_; }

private:
    std::deque<Node> nodes_;
    std::unordered_map<std::string, Node*> by_path_;
};

} // namespace gpuenv::link
