#include "recipe/image.hpp"

#include "common/relative_path.hpp"

namespace gpuenv::recipe {
namespace {

/// Docker's overlay driver mounts at most this many.
constexpr std::uint64_t most_layers = 125;
constexpr std::uint64_t fewest_layers = 8;

std::size_t parse_layer_count(const std::string& text) {
    const auto count = parse_number(text).value_or(0);
    if (count < fewest_layers || count > most_layers) {
        throw syntax_error(
            fmt::format("`{}` is not a number from {} to {}", text, fewest_layers, most_layers));
    }
    return count;
}

std::string parse_absolute(const std::string& text) {
    if (!text.starts_with('/')) {
        throw syntax_error(fmt::format("`{}` is not an absolute path", text), "begin it with /");
    }
    return text;
}

/// As in a Dockerfile: a list is the arguments, and a line with spaces is for the shell.
std::optional<Strings> read_command(const Yaml& node) {
    if (node.is_null()) {
        return std::nullopt;
    }
    auto arguments = node.texts();
    if (node.is_scalar() && words(node.text()).size() > 1) {
        arguments.insert(arguments.begin(), {"/bin/sh", "-c"});
    }
    return arguments;
}

} // namespace

std::string read_base(const Yaml& node) {
    auto base = node.text_or("minimal");
    // A digest has an @ too, but never a slash after it.
    if (contains(cut(base, "@").second, "/") && !base.starts_with('.') && !base.starts_with('/')) {
        throw node.error("a registry reference cannot hold credentials", "use `docker login`");
    }
    return lower(base) == "minimal" ? "" : base;
}

Image read_image(const Yaml& node) {
    node.allow_keys({"base", "tag", "files", "workdir", "cmd", "entrypoint", "user", "labels", "compression",
                     "max-layers"});
    Image image;
    image.given = !node.is_null();
    image.tag = node["tag"].text_or("");
    image.workdir = node["workdir"].maybe(parse_absolute).value_or("");
    for (const auto& entry : node["files"].entries()) {
        const auto& destination = entry.text();
        image.files.push_back({entry.key(),
                               destination.starts_with('/') ? destination : image.workdir + "/" + destination,
                               entry.where()});
    }
    image.cmd = read_command(node["cmd"]);
    image.entrypoint = read_command(node["entrypoint"]);
    image.user = node["user"].text_or("");
    if (!std::ranges::all_of(image.user, [](char c) { return is_alnum(c) || contains("._-:", {&c, 1}); }) ||
        image.user.starts_with(':') || image.user.starts_with('.')) {
        throw node["user"].error(fmt::format("`{}` is not a user", image.user), "write NAME, UID or UID:GID");
    }
    for (const auto& entry : node["labels"].entries()) {
        image.labels[entry.key()] = entry.text_or("");
    }
    image.zstd = !node["compression"].is_null() && node["compression"].choice({"gzip", "zstd"}) == "zstd";
    image.max_layers = node["max-layers"].maybe(parse_layer_count).value_or(image.max_layers);
    return image;
}

} // namespace gpuenv::recipe
