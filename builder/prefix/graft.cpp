#include "prefix/graft.hpp"

#include "common/ownership.hpp"
#include "prefix/inventory.hpp"
#include "prefix/record.hpp"
#include "prefix/writer.hpp"

#include <future>

namespace gpuenv::prefix {
namespace {

/// These tell of the whole set of packages, so any addition changes them.
bool lists_packages(const Item& item) {
    return item.path == record_file || any_glob_matches({".gpuenv/lock", ".gpuenv/probe.json"}, item.path);
}

/// A file or a link on the way there takes the path too.
bool is_free(const std::string& path, const fs::path& prefix, const common::Inventory& inventory) {
    for (auto folder = dir_name(path); !folder.empty(); folder = dir_name(folder)) {
        if (inventory.contains(std::string(folder))) {
            return false;
        }
    }
    return !path_exists(prefix / path);
}

bool is_untouched(const fs::path& prefix, const common::Ownership& ownership) {
    auto edited = std::async([&] { return ownership.edited_files(); });
    return ownership.added_packages().empty() && ownership.users_files().empty() && is_whole(prefix) &&
           edited.get().empty();
}

bool has_bytes_of(const Item& item, const fs::path& prefix, const Location& location,
                  const fs::path& scratch) {
    if (!item.run_path) {
        return try_read_file(prefix / item.path) == item.bytes;
    }
    write_items({item}, location, scratch);
    return try_read_file(prefix / item.path) == read_file(scratch / item.path);
}

} // namespace

std::optional<std::vector<Item>> additions_to(const fs::path& prefix, const std::vector<Item>& items,
                                              const Location& location, const fs::path& scratch) {
    const common::Ownership ownership(prefix, prefix);
    const auto& inventory = ownership.inventory();
    std::vector<Item> additions;
    std::size_t found = 0;
    for (const auto& item : items) {
        const auto entry = inventory.find(item.path);
        const bool is_listed = entry != inventory.end();
        const bool is_compared = item.node == nullptr && (is_own(item) ? !lists_packages(item) : is_listed);
        if ((is_compared && !has_bytes_of(item, prefix, location, scratch)) ||
            (is_listed && entry->second.package != owner_of(item))) {
            return std::nullopt;
        }
        if (is_listed) {
            ++found;
        } else if (is_own(item) || is_free(item.path, prefix, inventory)) {
            additions.push_back(item);
        } else if (!item.is_link() ||
                   !is_real_folder(prefix / item.path)) { // a link gives way to a real folder
            return std::nullopt;
        }
    }
    return found == inventory.size() && is_untouched(prefix, ownership) ? std::optional(additions)
                                                                        : std::nullopt;
}

void Graft::move_in() {
    write_new_file(staged_ / unfinished_file, "");
    exchange_own_folders();
    for (const auto& name : names_in(staged_)) {
        if (name != own_folder) {
            take(name);
        }
    }
}

void Graft::exchange_own_folders() {
    if (!try_exchange(staged_ / own_folder, prefix_ / own_folder)) {
        throw system_error("replace", (prefix_ / own_folder).native());
    }
    is_exchanged_ = !is_exchanged_;
}

void Graft::take(const fs::path& path) {
    if (!path_exists(prefix_ / path)) {
        rename_path(staged_ / path, prefix_ / path);
        added_.push_back(path);
        return;
    }
    if (!is_real_folder(staged_ / path) || !is_real_folder(prefix_ / path)) {
        throw Error(Code::bad_prefix, fmt::format("{} appeared during the build", (prefix_ / path).string()),
                    "move it away, and build again");
    }
    for (const auto& name : names_in(staged_ / path)) {
        take(path / name);
    }
}

void Graft::move_out() {
    for (; !added_.empty(); added_.pop_back()) {
        rename_path(prefix_ / added_.back(), staged_ / added_.back());
    }
    if (is_exchanged_) {
        exchange_own_folders();
    }
}

void Graft::keep() const {
    std::error_code absent;
    fs::rename(staged_ / bytecode_cache, prefix_ / bytecode_cache, absent);
    fs::remove(prefix_ / unfinished_file);
}

} // namespace gpuenv::prefix
