#include "prefix/places.hpp"

#include "support/sha256.hpp"

namespace gpuenv::prefix {
namespace {

bool is_spare_name(const fs::path& place, const std::string& name) {
    const auto own = place.filename().string();
    return own.starts_with(name + "+") && parse_number(own.substr(name.size() + 1));
}

/// Hidden, unless it is in a hidden folder already.
fs::path beside(const fs::path& base, std::string_view ending) {
    const bool hidden = base.parent_path().filename() == common::own_folder;
    return base.parent_path() / fmt::format("{}{}.{}", hidden ? "" : ".", base.filename().string(), ending);
}

/// The name itself may be too long to add to.
std::string tag_of(const fs::path& base) {
    return Sha256::of(base.filename().string()).hex().substr(0, 8);
}

} // namespace

fs::path place_of(const fs::path& base, unsigned number) {
    return number == 1 ? base : fs::path(fmt::format("{}+{}", base.string(), number));
}

std::vector<fs::path> spares_of(const fs::path& base) {
    auto spares = children_of(base.parent_path(), {"*+*"});
    std::erase_if(spares, [&](const fs::path& place) {
        try {
            return !is_spare_name(place, base.filename()) || base_of(place, read_record(place)) != base;
        } catch (const Error&) {
            return true;
        }
    });
    return spares;
}

fs::path base_of(const fs::path& prefix, const Record& record) {
    return record.spare && is_spare_name(prefix, record.name) ? prefix.parent_path() / record.name : prefix;
}

fs::path home_of(const fs::path& base) {
    return beside(base, "home");
}

fs::path saved_of(const fs::path& base) {
    return beside(base, "saved");
}

std::string work_stem(const fs::path& base) {
    return fmt::format(".gpuenv-staging-{}-", tag_of(base));
}

fs::path turn_file(const fs::path& base) {
    return base.parent_path() / (".gpuenv-turn-" + tag_of(base));
}

} // namespace gpuenv::prefix
