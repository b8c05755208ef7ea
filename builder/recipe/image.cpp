#include "recipe/image.hpp"

#include "common/relative_path.hpp"

#include <chrono>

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

std::string parse_port(const std::string& text) {
    const auto [number, protocol] = cut(text, "/");
    const auto port = parse_number(number).value_or(0);
    if (port == 0 || port > UINT16_MAX || !has(Strings{"", "tcp", "udp"}, lower(protocol))) {
        throw syntax_error(fmt::format("`{}` is not a port", text),
                           "write the container's own, such as 8000 or 53/udp");
    }
    return fmt::format("{}/{}", port, protocol.empty() ? "tcp" : lower(protocol));
}

std::uint64_t parse_duration(const std::string& text) {
    const std::map<std::string, std::chrono::nanoseconds> units{{"", std::chrono::seconds(1)},
                                                                {"ms", std::chrono::milliseconds(1)},
                                                                {"s", std::chrono::seconds(1)},
                                                                {"m", std::chrono::minutes(1)},
                                                                {"h", std::chrono::hours(1)}};
    const auto digits = std::min(text.find_first_not_of("0123456789"), text.size());
    const auto count = parse_number(text.substr(0, digits));
    const auto unit = units.find(std::string(trim(text.substr(digits))));
    if (!count || *count > 1'000'000 || unit == units.end()) {
        throw syntax_error(fmt::format("`{}` is not a length of time", text),
                           "write one such as 30s, 5m or 1h");
    }
    return *count * unit->second.count();
}

std::uint64_t parse_retries(const std::string& text) {
    const auto count = parse_number(text);
    return count && *count <= UINT16_MAX
               ? *count
               : throw syntax_error(fmt::format("`{}` is not a number of tries", text));
}

Healthcheck read_healthcheck(const Yaml& node) {
    if (!node.is_map()) {
        return {read_command(node).value()};
    }
    node.allow_keys({"cmd", "interval", "timeout", "start-period", "retries"});
    Healthcheck check{read_command(node.require("cmd")).value()};
    for (const auto& [key, name] : {std::pair("interval", "Interval"),
                                    {"timeout", "Timeout"},
                                    {"start-period", "StartPeriod"},
                                    {"retries", "Retries"}}) {
        if (!node[key].is_null()) {
            check.settings[name] =
                node[key].as(node[key].key() == "retries" ? parse_retries : parse_duration);
        }
    }
    return check;
}

std::string parse_debian_name(const std::string& text) {
    if (text.empty() || !is_alnum(text.front()) ||
        !std::ranges::all_of(text, [](char c) { return is_alnum(c) || contains("+-.:=~", {&c, 1}); })) {
        throw syntax_error(fmt::format("`{}` is not a package of Debian's", text),
                           "list each as NAME or NAME=VERSION");
    }
    return text;
}

Step read_step(const Yaml& node, const std::string& workdir) {
    const auto line_or_list = [](const Yaml& command) {
        return command.is_scalar() ? Strings{"/bin/sh", "-c", command.text()} : command.texts();
    };
    if (node.is_map()) {
        node.allow_keys({"cmd", "network", "secrets", "inputs"});
    }
    Step step{.command = line_or_list(node.is_map() ? node.require("cmd") : node), .where = node.where()};
    if (step.command.empty()) {
        throw node.error("this step has no command");
    }
    if (!node.is_map()) {
        return step;
    }
    step.network = node["network"].flag();
    for (const auto& item : node["secrets"].items()) {
        if (!std::ranges::all_of(item.text(), [](char c) { return is_alnum(c) || c == '_'; })) {
            throw item.error("a secret is given by the name of a variable, and never by its value",
                             "write `secrets: [HF_TOKEN]`, and export HF_TOKEN before the build");
        }
        step.secrets.push_back(item.text());
    }
    if (!node["inputs"].is_null()) {
        step.inputs = mapped(node["inputs"].texts(), [&](const std::string& path) {
            return normal_path(path.starts_with('/') ? path : workdir + "/" + path).substr(1);
        });
    }
    return step;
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
                     "max-layers", "expose", "healthcheck", "apt", "run", "redistributable"});
    Image image;
    image.given = !node.is_null();
    image.redistributable = node["redistributable"].flag();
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
    image.ports = mapped(node["expose"].items(), [](const Yaml& item) { return item.as(parse_port); });
    image.healthcheck =
        node["healthcheck"].is_null() ? std::nullopt : std::optional(read_healthcheck(node["healthcheck"]));
    image.apt = mapped(node["apt"].items(), [](const Yaml& item) { return item.as(parse_debian_name); });
    if (!image.apt.empty() && read_base(node["base"]).empty()) {
        throw node["apt"].key_error(
            "`apt` needs a base of Debian's or Ubuntu's",
            "name one, such as `base: debian:12-slim`, or take conda-forge's packages under `system`");
    }
    image.steps =
        mapped<Step>(node["run"].items(), [&](const Yaml& item) { return read_step(item, image.workdir); });
    image.zstd = !node["compression"].is_null() && node["compression"].choice({"gzip", "zstd"}) == "zstd";
    image.max_layers = node["max-layers"].maybe(parse_layer_count).value_or(image.max_layers);
    return image;
}

} // namespace gpuenv::recipe
