#include "link/tree.hpp"

namespace gpuenv::link {

std::pair<Node*, bool> Tree::add(Node node) {
    if (auto* earlier = find(node.path)) {
        return {earlier, false};
    }
    auto& added = nodes_.emplace_back(std::move(node));
    by_path_.emplace(added.path, &added);
    note_name(added);
    return {&added, true};
}

void Tree::note_name(Node& node) {
    if (node.facts != nullptr || !node.link.empty()) {
        loadable_names_.insert(node.load_name());
    }
    if (node.is_dll()) {
        dlls_.emplace(join_path(dir_name(node.path), node.load_name()), &node);
    }
}

void Tree::swap_contents(Node& placed, Node& other) {
    std::swap(placed, other);
    placed.path.swap(other.path); // `by_path_` looks at these very bytes
    note_name(placed);
}

Node* Tree::find(std::string_view path) const {
    const auto found = by_path_.find(path);
    return found == by_path_.end() ? nullptr : found->second;
}

std::string Tree::resolve(std::string path) const {
    constexpr int most_links = 40; // as Linux has it
    for (int links = 0; links < most_links; ++links) {
        const Node* node = find(path);
        for (auto folder = dir_name(path); node == nullptr && !folder.empty() && folder != "/";
             folder = dir_name(folder)) {
            node = find(folder);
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
    const auto real = resolve(path);
    const auto* node = find(real);
    if (const auto dll = node == nullptr ? dlls_.find(real) : dlls_.end(); dll != dlls_.end()) {
        return dll->second;
    }
    if (node == nullptr && discover) {
        discover(real);
        node = find(resolve(path));
    }
    return node != nullptr && node->link.empty() ? node : nullptr;
}

} // namespace gpuenv::link
