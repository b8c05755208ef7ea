#include "common/ownership.hpp"

#include "common/relocate.hpp"

#include <algorithm>
#include <sstream>

namespace gpuenv::common {
namespace {

/// All that any release keeps in a prefix's own folder.
const std::set<std::string> own_names{
    "built", "bytecode",      "certificate.json", "edits.json", "files.tsv",
    "lock",  "pack",          "prefix.json",      "probe.json", "relocate.tsv",
    "root",  "sbom.cdx.json", "sources.json",     "stamp",      "unfinished"};

bool has_below(const Inventory& paths, const std::string& folder) {
    const auto next = paths.lower_bound(folder + "/");
    return next != paths.end() && next->first.starts_with(folder + "/");
}

/// The first of a RECORD row's three fields.
std::string path_in_row(std::string row) {
    row.resize(std::min(row.size(), row.substr(0, row.rfind(',')).rfind(',')));
    return row.starts_with('"') ? replace_all(row.substr(1, row.size() - 2), "\"\"", "\"") : row;
}

} // namespace

Ownership::Ownership(fs::path prefix, const fs::path& successor) : prefix_(std::move(prefix)) {
    auto inventory = read_inventory(prefix_);
    if (!inventory && path_exists(prefix_ / record_file)) {
        inventory = read_inventory(successor);
    }
    inventory_ = std::move(inventory).value_or(Inventory());
    for (const auto& name : names_in(prefix_ / "lib")) {
        if (name.starts_with("python") && is_real_folder(prefix_ / "lib" / name)) {
            read_pips_records("lib/" + name + "/site-packages/");
        }
    }
}

void Ownership::read_pips_records(const std::string& site) {
    for (const fs::path name : names_in(prefix_ / site)) {
        const bool is_egg = name.extension() == ".egg-info";
        const auto folder = site + name.string() + "/";
        const auto record = folder + (is_egg ? "installed-files.txt" : "RECORD");
        struct stat status{};
        const auto listed = inventory_.find(record);
        if (!(is_egg || name.extension() == ".dist-info") ||
            ::lstat((prefix_ / record).c_str(), &status) != 0 ||
            (listed != inventory_.end() && listed->second.has_size_of(status))) {
            continue;
        }
        auto title = name.stem().string();
        packages_.push_back(title.replace(std::min(title.find('-'), title.size()), 1, " "));
        from_pip_.try_emplace(record);
        std::istringstream rows(try_read_file(prefix_ / record).value_or(""));
        for (std::string row; std::getline(rows, row);) {
            from_pip_.try_emplace(
                fs::path(is_egg ? folder + row : site + path_in_row(row)).lexically_normal());
        }
    }
}

std::set<std::string> Ownership::top_names() const {
    std::set<std::string> names{std::string(own_folder)};
    for (const auto& name : names_in(prefix_)) {
        if (inventory_.contains(name) || has_below(inventory_, name) || has_below(from_pip_, name) ||
            is_disposable("", name)) {
            names.insert(name);
        }
    }
    return names;
}

bool Ownership::is_disposable(const std::string& folder, const std::string& name) const {
    if (folder.empty() && disposable_marks.contains(name)) {
        return has_mark(prefix_, name);
    }
    return name == "__pycache__" || (folder == std::string(own_folder) + "/" && own_names.contains(name));
}

void Ownership::find_users_files(const std::string& folder, Strings& found) const {
    for (const auto& entry : fs::directory_iterator(prefix_ / folder)) {
        const auto name = entry.path().filename().string();
        const auto path = folder + name;
        const bool is_folder = !entry.is_symlink() && entry.is_directory();
        if (is_disposable(folder, name) ||
            (!is_folder && (inventory_.contains(path) || from_pip_.contains(path)))) {
            continue;
        }
        if (is_folder && (path == own_folder || has_below(inventory_, path) || has_below(from_pip_, path))) {
            find_users_files(path + "/", found);
        } else {
            found.push_back(path);
        }
    }
}

Strings Ownership::users_files(const std::string& folder) const {
    Strings found;
    find_users_files(folder, found);
    std::ranges::sort(found);
    return found;
}

Strings Ownership::edited_files() const {
    struct stat listed{};
    ::stat((prefix_ / inventory_file).c_str(), &listed);
    Strings resized;
    Strings retimed;
    std::size_t timed = 0;
    for (const auto& [path, entry] : inventory_) {
        struct stat status{};
        if (from_pip_.contains(path) || path.find("/__pycache__/") != std::string::npos ||
            ::lstat((prefix_.native() + "/" + path).c_str(), &status) != 0 || S_ISDIR(status.st_mode)) {
            continue;
        }
        timed += entry.modified == 0 ? 0 : 1;
        if (!entry.has_size_of(status)) {
            resized.push_back(path);
        } else if (entry.modified == 0 ? !entry.is_link && status.st_mtime > listed.st_mtime
                                       : !entry.has_time_of(status)) {
            retimed.push_back(path);
        }
    }
    // A copy that kept no times has new ones on far more files than anyone edits.
    constexpr std::size_t most_edits = 1000;
    if (retimed.size() <= (timed == 0 ? most_edits : timed / 2)) {
        resized.insert(resized.end(), retimed.begin(), retimed.end());
    }
    return resized;
}

} // namespace gpuenv::common
