#include "image/reference.hpp"

#include "common/error.hpp"
#include "image/blob.hpp"
#include "support/scanner.hpp"

namespace gpuenv::image {
namespace {

constexpr std::size_t longest_tag = 128;
constexpr std::size_t longest_name = 255;

bool is_name_character(char c) {
    return is_digit(c) || (c >= 'a' && c <= 'z');
}

bool is_component(const std::string& text) {
    for (Scanner scanner(text); !scanner.take_while(is_name_character).empty();) {
        if (scanner.done()) {
            return true;
        }
        if (!scanner.accept("__") && !scanner.accept_one_of("._") &&
            scanner.take_while([](char c) { return c == '-'; }).empty()) {
            break;
        }
    }
    return false;
}

bool has_only(std::string_view text, std::string_view others) {
    return !text.empty() && std::ranges::all_of(text, [&](char c) { return is_alnum(c) || has(others, c); });
}

} // namespace

Reference Reference::parse(std::string_view text) {
    auto [name, digest] = cut(text, "@");
    if (contains(digest, "/")) {
        throw syntax_error("an image's name cannot hold credentials", "use `docker login`");
    }
    Reference reference{docker_hub, {}, "latest", {}};
    if (contains(text, "@")) {
        reference.digest = parse_oci_digest(digest);
    }
    if (const auto [first, rest] = cut(name, "/");
        !rest.empty() && (first == "localhost" || first.find_first_of(".:") != std::string_view::npos)) {
        reference.registry = first == "index.docker.io" ? docker_hub : lower(first);
        name = rest;
    }
    const auto [repository, tag] = cut(name, ":");
    reference.repository = repository;
    if (contains(name, ":")) {
        reference.tag = tag;
    }
    if (!has_only(reference.registry, ".-:[]") || repository.size() > longest_name ||
        !std::ranges::all_of(split(repository, '/'), is_component) || !has_only(reference.tag, "._-") ||
        tag.size() > longest_tag || tag.starts_with('.') || tag.starts_with('-')) {
        throw syntax_error(fmt::format("`{}` is not the name of an image", text),
                           "write [REGISTRY/]NAME[:TAG] with NAME in lower case, such as whisper:1");
    }
    if (reference.registry == docker_hub && !contains(repository, "/")) {
        reference.repository.insert(0, "library/");
    }
    return reference;
}

std::string repository_name(std::string_view text) {
    auto name = lower(text);
    if (is_component(name)) {
        return name;
    }
    std::ranges::replace_if(name, [](char c) { return !is_name_character(c); }, ' ');
    return words(name).empty() ? "environment" : join(words(name), "-");
}

} // namespace gpuenv::image
