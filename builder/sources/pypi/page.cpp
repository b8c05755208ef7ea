#include "sources/pypi/page.hpp"

#include "common/error.hpp"
#include "common/relative_path.hpp"
#include "fetch/url.hpp"
#include "support/encoding.hpp"
#include "support/scanner.hpp"

#include <simdjson.h>

#include <map>

namespace gpuenv::pypi {
namespace {

using Element = simdjson::simdjson_result<simdjson::dom::element>;
using Attributes = std::map<std::string, std::string>;

Error bad_page(const std::string& project, std::string_view why) {
    return {Code::bad_index, fmt::format("the index's page for {} {}", project, why),
            "check that the index's address ends in its /simple folder"};
}

void check_version(const std::string& project, std::string_view version) {
    if (Dotted::leading(version)[0] > 1) {
        throw bad_page(project, "uses a newer major version of the index format");
    }
}

template <class Value>
Value value_or(const Element& element, Value fallback) {
    Value value{};
    return element.get(value) == simdjson::SUCCESS ? value : fallback;
}

std::string_view text_of(const Element& element) {
    return value_or<std::string_view>(element, {});
}

Page parse_json_page(std::string_view text, const std::string& project, platform::Platform platform) {
    simdjson::dom::parser parser;
    const Element root = parser.parse(text.data(), text.size());
    simdjson::dom::array files;
    if (root["files"].get(files) != simdjson::SUCCESS) {
        throw bad_page(project, "is not a valid JSON listing");
    }
    check_version(project, text_of(root["meta"]["api-version"]));

    Page page;
    for (const auto file : files) {
        auto link = new_link(text_of(file["filename"]), project, platform);
        if (!link) {
            continue;
        }
        link->href = text_of(file["url"]);
        link->sha256 = Sha256::try_parse(text_of(file["hashes"]["sha256"]));
        link->size = value_or<std::uint64_t>(file["size"], 0);
        link->uploaded = parse_timestamp(text_of(file["upload-time"]));
        link->requires_python = text_of(file["requires-python"]);
        if (const auto yanked = file["yanked"]; !text_of(yanked).empty() || value_or(yanked, false)) {
            link->yanked = text_of(yanked);
        }
        const auto metadata = file["core-metadata"].error() == simdjson::SUCCESS ? file["core-metadata"]
                                                                                 : file["dist-info-metadata"];
        link->has_metadata = metadata.is_object() || value_or(metadata, false);
        link->metadata_sha256 = Sha256::try_parse(text_of(metadata["sha256"]));
        page.links.push_back(std::move(*link));
    }
    return page;
}

std::string unescape(std::string_view text) {
    static const std::map<std::string_view, char32_t> named{
        {"amp", '&'}, {"lt", '<'}, {"gt", '>'}, {"quot", '"'}, {"apos", '\''}};
    std::string result;
    for (Scanner scanner(text); result += scanner.take_until("&"), scanner.accept("&");) {
        auto ahead = scanner;
        std::optional<std::uint64_t> point;
        if (ahead.accept("#")) {
            const int base = ahead.accept_one_of("xX") ? 16 : 10;
            point = parse_number(ahead.take_while(is_alnum), base);
        } else if (const auto found = named.find(ahead.take_while(is_alpha)); found != named.end()) {
            point = found->second;
        }
        const bool entity = point && *point < 0x110000 && ahead.accept(";");
        append_utf8(result, entity ? static_cast<char32_t>(*point) : '&');
        if (entity) {
            scanner = ahead;
        }
    }
    return result;
}

Attributes read_attributes(Scanner& scanner) {
    Attributes attributes;
    const auto is_gap = [](char c) { return is_space(c) || c == '/'; };
    while (scanner.take_while(is_gap), !scanner.done() && !scanner.accept(">")) {
        auto& value = attributes[lower(scanner.take_until("=/> \t\r\n\f\v"))];
        scanner.skip_spaces();
        if (!scanner.accept("=")) {
            continue;
        }
        scanner.skip_spaces();
        const std::string quote(1, scanner.peek());
        const bool quoted = scanner.accept_one_of("\"'");
        value = unescape(scanner.take_until(quoted ? quote : "> \t\r\n"));
        if (quoted) {
            scanner.accept(quote);
        }
    }
    return attributes;
}

std::optional<Link> link_of_anchor(Attributes attributes, const std::string& project,
                                   platform::Platform platform) {
    const auto [address, fragment] = cut(attributes["href"], "#");
    auto link = new_link(fetch::percent_decode(base_name(cut(address, "?").first)), project, platform);
    if (!link) {
        return std::nullopt;
    }
    const auto digest = [](std::string_view text) {
        return Sha256::try_parse(cut(cut(text, "sha256=").second, "&").first);
    };
    link->href = address;
    link->sha256 = digest(fragment);
    link->uploaded = parse_timestamp(attributes["data-upload-time"]);
    link->requires_python = attributes["data-requires-python"];
    if (attributes.contains("data-yanked")) {
        link->yanked = attributes["data-yanked"];
    }
    const auto metadata = attributes.find(
        attributes.contains("data-core-metadata") ? "data-core-metadata" : "data-dist-info-metadata");
    link->has_metadata = metadata != attributes.end() && metadata->second != "false";
    if (link->has_metadata) {
        link->metadata_sha256 = digest(metadata->second);
    }
    return link;
}

Page parse_html_page(std::string_view text, const std::string& project, platform::Platform platform) {
    Page page;
    for (Scanner scanner(text); scanner.take_until("<"), scanner.accept("<");) {
        if (scanner.accept("!--")) {
            scanner = Scanner(cut(scanner.rest(), "-->").second);
            continue;
        }
        const auto tag = lower(scanner.take_while(is_alnum));
        if (tag == "base" && page.base.empty()) {
            page.base = read_attributes(scanner)["href"];
        } else if (tag == "meta") {
            auto meta = read_attributes(scanner);
            check_version(project, meta["name"] == "pypi:repository-version" ? meta["content"] : "");
        } else if (auto link = tag == "a" ? link_of_anchor(read_attributes(scanner), project, platform)
                                          : std::nullopt) {
            page.links.push_back(std::move(*link));
        }
    }
    return page;
}

} // namespace

Page parse_page(std::string_view text, const std::string& project, platform::Platform platform) {
    return trim(text).starts_with('{') ? parse_json_page(text, project, platform)
                                       : parse_html_page(text, project, platform);
}

std::optional<Link> new_link(std::string_view file, const std::string& project, platform::Platform platform) {
    const auto tag = file.substr(file.rfind('-') + 1);
    if (file.ends_with(".whl") && tag != "any.whl" && !may_suit(tag, platform)) {
        return std::nullopt;
    }
    auto name = FileName::parse(file, project);
    if (!name || contains(file, "/") || !RelativePath::try_parse(file)) {
        return std::nullopt;
    }
    return Link{std::string(file), std::move(*name)};
}

} // namespace gpuenv::pypi
