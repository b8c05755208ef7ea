#include "image/contents.hpp"

#include "prefix/inventory.hpp"
#include "prefix/writer.hpp"

#include <unordered_set>

namespace gpuenv::image {
namespace {

constexpr std::uint64_t large_package = 16'000'000;
constexpr std::size_t most_shared_layers = 8;
/// Bytecode, patched files, the probe and generated files.
constexpr std::size_t own_layers = 4;

std::string inside(const std::string& path) {
    return join_path(environment_folder, path);
}

/// It is tied to its source's time, which an image does not keep.
bool is_old_bytecode(const std::string& path) {
    return contains(path, "/__pycache__/");
}

bool is_patched(const link::Node& node) {
    return node.facts != nullptr && node.run_path != node.facts->run_path;
}

Entry stored(const link::Package& package, const sources::Placement& placement) {
    const auto& member = *placement.member;
    if (!member.link.empty()) {
        return Entry::link(inside(placement.path), member.link);
    }
    return {.path = inside(placement.path),
            .mode = member.executable ? 0755U : 0644U,
            .source = package.contents->root.native() + "/" + member.path,
            .size = member.size,
            .identity = package.contents->sha256.hex() + member.path};
}

class Lister {
public:
    Lister(const link::Environment& environment, const std::vector<prefix::Item>& items,
           const prefix::Location& location, const UnmodifiedFiles& unmodified, const fs::path& scratch)
        : environment_(environment), location_(location), unmodified_(unmodified), scratch_(scratch) {
        std::vector<prefix::Item> changed;
        for (const auto& item : items) {
            items_.emplace(item.path, &item);
            for (auto parent = dir_name(item.path); folders_.insert(parent).second;) {
                parent = dir_name(parent);
            }
            if (is_written(item) && !is_old_bytecode(item.path)) {
                changed.push_back(item);
            }
        }
        prefix::write_items(changed, location, scratch);
        for (const auto& overlap : environment.overlaps) {
            contested_.insert(overlap.paths.begin(), overlap.paths.end());
        }
        const auto* interpreter = environment.interpreter();
        inherits_ = interpreter != nullptr && interpreter->run_path.tag == binary::RunPath::Tag::rpath;
    }

    Layer package_layer(const link::Package& package) {
        Layer layer{package.pin.artifact.name};
        for (const auto& placement : package.layout.files) {
            const auto found = items_.find(placement.path);
            if (found == items_.end() || is_left_out(placement.path) ||
                cut(placement.path, "/").first == prefix::own_folder) {
                continue;
            }
            const auto& item = *found->second;
            const bool own = item.node != nullptr && item.node->placement == &placement;
            const bool as_stored = placement.rewrite == sources::Placement::Rewrite::none;
            if (own && (!is_patched(*item.node) || unmodified_.contains(item.node))) {
                layer.entries.push_back(entry_of(item));
                if (!contested_.contains(item.path)) {
                    settled_.insert(&item);
                }
            } else if (as_stored && !unmodified_.contains(item.node) &&
                       (!own || (inherits_ && item.node != environment_.interpreter()))) {
                // Whether it is overruled depends on the other packages, so it stays, below what overrules
                // it.
                layer.entries.push_back(stored(package, placement));
            }
        }
        return layer;
    }

    /// After the packages.
    void add_rest(const std::vector<prefix::Item>& items, Contents& contents) const {
        std::map<std::string_view, std::string> inventory;
        for (const auto& item : items) {
            if (is_left_out(item.path)) {
                continue;
            }
            const auto size = item.is_link()                    ? item.node->link.size()
                              : unmodified_.contains(item.node) ? entry_of(item).size
                              : is_written(item)                ? fs::file_size(scratch_ / item.path)
                              : item.node != nullptr            ? item.node->placement->member->size
                                                                : item.bytes.size();
            inventory[item.path] = prefix::inventory_line(item, size, 0);
            if (!settled_.contains(&item)) {
                auto& layer = item.node != nullptr ? contents.patched
                              : item.run_path      ? contents.probe
                                                   : contents.generated;
                layer.entries.push_back(entry_of(item));
            }
        }
        std::string text;
        for (const auto& line : inventory) {
            text += line.second;
        }
        contents.generated.entries.push_back(Entry::text(inside(std::string(prefix::inventory_file)), text));
    }

private:
    bool is_left_out(const std::string& path) const {
        return is_old_bytecode(path) || folders_.contains(path);
    }

