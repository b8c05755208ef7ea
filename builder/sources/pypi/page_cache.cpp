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

/// Nothing for a file that a power cut has left incomplete.
std::optional<Page> from_saved(std::string_view text, const std::string& project) {
    const auto next = [&] {
        const auto [field, rest] = cut(text, {"\0", 1});
        text = rest;
        return field;
    };
    Page page{std::string(next()), {}};
    while (text.find('\0') != std::string_view::npos) {
        const auto file = next();
        auto name = FileName::parse(file, project);
        if (!name) {
            return std::nullopt;
        }
        auto& link = page.links.emplace_back(Link{std::string(file), std::move(*name), std::string(next())});
        link.sha256 = Sha256::try_parse(next());
        link.size = parse_number(next()).value_or(0);
        link.uploaded = parse_number(next());
        link.requires_python = next();
        if (const auto yanked = next(); !yanked.empty()) {
            link.yanked = yanked.substr(1);
        }
        link.has_metadata = !next().empty();
        link.metadata_sha256 = Sha256::try_parse(next());
    }
    return parse_number(text) == page.links.size() ? std::optional(std::move(page)) : std::nullopt;
}

} // namespace

Page read_page(const fs::path& file, const std::string& project, sources::Platform platform) {
    // Another release may keep other links.
    const auto saved =
        fmt::format("{}.{}", file.string(),
                    Sha256::of(fmt::format("{} {} {}", GPUENV_VERSION, to_string(platform), project))
                        .hex()
                        .substr(0, 16));
    if (auto page = from_saved(try_read_file(saved).value_or(""), project)) {
        return std::move(*page);
    }
    auto page = parse_page(MappedFile(file).bytes(), project, platform);
    replace_file(saved, saved_form(page));
    return page;
}

} // namespace gpuenv::pypi
