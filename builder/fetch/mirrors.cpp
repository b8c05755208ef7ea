#include "fetch/mirrors.hpp"

#include "common/error.hpp"

#include <fmt/format.h>

namespace gpuenv::fetch {
namespace {

bool is_below(std::string_view address, std::string_view start) {
    return (std::string(address) + "/").starts_with(start);
}

std::string without_git(std::string_view address) {
    return std::string(address.substr(address.starts_with("git+") ? 4 : 0));
}

} // namespace

Mirrors Mirrors::parse(std::string_view text) {
    Mirrors mirrors;
    for (const auto& pair : words(text)) {
        const auto [from, to] = cut(pair, "=");
        if (!contains(from, "://") || (!contains(to, "://") && !to.starts_with('/')) ||
            contains(cut(to, "://").second, "://")) {
            throw syntax_error(fmt::format("`{}` is not of the form FROM=TO",
                                           to.empty()
                                               ? without_credentials(from)
                                               : without_credentials(from) + "=" + without_credentials(to)),
                               "write both addresses in full, and put spaces between one pair and the next");
        }
        mirrors.add(without_git(from), without_git(to));
    }
    return mirrors;
}

void Mirrors::add(std::string from, std::string to) {
    to = to.starts_with('/') ? Url::of_file(to).str() : to;
    // A host's name is never the start of another's.
    if (from.ends_with('/') || to.ends_with('/') || !contains(cut(from, "://").second, "/")) {
        from += from.ends_with('/') ? "" : "/";
        to += to.ends_with('/') ? "" : "/";
    }
    mirrors_.insert(mirrors_.begin(), {std::move(from), std::move(to)});
    std::ranges::stable_sort(mirrors_, std::greater(), [](const Mirror& each) { return each.from.size(); });
}

const Mirrors::Mirror* Mirrors::find(std::string_view address) const {
    const auto found =
        std::ranges::find_if(mirrors_, [&](const Mirror& each) { return is_below(address, each.from); });
    const bool has_arrived =
        found == mirrors_.end() || std::ranges::any_of(mirrors_, [&](const Mirror& each) {
            const auto to = without_credentials(each.to);
            return to.size() > found->from.size() && is_below(address, to);
        });
    return has_arrived ? nullptr : &*found;
}

Url Mirrors::apply(const Url& url) const {
    const auto* mirror = find(url.str());
    return mirror == nullptr ? url : url.moved(mirror->from.size(), mirror->to);
}

Url Mirrors::follow(const Url& page, std::string_view link) const {
    const auto target = page.resolve_file(link);
    for (const auto& [from, to] : link.starts_with('/') ? mirrors_ : std::vector<Mirror>()) {
        const auto start = without_credentials(to);
        if (is_below(page.str(), start) && !is_below(target.str(), start) && from.starts_with("http")) {
            if (const auto original = page.moved(start.size(), from).resolve_file(link);
                is_below(original.str(), from)) {
                return apply(original);
            }
        }
    }
    return apply(target);
}

} // namespace gpuenv::fetch
