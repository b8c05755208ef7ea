#include "prefix/graft.hpp"

#include "common/ownership.hpp"
#include "prefix/inventory.hpp"
#include "prefix/record.hpp"
#include "prefix/writer.hpp"

namespace gpuenv::prefix {
namespace {

/// A file or a link on the way there takes the path too.
bool is_free(const std::string& path, const fs::path& prefix) {
    for (auto folder = dir_name(path); !folder.empty(); folder = dir_name(folder)) {
        if (path_exists(prefix / folder) && !is_real_folder(prefix / folder)) {
            return false;
        }
    }
    return !path_exists(prefix / path);
}

} // namespace

bool has_room_for(const fs::path& prefix, const std::vector<Item>& additions, const Location& location) {
    const auto taken = mapped(names_in(prefix / location.scheme().site()),
                              [](const auto& name) { return cut(name, ".").first; });
    const auto has_room = [&](const Item& item) {
        const auto top =
            item.package != nullptr ? cut(cut(item.package->in_site(item.path), "/").first, ".").first : "";
        return is_own(item) || (is_free(item.path, prefix) && (top.empty() || !has(taken, top)));
    };
    const common::Ownership ownership(prefix, prefix);
    return std::ranges::all_of(additions, has_room) && ownership.added_packages().empty() &&
           ownership.users_files(std::string(own_folder) + "/").empty();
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
