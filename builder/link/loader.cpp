#include "link/loader.hpp"

namespace gpuenv::link {
namespace {

using Tag = binary::RunPath::Tag;

bool has_runpath(const Loaded& object) {
    return object.node->run_path.tag == Tag::runpath && !object.node->run_path.entries.empty();
}

void add_folders(const Loaded* object, Tag tag, std::vector<std::string_view>& folders) {
    if (object != nullptr && object->node->run_path.tag == tag) {
        folders.insert(folders.end(), object->folders.begin(), object->folders.end());
    }
}

} // namespace

Process::Process(const Tree& tree, const Node* program, Search search)
    : tree_(tree), search_(std::move(search)) {
    // A program's $ORIGIN comes from /proc/self/exe, so it is the folder of the file and not of a link to it.
    if (program != nullptr) {
        program_ = map(program->path, nullptr);
    }
    load_dependencies();
}

const Loaded* Process::open(const std::string& name, const Loaded* caller) {
    const auto* object = find(name, caller != nullptr ? caller : program_, nullptr);
    load_dependencies();
    return object;
}

const Loaded* Process::open_path(const std::string& path) {
    const auto* object = map(path, nullptr);
    load_dependencies();
    return object;
}

std::vector<std::string_view> Process::folders_for(const Loaded* asker) const {
    std::vector<std::string_view> folders;
    if (asker == nullptr || !has_runpath(*asker)) {
        for (const auto* link = asker; link != nullptr; link = link->parent) {
            add_folders(link, Tag::rpath, folders);
        }
        add_folders(program_, Tag::rpath, folders);
    }
    folders.insert(folders.end(), search_.library_path.begin(), search_.library_path.end());
    add_folders(asker, Tag::runpath, folders);
    return folders;
}

const Loaded* Process::find(const std::string& name, const Loaded* asker, const Loaded* parent) {
    if (const auto known = by_name_.find(name); known != by_name_.end()) {
        return known->second;
    }
    const Loaded* object = nullptr;
    if (contains(name, "/")) {
        const auto path = binary::expand_entry(name, asker != nullptr ? asker->origin : "");
        return path ? map(*path, parent) : nullptr;
    }
    // Most names, such as libc.so.6, are nowhere in the tree.
    for (const auto folder : tree_.may_hold(name) ? folders_for(asker) : std::vector<std::string_view>()) {
        if (object = map(join_path(folder, name), parent); object != nullptr) {
            break;
        }
    }
    if (object == nullptr && asker != nullptr && search_.last_resort) {
        const auto before = objects_.size();
        object = map(search_.last_resort(name, *asker->node), parent);
        if (objects_.size() > before) {
            objects_.back().found_elsewhere = true;
        }
    }
    if (object != nullptr) {
        by_name_.emplace(name, object);
    }
    return object;
}

const Loaded* Process::map(const std::string& path, const Loaded* parent) {
    const auto* node = tree_.open(path);
    if (node == nullptr || node->facts == nullptr) {
        return nullptr;
    }
    if (const auto same = std::ranges::find(objects_, node, &Loaded::node); same != objects_.end()) {
        return &*same;
    }
    auto* object = &objects_.emplace_back(Loaded{node, tree_.resolve(std::string(dir_name(path))), parent});
    for (const auto& entry : node->run_path.entries) {
        if (auto folder = binary::expand_entry(entry, object->origin)) {
            object->folders.push_back(std::move(*folder));
        }
    }
    if (!node->facts->soname.empty()) {
        by_name_.emplace(node->facts->soname, object);
    }
    return object;
}

/// Breadth first, as the loader does: the order decides who is whose parent.
void Process::load_dependencies() {
    for (; complete_ < objects_.size(); ++complete_) {
        auto& object = objects_[complete_];
        for (const auto& name : object.node->facts->needed) {
            object.needed.emplace_back(name, find(name, &object, &object));
        }
    }
}

std::vector<const Loaded*> Process::closure(const Loaded& root) {
    std::vector<const Loaded*> order{&root};
    for (std::size_t i = 0; i < order.size(); ++i) {
        for (const auto& [name, object] : order[i]->needed) {
            if (object != nullptr) {
                add_once(order, object);
            }
        }
    }
    return order;
}

} // namespace gpuenv::link
