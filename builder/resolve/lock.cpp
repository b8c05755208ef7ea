#include "resolve/lock.hpp"

#include "support/yaml.hpp"

#include <deque>
#include <set>

namespace gpuenv::resolve {
namespace {

using sources::Ecosystem;

constexpr unsigned format = 1;

std::string flow_list(Strings items) {
    for (auto& item : items) {
        item = double_quote(item);
    }
    return "[" + join(items, ", ") + "]";
}

std::string pin_text(const Pin& pin) {
    const auto& artifact = pin.artifact;
    auto text = fmt::format("\n  - name: {}\n", double_quote(artifact.name));
    const auto add = [&](std::string_view key, const std::string& value, bool wanted = true) {
        if (wanted) {
            text += fmt::format("    {}: {}\n", key, value);
        }
    };
    add("version", double_quote(artifact.version));
    add("source", std::string(to_string(artifact.ecosystem)));
    add("index", double_quote(artifact.index), !artifact.index.empty());
    add("url", double_quote(artifact.url), !artifact.url.empty());
    add("commit", double_quote(artifact.commit), !artifact.commit.empty());
    if (artifact.is_archive()) {
        add("file", double_quote(artifact.file));
        add("size", std::to_string(artifact.size));
        add("sha256", double_quote(artifact.sha256.value().hex()));
    }
    add("sha256-computed", "true", pin.digest_computed);
    add("static", "true", artifact.keep_static);
    add("cuda", double_quote(pin.cuda.str()), !pin.cuda.empty());
    add("provides", flow_list(pin.provides), !pin.provides.empty());
    add("stands-in-for", flow_list(pin.stands_in_for), !pin.stands_in_for.empty());
    text += "    because:\n";
    for (const auto& sentence : pin.because) {
        text += fmt::format("      - {}\n", double_quote(sentence));
    }
    for (const auto& [key, pins] :
         {std::pair("built-with", &pin.built_with), {"compiled-with", &pin.compiled_with}}) {
        text += pins->empty() ? "" : fmt::format("    {}:\n", key);
        for (const auto& each : *pins) {
            text += "    " + replace_all(trim(pin_text(each)), "\n", "\n    ").insert(0, "  ") + "\n";
        }
    }
    return text;
}

std::string plain_name(const std::string& text) {
    if (RelativePath::try_parse(text) && !contains(text, "/")) {
        return text;
    }
    throw syntax_error(fmt::format("`{}` is not a plain name", text));
}

std::uint64_t parse_size(const std::string& text) {
    if (const auto number = parse_number(text)) {
        return *number;
    }
    throw syntax_error(fmt::format("`{}` is not a whole number", text));
}

Sha256 parse_digest(const std::string& text) {
    return Sha256::parse(cut(text, "sha256:").second);
}

Pin read_pin(const Yaml& node) {
    node.allow_keys({"name", "version", "source", "index", "file", "size", "sha256", "sha256-computed",
                     "static", "cuda", "provides", "stands-in-for", "because", "url", "commit", "built-with",
                     "compiled-with"});
    const bool is_archive = node["url"].is_null() || !node["file"].is_null();
    const auto source = node.require("source").choice({"pypi", "conda", "redist"});
    Pin pin{{source == "pypi"    ? Ecosystem::pypi
             : source == "conda" ? Ecosystem::conda
                                 : Ecosystem::redist,
             node.require("name").as(plain_name), node.require("version").as(plain_name),
             node["index"].text_or(""), is_archive ? node.require("file").as(plain_name) : "",
             is_archive ? node.require("size").as(parse_size) : 0,
             is_archive ? std::optional(node.require("sha256").as(Sha256::parse)) : std::nullopt,
             node["static"].flag(), 0, node["url"].text_or(""),
             node["commit"].maybe(plain_name).value_or("")},
            node["sha256-computed"].flag(),
            node["because"].texts(),
            {},
            node["provides"].texts(),
            node["cuda"].maybe(Dotted::parse).value_or(Dotted())};
    for (const auto& item : node["stands-in-for"].items()) {
        pin.stands_in_for.push_back(item.as(plain_name));
    }
    for (const auto& item : node["built-with"].items()) {
        pin.built_with.push_back(read_pin(item));
    }
    for (const auto& item : node["compiled-with"].items()) {
        pin.compiled_with.push_back(read_pin(item));
    }
    if (source == "redist") {
        pin.artifact.cuda_major = pin.cuda[0];
    }
    return pin;
}

Lock read_lock(const Yaml& root) {
    root.allow_keys({"format", "recipe", "target", "repaired-as-of", "base", "packages", "count"});
    Lock lock{root.require("recipe").as(parse_digest), {}};
    const auto& target = root.require("target");
    target.allow_keys({"host", "platform", "gpus", "driver", "glibc"});
    lock.target = {target["host"].text_or(""),
                   {},
                   target["driver"].maybe(Dotted::parse).value_or(Dotted()),
                   target.require("glibc").as(Dotted::parse)};
    if (!target["platform"].is_null()) {
        lock.target.platform = sources::platform_named(target["platform"].choice(sources::platform_names));
    }
    if (const auto& base = root["base"]; !base.is_null()) {
        base.allow_keys({"reference", "digest", "glibc"});
        lock.base = {base.require("reference").text(), base.require("digest").as(parse_digest),
                     base.require("glibc").as(Dotted::parse)};
    }
    for (const auto& gpu : target["gpus"].items()) {
        lock.target.gpus.push_back(gpu.as(recipe::Gpu::parse));
    }
    lock.repaired_as_of = parse_timestamp(root["repaired-as-of"].text_or(""));
    for (const auto& item : root["packages"].items()) {
        lock.pins.push_back(read_pin(item));
    }
    // YAML that was cut short is often still valid YAML.
    if (root.require("count").as(parse_size) != lock.pins.size()) {
        throw root["count"].error(
            fmt::format("the lock lists {} packages, not {}", lock.pins.size(), root["count"].text()));
    }
    return lock;
}

} // namespace

Strings Pin::wanted_by() const {
    Strings names;
    for (const auto& sentence : because) {
        add_once(names, sentence.substr(0, sentence.find_first_of(" [")));
    }
    return names;
}

const Pin* Lock::find(Ecosystem ecosystem, std::string_view name) const {
    const auto found = std::ranges::find_if(pins, [&](const Pin& pin) {
        return pin.artifact.ecosystem == ecosystem && pin.artifact.name == name;
    });
    return found == pins.end() ? nullptr : &*found;
}

std::string Lock::python() const {
    const auto* interpreter = find(Ecosystem::conda, "python");
    return interpreter != nullptr ? Dotted::leading(interpreter->artifact.version).first(2).str() : "";
}

Dotted Lock::cuda() const {
    // The runtime library says it best: other libraries get updates between toolkit releases.
    std::tuple<unsigned, bool, Dotted> newest;
    for (const auto& pin : pins) {
        newest = std::max(newest, {pin.cuda[0], has(pin.provides, "cudart"), pin.cuda});
    }
    return std::get<Dotted>(newest);
}

Strings Lock::chain_to(const Pin& pin) const {
    std::set<const Pin*> seen{&pin};
    for (std::deque<std::pair<const Pin*, Strings>> queue{{&pin, {}}}; !queue.empty(); queue.pop_front()) {
        for (const auto& sentence : queue.front().first->because) {
            Strings chain{sentence};
            append(chain, queue.front().second);
            const auto who = sentence.substr(0, sentence.find_first_of(" ["));
            if (who == "recipe") {
                return chain;
            }
            for (const auto& parent : pins) {
                if (parent.artifact.name == who && seen.insert(&parent).second) {
                    queue.emplace_back(&parent, chain);
                }
            }
        }
    }
    return pin.because;
}

std::string to_text(const Lock& lock) {
    auto text = fmt::format(
        "# Written by gpuenv. Commit it; change it with `gpuenv lock`.\nformat: {}\nrecipe: \"sha256:{}\"\n",
        format, lock.recipe_digest.hex());
    if (lock.repaired_as_of) {
        text += fmt::format("repaired-as-of: \"{}\"\n", format_timestamp(*lock.repaired_as_of));
    }
    const auto& target = lock.target;
    Strings gpus;
    for (const auto& gpu : target.gpus) {
        gpus.push_back(gpu.str());
    }
    if (lock.base) {
        text +=
            fmt::format("base:\n  reference: {}\n  digest: \"sha256:{}\"\n  glibc: \"{}\"\n",
                        double_quote(lock.base->reference), lock.base->digest.hex(), lock.base->glibc.str());
    }
    text += "target:\n";
    if (target.platform != sources::Platform::linux_x86_64) {
        text += fmt::format("  platform: {}\n", to_string(target.platform));
    }
    if (!target.host.empty()) {
        text += fmt::format("  host: {}\n", double_quote(target.host));
    }
    if (!gpus.empty()) {
        text += fmt::format("  gpus: {}\n", flow_list(gpus));
    }
    if (!target.driver.empty()) {
        text += fmt::format("  driver: \"{}\"\n", target.driver.str());
    }
    text += fmt::format("  glibc: \"{}\"\n\npackages:", target.glibc.str());
    for (const auto& pin : lock.pins) {
        text += pin_text(pin);
    }
    return text + fmt::format("\ncount: {}\n", lock.pins.size());
}

Lock parse_lock(std::string_view text, const std::string& file) {
    try {
        const auto root = Yaml::parse(text, file, "bad-lock");
        check_format(file, root.require("format").as(parse_size), format);
        return read_lock(root);
    } catch (const Error& error) {
        if (error.code() == "newer-format") {
            throw;
        }
        throw Error(Fault::input, {{Severity::error, "bad-lock", error.what(), file,
                                    "restore the lock from version control, or delete it to resolve anew"}});
    }
}

} // namespace gpuenv::resolve
