#include "probe/inventory.hpp"

#include <set>

namespace gpuenv::probe {
namespace {

bool is_ignored(const std::string& path) {
    return (path + "/").starts_with(".gpuenv/") || after("/" + path + "/", "/__pycache__/") ||
           common::disposable_marks.contains(path);
}

void list_files(const fs::path& prefix, const std::string& folder, std::set<std::string>& files) {
    std::error_code ignored;
    for (const fs::directory_entry& entry : fs::directory_iterator(prefix / folder, ignored)) {
        const std::string path = folder + entry.path().filename().string();
        if (is_ignored(path)) {
            continue;
        }
        if (!entry.is_symlink(ignored) && entry.is_directory(ignored)) {
            list_files(prefix, path + "/", files);
        } else {
            files.insert(path);
        }
    }
}

/// Every Python package is under lib/, so there the folder inside site-packages is the telling one.
std::string top_folder(const std::string& path) {
    const std::string rest = after(path, "/site-packages/").value_or(path);
    return rest.substr(0, rest.find('/'));
}

} // namespace

Inventory Inventory::read(const fs::path& prefix) {
    try {
        auto entries = common::read_inventory(prefix);
        Inventory inventory;
        inventory.recorded_ = entries.has_value();
        inventory.entries_ = std::move(entries).value_or(common::Inventory());
        return inventory;
    } catch (const Error& failure) {
        throw Error(Code::bad_plan, failure.what());
    }
}

std::string Inventory::package_of(const std::string& path) const {
    const auto found = entries_.find(path);
    return found == entries_.end() ? "" : found->second.package;
}

std::string Inventory::summarise(const Changes& changes) const {
    std::map<std::string, Strings> groups;
    const auto count = [&](const Strings& paths, const std::string& verb) {
        std::map<std::string, int> counts;
        for (const std::string& path : paths) {
            const std::string package = package_of(path);
            ++counts[package.empty() ? top_folder(path) : package];
        }
        for (const auto& [group, number] : counts) {
            groups[group].push_back(std::to_string(number) + " " + verb);
        }
    };
    count(changes.added, "added");
    count(changes.changed, "changed");
    count(changes.removed, "removed");

    constexpr std::size_t most_groups = 20;
    std::string text = "files differ from the build";
    std::size_t shown = 0;
    for (const auto& [group, counts] : groups) {
        if (shown++ == most_groups) {
            return text + "\nand " + std::to_string(groups.size() - most_groups) + " more";
        }
        text += "\n" + group + ": " + join(counts, ", ");
    }
    return text;
}

void Inventory::compare(const fs::path& prefix, Certificate& certificate) const {
    if (!recorded_) {
        certificate.add(Finding::warning(Code::files_unknown,
                                         "the prefix has no list of its files, so changes cannot be found",
                                         "rebuild the environment", ".gpuenv/files.tsv"));
        return;
    }
    std::set<std::string> present;
    list_files(prefix, "", present);
    Changes& changes = certificate.changes;
    for (const auto& [path, entry] : entries_) {
        if (is_ignored(path)) {
            continue;
        }
        if (present.erase(path) == 0) {
            changes.removed.push_back(path);
        } else if (!entry.describes(prefix / path)) {
            changes.changed.push_back(path);
        }
    }
    changes.added.assign(present.begin(), present.end());
    certificate.files_compared = true;
    if (!changes.added.empty() || !changes.changed.empty() || !changes.removed.empty()) {
        certificate.add(Finding::warning(Code::files_changed, summarise(changes)));
    }
}

} // namespace gpuenv::probe