    bool is_written(const prefix::Item& item) const {
        if (item.node == nullptr) {
            return item.run_path.has_value();
        }
        return !item.is_link() && !unmodified_.contains(item.node) &&
               (is_patched(*item.node) || location_.rewrites(*item.node->placement));
    }

    Entry entry_of(const prefix::Item& item) const {
        if (item.is_link()) {
            return Entry::link(inside(item.path), item.node->link);
        }
        if (const auto found = unmodified_.find(item.node); found != unmodified_.end()) {
            auto entry = stored(*item.package, *item.node->placement);
            show_original(found->second.original, entry);
            return entry;
        }
        if (is_written(item)) {
            return Entry::hashed(inside(item.path), scratch_ / item.path, item.executable);
        }
        return item.node != nullptr ? stored(*item.package, *item.node->placement)
                                    : Entry::text(inside(item.path), item.bytes, item.executable);
    }

    const link::Environment& environment_;
    const prefix::Location& location_;
    const UnmodifiedFiles& unmodified_;
    fs::path scratch_;
    std::unordered_map<std::string_view, const prefix::Item*> items_;
    std::unordered_set<std::string_view> folders_;
    std::unordered_set<std::string_view> contested_;
    std::unordered_set<const prefix::Item*> settled_;
    bool inherits_ = false;
};

void move_into(Layer& layer, std::vector<Entry>& entries) {
    std::ranges::move(entries, std::back_inserter(layer.entries));
    entries = {};
}

} // namespace

Contents list_entries(const link::Environment& environment, const std::vector<prefix::Item>& items,
                      const prefix::Location& location, const UnmodifiedFiles& unmodified,
                      const fs::path& scratch) {
    Lister lister(environment, items, location, unmodified, scratch);
    Contents contents;
    for (const auto& package : environment.packages) {
        contents.packages.push_back(lister.package_layer(package));
    }
    lister.add_rest(items, contents);
    return contents;
}

std::vector<Layer> arrange_layers(Contents contents, std::vector<std::vector<Entry>> bytecode,
                                  std::size_t budget) {
    auto& packages = contents.packages;
    bytecode.resize(packages.size() + 1);
    std::multimap<std::uint64_t, std::size_t, std::greater<>> by_size;
    for (std::size_t i = 0; i < packages.size(); ++i) {
        by_size.emplace(packages[i].size(), i);
    }
    const auto room = budget - own_layers;
    // By name and not by size, so that a package stays in its layer when others come and go.
    std::vector<Layer> shared(std::clamp<std::size_t>(room / 3, 1, most_shared_layers),
                              Layer{"small packages"});
    std::vector<Layer> layers;
    Layer compiled{"bytecode"};
    for (const auto& [size, i] : by_size) {
        if (size >= large_package && layers.size() + shared.size() < room) {
            layers.push_back(std::move(packages[i]));
            move_into(compiled, bytecode[i]);
            continue;
        }
        auto& layer =
            shared[parse_number(Sha256::of(packages[i].name).hex().substr(0, 8), 16).value() % shared.size()];
        move_into(layer, packages[i].entries);
        move_into(layer, bytecode[i]);
    }
    move_into(contents.generated, bytecode.back());
    layers.push_back(std::move(compiled));
    std::ranges::move(shared, std::back_inserter(layers));
    for (auto* layer : {&contents.patched, &contents.probe, &contents.generated}) {
        layers.push_back(std::move(*layer));
    }
    std::erase_if(layers, [](const Layer& layer) { return layer.entries.empty(); });
    return layers;
}

} // namespace gpuenv::image
