#include "common/inventory.hpp"

#include <charconv>
#include <fstream>

namespace gpuenv::common {
namespace {

std::string_view take(std::string_view& text, char end) {
    const auto field = text.substr(0, text.find(end));
    text.remove_prefix(std::min(text.size(), field.size() + 1));
    return field;
}

bool read_number(std::string_view text, long long& number) {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    return error == std::errc() && end == text.data() + text.size();
}

} // namespace

const std::map<std::string, std::string, std::less<>> disposable_marks{
    {".gitignore", "# Written by gpuenv.\n*\n"},
    {"CACHEDIR.TAG", "Signature: 8a477f597d28d172789f06886806bc55\n"
                     "# Written by gpuenv, which can make all in this folder again.\n"}};

void write_mark(const fs::path& folder, const std::string& name) {
    if (!path_exists(folder / name)) {
        std::ofstream(folder / name) << disposable_marks.at(name);
    }
}

bool has_mark(const fs::path& folder, const std::string& name) {
    return try_read_file(folder / name) == disposable_marks.at(name);
}

std::optional<std::string> moved_from(const fs::path& prefix) {
    const auto root = try_read_file(prefix / root_file);
    std::error_code absent;
    return !root || fs::equivalent(*root, prefix, absent) ? std::nullopt : root;
}

bool InventoryEntry::has_size_of(const struct stat& status) const {
    return S_ISLNK(status.st_mode) == is_link && status.st_size == size;
}

bool InventoryEntry::has_time_of(const struct stat& status) const {
    constexpr long long second = 1'000'000'000;
    // Archives and some file systems keep whole seconds only.
    return modified == 0 || (status.st_mtim.tv_sec == modified / second &&
                             (status.st_mtim.tv_nsec == 0 || status.st_mtim.tv_nsec == modified % second));
}

bool InventoryEntry::describes(const fs::path& file) const {
    struct stat status{};
    return ::lstat(file.c_str(), &status) == 0 && has_size_of(status) && has_time_of(status);
}

std::optional<Inventory> read_inventory(const fs::path& prefix) {
    const auto text = try_read_file(prefix / inventory_file);
    if (!text) {
        return std::nullopt;
    }
    Inventory inventory;
    for (std::string_view rest = *text; !rest.empty();) {
        const auto line = take(rest, '\n');
        auto fields = line; // the path comes last, since it may hold a tab
        const auto kind = take(fields, '\t');
        InventoryEntry entry{.is_link = kind == "l"};
        const bool sound = (kind == "f" || kind == "l") && read_number(take(fields, '\t'), entry.size) &&
                           read_number(take(fields, '\t'), entry.modified);
        entry.package = take(fields, '\t');
        if (!sound || fields.empty()) {
            throw Error(Code::bad_prefix,
                        (prefix / inventory_file).string() + " has a malformed line: " + std::string(line),
                        "delete that file, and build the prefix again");
        }
        inventory.insert_or_assign(inventory.end(), std::string(fields), std::move(entry));
    }
    return inventory;
}

} // namespace gpuenv::common
