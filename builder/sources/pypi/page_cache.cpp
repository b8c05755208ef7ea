// The saved form is a run of fields, each ended by a NUL: the base, nine for each link, and their count.
#include "sources/pypi/page_cache.hpp"

#include <fmt/format.h>

namespace gpuenv::pypi {
namespace {

std::string saved_form(const Page& page) {
    std::string text;
    const auto add = [&](std::string_view field) {
        text.append(field.substr(0, field.find('\0'))).push_back('\0');
    };
    add(page.base);
    for (const auto& link : page.links) {
        add(link.file);
        add(link.href);
        add(link.sha256 ? link.sha256->hex() : "");
        add(std::to_string(link.size));
        add(link.uploaded ? std::to_string(static_cast<std::uint64_t>(*link.uploaded)) : "");
        add(link.requires_python);
        add(link.yanked ? "y" + *link.yanked : "");
        add(link.has_metadata ? "y" : "");
        add(link.metadata_sha256 ? link.metadata_sha256->hex() : "");
    }
    return text + std::to_string(page.links.size());
}

std::optional<std::uint64_t> link_count(std::string_view text) {
    return parse_number(text.substr(text.rfind('\0') + 1));
}

/// A power cut can leave a file short, or with zeros for its end.
bool is_whole(std::string_view text) {
    const auto count = link_count(text);
    return count && std::cmp_equal(std::ranges::count(text, '\0'), 1 + 9 * *count);
}

std::string_view take_field(std::string_view& text) {
    const auto [field, rest] = cut(text, {"\0", 1});
    text = rest;
    return field;
}

} // namespace

SavedPage::SavedPage(const fs::path& file, std::string project, platform::Platform platform)
    : project_(std::move(project)) {
    // Another release may keep other links.
    const auto reader = Sha256::of(fmt::format("{} {} {}", GPUENV_VERSION, to_string(platform), project_));
    const auto saved = fmt::format("{}.{}", file.string(), reader.hex().substr(0, 16));
    if (path_exists(saved)) {
        saved_ = std::make_shared<MappedFile>(saved);
    }
    if (!saved_ || !is_whole(saved_->bytes())) {
        replace_file(saved, saved_form(parse_page(MappedFile(file).bytes(), project_, platform)));
        saved_ = std::make_shared<MappedFile>(saved);
    }
}

std::string SavedPage::base() const {
    auto text = saved_->bytes();
    return std::string(take_field(text));
}

std::vector<Link> SavedPage::links() const {
    auto text = saved_->bytes();
    std::vector<Link> links;
    links.reserve(link_count(text).value_or(0));
    for (take_field(text); text.find('\0') != std::string_view::npos;) {
        const auto file = take_field(text);
        auto name = FileName::parse(file, project_);
        if (!name) {
            throw Error(Fault::transfer,
                        {Finding::error(Code::damaged_cache,
                                        fmt::format("the saved index page of {} is damaged", project_),
                                        "run `gpuenv cache prune --all`")});
        }
        auto& link =
            links.emplace_back(Link{std::string(file), std::move(*name), std::string(take_field(text))});
        link.sha256 = Sha256::try_parse(take_field(text));
        link.size = parse_number(take_field(text)).value_or(0);
        link.uploaded = parse_number(take_field(text));
        link.requires_python = take_field(text);
        if (const auto yanked = take_field(text); !yanked.empty()) {
            link.yanked = yanked.substr(1);
        }
        link.has_metadata = !take_field(text).empty();
        link.metadata_sha256 = Sha256::try_parse(take_field(text));
    }
    saved_->release_pages();
    return links;
}

} // namespace gpuenv::pypi
