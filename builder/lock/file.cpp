#include "lock/lock.hpp"
#include "lock/merge.hpp"
#include "support/yaml.hpp"

namespace gpuenv::lock {
namespace {

std::string flow_list(const Strings& items) {
    return "[" + join(mapped(items, double_quote), ", ") + "]";
}

/// A pin's edges to other pins.
using Outgoing = std::map<PinName, std::vector<std::pair<PinName, const Edge*>>>;

/// `other` is the end at which it is not written.
std::string edge_text(const Edge& edge, const std::optional<PinName>& other) {
    auto text = other ? fmt::format("{}: {}, ", to_string(other->ecosystem), double_quote(other->name)) : "";
    for (const auto& [key, value] : {std::pair<std::string, std::string>("extra", edge.extra),
                                     {"soname", edge.soname},
                                     {"stand-in", edge.stand_in}}) {
        text += value.empty() ? "" : fmt::format("{}: {}, ", key, double_quote(value));
    }
    return fmt::format("{{{}{}: {}}}", text, relation_names.at(static_cast<std::size_t>(edge.relation)),
                       double_quote(edge.what));
}

std::string pin_text(const Pin& pin, std::uint64_t format, const Outgoing& outgoing = {}) {
    const auto& artifact = pin.artifact;
    auto text = fmt::format("\n  - name: {}\n", double_quote(artifact.name));
    const auto add = [&](std::string_view key, const std::string& value, bool wanted = true) {
        if (wanted) {
            text += fmt::format("    {}: {}\n", key, value);
        }
    };
    add("version", double_quote(artifact.version));
    add("source", std::string(to_string(artifact.ecosystem())));
    const auto* nvidia = artifact.from<sources::FromNvidia>();
    const auto* channel = artifact.from<sources::FromChannel>();
    const auto* listed = artifact.from<sources::FromIndex>();
    const auto index = nvidia != nullptr    ? nvidia->folder
                       : channel != nullptr ? channel->subdir
                       : listed != nullptr  ? listed->index
                                            : "";
    add("index", double_quote(index), !index.empty());
    add("url", double_quote(artifact.reference()), !artifact.reference().empty());
    if (const auto* git = artifact.from<sources::FromGit>()) {
        add("commit", double_quote(git->commit));
    }
    if (artifact.is_archive()) {
        add("file", double_quote(artifact.file));
        add("size", std::to_string(artifact.size));
        add("sha256", double_quote(artifact.sha256.value().hex()));
    }
    add("files", double_quote(artifact.files ? artifact.files->hex() : ""), artifact.files && format >= 3);
    add("sha256-computed", "true", pin.digest_computed);
    add("static", "true", nvidia != nullptr && nvidia->keep_static);
    add("network", "true", pin.builds_online);
    add("cuda", double_quote(pin.cuda.str()), !pin.cuda.empty());
    add("provides", flow_list(pin.provides), !pin.provides.empty());
    add("stands-in-for", flow_list(pin.stands_in_for), !pin.stands_in_for.empty());
    add("recipe", double_quote(pin.wishes), !pin.wishes.empty());
    std::string reasons;
    for (const auto& edge : pin.because) {
        if (!edge.from || !outgoing.contains(*edge.from)) {
            reasons += fmt::format("      - {}\n",
                                   format == 1 ? double_quote(edge.sentence()) : edge_text(edge, edge.from));
        }
    }
    text += reasons.empty() && format >= 3 ? "" : "    because:\n" + reasons;
    if (const auto own = outgoing.find(pin.name()); own != outgoing.end()) {
        text += "    brings:\n";
        for (const auto& [other, edge] : own->second) {
            text += fmt::format("      - {}\n", edge_text(*edge, other));
        }
    }
    for (const auto& [key, pins] :
         {std::pair("built-with", &pin.built_with), {"compiled-with", &pin.compiled_with}}) {
        text += pins->empty() ? "" : fmt::format("    {}:\n", key);
        for (const auto& each : *pins) {
            text += "    " + replace_all(trim(pin_text(each, format)), "\n", "\n    ").insert(0, "  ") + "\n";
        }
    }
    return text;
}

/// An edge is written with the package that has it, so that a new package changes no other's lines. But the
/// edges of a folder, like the recipe's, change all the time, and go with the packages that they lead to.
/// A heading for each letter keeps apart what two branches add.
std::string mergeable_pins(const Lock& lock) {
    Outgoing outgoing;
    for (const auto& pin : lock.pins) {
        for (const auto& edge : pin.because) {
            const auto* from = edge.from ? lock.find(edge.from->ecosystem, edge.from->name) : nullptr;
            if (from != nullptr && !from->artifact.from<sources::FromFolder>()) {
                outgoing[*edge.from].emplace_back(pin.name(), &edge);
            }
        }
    }
    std::string text = "\n";
    char heading = 'a';
    const auto head_up_to = [&](char last) {
        for (; heading <= std::min(last, 'z'); ++heading) {
            text += fmt::format("  # {}\n", heading);
        }
    };
    for (const auto& pin : lock.pins) {
        head_up_to(pin.artifact.name.front());
        text += pin_text(pin, lock.format, outgoing).substr(1);
    }
    head_up_to('z');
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

Edge read_edge(const Yaml& node) {
    auto keys = relation_names;
    append(keys, {"pypi", "conda", "redist", "extra", "soname", "stand-in"});
    node.allow_keys(keys);
    const auto relation =
        std::ranges::find_if(relation_names, [&](const auto& name) { return !node[name].is_null(); });
    if (relation == relation_names.end()) {
        throw node.error("this reason names no relation, such as `needs`");
    }
    Edge edge{static_cast<Relation>(relation - relation_names.begin()),
              node[*relation].text(),
              node["soname"].text_or(""),
              node["stand-in"].text_or(""),
              {},
              node["extra"].text_or("")};
    for (const auto ecosystem : {Ecosystem::pypi, Ecosystem::conda, Ecosystem::redist}) {
        if (const auto& name = node[std::string(to_string(ecosystem))]; !name.is_null()) {
            edge.from = {name.text(), ecosystem};
        }
    }
    return edge;
}

/// A sentence of format 1 does not tell which of two packages of one name it is about. Only a declared
/// requirement leads from one of conda's packages to another.
void place_subjects(std::vector<Pin>& pins) {
    for (auto& pin : pins) {
        for (auto& edge : pin.because) {
            const auto likely = edge.relation == Relation::needs ? pin.artifact.ecosystem() : Ecosystem::pypi;
            for (const auto& parent : pins) {
                if (edge.from && parent.artifact.name == edge.from->name) {
                    edge.from = parent.name();
                    if (edge.from->ecosystem == likely) {
                        break;
                    }
                }
            }
        }
    }
}

sources::Origin read_origin(const Yaml& node, const Dotted& cuda) {
    const auto source = node.require("source").choice({"pypi", "conda", "redist"});
    const auto index = node["index"].text_or("");
    const auto url = node["url"].text_or("");
    using sources::Origin;
    return source == "conda"         ? Origin(sources::FromChannel{index})
           : source == "redist"      ? Origin(sources::FromNvidia{index, node["static"].flag(), cuda[0]})
           : url.empty()             ? Origin(sources::FromIndex{index})
           : !node["file"].is_null() ? Origin(sources::FromAddress{url})
           : url.starts_with("git+") ? Origin(sources::FromGit{url, node.require("commit").as(plain_name)})
                                     : Origin(sources::FromFolder{url});
}

std::vector<Pin> read_pins(const Yaml& list, std::uint64_t format);

Pin read_pin(const Yaml& node, std::uint64_t format) {
    node.allow_keys({"name",       "version",       "source",          "index",  "file",
                     "size",       "sha256",        "sha256-computed", "static", "cuda",
                     "provides",   "stands-in-for", "because",         "url",    "commit",
                     "built-with", "compiled-with", "network",         "recipe", "brings",
                     "files"});
    const auto cuda = node["cuda"].maybe(Dotted::parse).value_or(Dotted());
    const sources::Artifact named{read_origin(node, cuda), node.require("name").as(plain_name),
                                  node.require("version").as(plain_name)};
    Pin pin{.artifact = named,
            .digest_computed = node["sha256-computed"].flag(),
            .provides = node["provides"].texts(),
            .cuda = cuda,
            .built_with = read_pins(node["built-with"], format),
            .compiled_with = read_pins(node["compiled-with"], format),
            .builds_online = node["network"].flag(),
            .wishes = node["recipe"].text_or("")};
    if (auto& artifact = pin.artifact; artifact.is_archive()) {
        artifact.file = node.require("file").as(plain_name);
        artifact.size = node.require("size").as(parse_size);
        artifact.sha256 = node.require("sha256").as(Sha256::parse);
        artifact.files = node["files"].maybe(Sha256::parse);
    }
    for (const auto& item : node["because"].items()) {
        pin.because.push_back(format == 1 ? edge_from_sentence(item.text()) : read_edge(item));
    }
    for (const auto& item : node["stands-in-for"].items()) {
        pin.stands_in_for.push_back(item.as(plain_name));
    }
    return pin;
}

std::vector<Pin> read_pins(const Yaml& list, std::uint64_t format) {
    auto pins = mapped<Pin>(list.items(), [&](const auto& item) { return read_pin(item, format); });
    if (format == 1) {
        place_subjects(pins);
    }
    return pins;
}

Repair read_repair(const Yaml& node) {
    auto keys = change_names;
    append(keys, {"for", "version", "reason"});
    node.allow_keys(keys);
    const auto name =
        std::ranges::find_if(change_names, [&](const auto& each) { return !node[each].is_null(); });
    if (name == change_names.end()) {
        throw node.error("this repair names no change, such as `hold`");
    }
    return {node[*name].as([&](const std::string& text) { return parse_change(*name, text); }),
            node.require("for").text(), node.require("version").text(), node.require("reason").text()};
}

/// Gives each edge under `brings` to the pin that it leads to. Returns whether all of those are there.
bool deliver_edges(const Yaml& list, Lock& lock) {
    std::map<PinName, Pin*> pins;
    for (auto& pin : lock.pins) {
        pins.emplace(pin.name(), &pin);
    }
    bool is_whole = true;
    auto from = lock.pins.begin();
    for (const auto& node : list.items()) {
        for (const auto& item : node["brings"].items()) {
            auto edge = read_edge(item);
            const auto to = edge.from ? pins.find(*edge.from) : pins.end();
            edge.from = from->name();
            if (is_whole &= to != pins.end(); to != pins.end()) {
                to->second->because.push_back(std::move(edge));
            }
        }
        ++from;
    }
    for (auto& pin : lock.pins) {
        std::ranges::stable_sort(pin.because, {}, &Edge::sentence);
    }
    return is_whole;
}

Lock read_part(const Yaml& root, std::uint64_t format) {
    Lock lock{root.require("recipe").as(parse_digest), {}};
    const auto& target = root.require("target");
    target.allow_keys({"name", "host", "platform", "gpus", "driver", "glibc", "macos", "page-size"});
    lock.target = {target["host"].text_or(""),
                   {},
                   target["driver"].maybe(Dotted::parse).value_or(Dotted()),
                   target["macos"].is_null() ? target.require("glibc").as(Dotted::parse)
                                             : recipe::Target().glibc};
    lock.target.name = target["name"].text_or("");
    lock.target.platform = target["platform"].is_null()
                               ? platform::usual
                               : platform::named(target["platform"].choice(platform::names()));
    lock.target.macos = target["macos"].maybe(Dotted::parse).value_or(lock.target.macos);
    lock.target.page_size = target["page-size"].maybe(Dotted::parse).value_or(Dotted())[0];
    if (const auto& base = root["base"]; !base.is_null()) {
        base.allow_keys({"reference", "digest", "glibc"});
        lock.base = {base.require("reference").text(), base.require("digest").as(parse_digest),
                     base.require("glibc").as(Dotted::parse)};
    }
    for (const auto& gpu : target["gpus"].items()) {
        lock.target.gpus.push_back(gpu.as(recipe::Gpu::parse));
    }
    lock.repaired_as_of = parse_timestamp(root["repaired-as-of"].text_or(""));
    lock.format = format;
    lock.repairs = mapped<Repair>(root["repairs"].items(), read_repair);
    lock.pins = read_pins(root["packages"], lock.format);
    if (format >= 3) {
        lock.is_torn = !deliver_edges(root["packages"], lock) || !lock.holds_together();
    }
    return lock;
}

/// The count of an older format is wrong in each side of a merge.
Lock read_lock(std::string_view text, const std::string& file, bool is_side) {
    const auto root = Yaml::parse(text, file, Code::bad_lock);
    const auto format = root.require("format").as(parse_size);
    check_format(file, format, newest_format);
    const Strings part_keys{"recipe", "target", "repaired-as-of", "repairs", "base", "packages"};
    auto keys = part_keys;
    append(keys, format < 3 ? Strings{"format", "count"} : Strings{"format", "other-targets", "end"});
    root.allow_keys(keys);
    auto lock = read_part(root, format);
    for (const auto& item : root["other-targets"].items()) {
        item.allow_keys(part_keys);
        lock.others.push_back(read_part(item, format));
    }
    // YAML that was cut short is often still valid YAML.
    if (format >= 3) {
        root.require("end").choice({"true"});
    } else if (!is_side && root.require("count").as(parse_size) != lock.pins.size()) {
        throw root["count"].error(
            fmt::format("the lock lists {} packages, not {}", lock.pins.size(), root["count"].text()));
    }
    return lock;
}

std::string part_text(const Lock& lock) {
    auto text = fmt::format("recipe: \"sha256:{}\"\n", lock.recipe_digest.hex());
    if (lock.repaired_as_of) {
        text += fmt::format("repaired-as-of: \"{}\"\n", format_timestamp(*lock.repaired_as_of));
    }
    const auto& target = lock.target;
    auto gpus = mapped(target.gpus, [](const auto& gpu) { return gpu.str(); });
    if (lock.base) {
        text +=
            fmt::format("base:\n  reference: {}\n  digest: \"sha256:{}\"\n  glibc: \"{}\"\n",
                        double_quote(lock.base->reference), lock.base->digest.hex(), lock.base->glibc.str());
    }
    text += "target:\n";
    if (!target.name.empty()) {
        text += fmt::format("  name: {}\n", double_quote(target.name));
    }
    if (target.platform != platform::usual) {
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
    if (target.page_size != 0 && target.platform != platform::usual) {
        text += fmt::format("  page-size: {}\n", target.page_size);
    }
    text += fmt::format("  {}: \"{}\"\n{}", about(target.platform).is_macos() ? "macos" : "glibc",
                        target.system_release().str(), lock.repairs.empty() ? "" : "\nrepairs:\n");
    for (const auto& [change, package, version, reason] : lock.repairs) {
        text += fmt::format("  - {}: {}\n    for: {}\n    version: {}\n    reason: {}\n",
                            change_names.at(change.index()), double_quote(argument_of(change)),
                            double_quote(package), double_quote(version), double_quote(reason));
    }
    text += "\npackages:";
    if (lock.format >= 3) {
        return text + mergeable_pins(lock);
    }
    for (const auto& pin : lock.pins) {
        text += pin_text(pin, lock.format);
    }
    return text;
}

} // namespace

std::string to_text(const Lock& lock) {
    auto text = fmt::format("# Written by gpuenv. Commit it; change it with `gpuenv lock`.\nformat: {}\n{}",
                            lock.format, part_text(lock));
    text += lock.others.empty() ? "" : "\nother-targets:\n";
    for (const auto& other : lock.others) {
        text += "  - " + join(words(part_text(other), "\n"), "\n    ") + "\n";
    }
    return text + (lock.format < 3 ? fmt::format("\ncount: {}\n", lock.pins.size()) : "\nend: true\n");
}

Lock parse_lock(std::string_view text, const std::string& file) {
    try {
        if (const auto sides = sides_of(text)) {
            return unite(read_lock(sides->first, file, true), read_lock(sides->second, file, true));
        }
        return read_lock(text, file, false);
    } catch (const Error& error) {
        if (error.code() == Code::newer_format) {
            throw;
        }
        throw Error(
            Fault::input,
            {Finding::error(Code::bad_lock, error.what(),
                            "restore the lock from version control, or delete it to resolve anew", file)});
    }
}

} // namespace gpuenv::lock
