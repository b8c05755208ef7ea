#include "link/tree.hpp"

namespace gpuenv::link {

std::pair<Node*, bool> Tree::add(Node node) {
    const auto [at, added] = by_path_.try_emplace(node.path);
    if (added) {
        at->second = &nodes_.emplace_back(std::move(node));
    }
    return {at->second, added};
}

Node* Tree::find(const std::string& path) const {
    const auto found = by_path_.find(path);
    return found == by_path_.end() ? nullptr : found->second;
}

std::string Tree::resolve(std::string path) const {
    constexpr int most_links = 40; // as Linux has it
    for (int links = 0; links < most_links; ++links) {
        const Node* node = find(path);
        for (auto folder = dir_name(path); node == nullptr && !folder.empty() && folder != "/";
             folder = dir_name(folder)) {
            node = find(std::string(folder));
        }
        if (node == nullptr || node->link.empty()) {
            break;
        }
        path = normal_path(
            (node->link.starts_with('/') ? node->link : join_path(dir_name(node->path), node->link)) +
            path.substr(node->path.size()));
    }
    return path;
}

const Node* Tree::open(const std::string& path) const {
    const auto* node = find(resolve(path));
    if (node == nullptr && discover) {
        discover(resolve(path));
        node = find(resolve(path));
    }
    return node != nullptr && node->link.empty() ? node : nullptr;
}

} // namespace gpuenv::link
