#include "image/unmodified.hpp"

#include "common/relative_path.hpp"

namespace gpuenv::image {
namespace {

bool is_nvidias(const link::Environment& environment, const link::Node& node) {
    const auto& package = *node.package;
    const auto& knowledge = environment.knowledge;
    return node.facts != nullptr && !package.pin.artifact.is_source() &&
           (package.is_provider() || package.is(Ecosystem::redist) ||
            any_glob_matches(knowledge.nvidia_packages, package.pin.artifact.name) ||
            knowledge.cuda.library_of(node.facts->soname) != nullptr);
}

bool is_edited_in_store(const link::Node& node) {
    return node.package->contents->binaries.at(node.placement->member->path).edited();
}

} // namespace

std::vector<const link::Node*> edited_nvidia_files(const link::Environment& environment,
                                                   const prefix::Location& location) {
    std::vector<const link::Node*> files;
    for (const auto& node : environment.tree.nodes()) {
        if (is_nvidias(environment, node) &&
            (is_edited_in_store(node) || node.run_path != node.facts->run_path ||
             location.rewrites(*node.placement))) {
            files.push_back(&node);
        }
    }
    return files;
}

UnmodifiedFiles restore(const std::vector<const link::Node*>& files,
                        const std::function<store::Originals(const link::Package&)>& originals_of) {
    UnmodifiedFiles restored;
    std::map<const link::Package*, store::Originals> known;
    for (const auto* node : files) {
        const auto& member = *node->placement->member;
        auto& [original, edits] = restored[node] = {{member.size}, {}};
        if (is_edited_in_store(*node)) {
            if (!known.contains(node->package)) {
                known[node->package] = originals_of(*node->package);
            }
            original = known.at(node->package).at(member.path);
        }
        const auto stored = File::open(node->file);
        for (const auto& [offset, bytes] : original.replaced) {
            edits.emplace_back(offset, stored.read_at(offset, bytes.size()));
        }
        if (node->run_path != node->facts->run_path) {
            append(edits, elf::plan({node->run_path}, node->file));
        }
    }
    return restored;
}

void show_original(const store::Original& original, Entry& entry) {
    entry.size = original.size;
    entry.identity += " as it came";
    auto replaced = original.replaced;
    std::ranges::sort(replaced);
    std::uint64_t done = 0;
    for (const auto& [offset, bytes] : replaced) {
        const auto from = std::max(offset, done);
        const auto to = std::min(offset + bytes.size(), original.size);
        if (from < to) {
            entry.overlay[from] = bytes.substr(from - offset, to - from);
            done = to;
        }
    }
}

std::vector<link::Node> links_to_libraries(const link::Environment& environment, const link::Plan& plan) {
    std::map<std::string, const link::Node*> targets;
    std::vector<const link::Node*> unread;
    const auto offer = [&](const std::string& name) {
        for (const auto& folder : plan.folders) {
            const auto* file = environment.tree.open(join_path(folder, name));
            if (file != nullptr && file->facts != nullptr && targets.try_emplace(name, file).second) {
                unread.push_back(file);
            }
        }
    };
    for (const auto& node : environment.tree.nodes()) {
        const auto* file =
            has(plan.folders, dir_name(node.path)) ? environment.tree.open(node.path) : nullptr;
        if (file != nullptr && is_nvidias(environment, *file)) {
            offer(std::string(base_name(node.path)));
        }
        if (is_nvidias(environment, node)) {
            unread.push_back(&node);
        }
    }
    while (!unread.empty()) {
        const auto* file = unread.back();
        unread.pop_back();
        std::ranges::for_each(file->facts->needed, offer);
    }
    return mapped<link::Node>(targets, [](const auto& target) {
        return link::Node{.path = join_path(library_links, target.first),
                          .link = path_from(library_links, target.second->path),
                          .package = target.second->package};
    });
}

} // namespace gpuenv::image
