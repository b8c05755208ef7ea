#include "cli/render.hpp"

#include "support/json.hpp"

namespace gpuenv::cli {
namespace {

Strings arch_names(const std::vector<unsigned>& archs) {
    return mapped(archs, [](const auto& arch) { return recipe::Gpu{"", arch}.str(); });
}

} // namespace

std::string describe_contents(const lock::Lock& lock) {
    Strings parts{fmt::format("{} packages", lock.pins.size())};
    std::set<Dotted> cudas;
    for (const auto& pin : lock.pins) {
        if (pin.artifact.ecosystem() == Ecosystem::conda && pin.artifact.name == "python") {
            parts.insert(parts.begin() + 1, "Python " + pin.artifact.version);
        }
        if (has(pin.provides, "cudnn")) {
            parts.push_back("cuDNN " + Dotted::leading(pin.artifact.version).first(3).str());
        }
        if (pin.cuda[0] != 0 && pin.cuda[0] != lock.cuda()[0]) {
            cudas.insert(pin.cuda.first(1));
        }
    }
    if (!lock.cuda().empty()) {
        cudas.insert(lock.cuda());
    }
    for (const auto& cuda : cudas) {
        parts.push_back("CUDA " + cuda.str());
    }
    return join(parts, ", ") + (cudas.empty() ? ", no CUDA" : "");
}

void add_lock_fields(const lock::Lock& lock, Json& json) {
    json["cuda"] = lock.cuda().empty() ? Json() : Json(lock.cuda().str());
    auto& packages = json["packages"] = Json::array();
    for (const auto& pin : lock.pins) {
        packages.push_back({{"name", pin.artifact.name},
                            {"version", pin.artifact.version},
                            {"source", to_string(pin.artifact.ecosystem())},
                            {"file", pin.artifact.file},
                            {"because", pin.reasons()}});
        if (!pin.stands_in_for.empty()) {
            packages.back()["stands_in_for"] = pin.stands_in_for;
        }
    }
}

std::vector<Change> changes_between(const lock::Lock& before, const lock::Lock& after) {
    std::vector<Change> changes;
    for (const auto& pin : before.pins) {
        if (after.find(pin.artifact.ecosystem(), pin.artifact.name) == nullptr) {
            changes.push_back({pin.name(), pin.artifact.version, ""});
        }
    }
    for (const auto& pin : after.pins) {
        const auto* old = before.find(pin.artifact.ecosystem(), pin.artifact.name);
        if (old == nullptr || old->artifact.version != pin.artifact.version) {
            changes.push_back(
                {pin.name(), old != nullptr ? old->artifact.version : "", pin.artifact.version});
        }
    }
    return changes;
}

std::string describe_changes(const std::vector<Change>& changes) {
    std::string text;
    for (const auto& [package, from, to] : changes) {
        text += from.empty() ? fmt::format("  + {} {}\n", package.name, to)
                : to.empty() ? fmt::format("  - {} {}\n", package.name, from)
                             : fmt::format("  ~ {} {} -> {}\n", package.name, from, to);
    }
    return text;
}

void add_change_fields(const std::vector<Change>& changes, Json& json) {
    auto& list = json["changes"] = Json::array();
    for (const auto& [package, from, to] : changes) {
        list.push_back({{"name", package.name},
                        {"source", to_string(package.ecosystem)},
                        {"from", from.empty() ? Json() : Json(from)},
                        {"to", to.empty() ? Json() : Json(to)}});
    }
}

Report settled_report(const driver::Settled& settled) {
    const auto& lock = settled.environment->lock;
    const auto& support = settled.linked.verdict.support;
    auto text = fmt::format("  holds:     {}\n  runs on:   glibc {} or newer", describe_contents(lock),
                            lock.target.glibc.str());
    if (!support.driver.empty()) {
        text += fmt::format(", driver {} or newer", support.driver.str());
    }
    if (support.gpus) {
        text += "\n  GPUs:      " +
                (support.gpus->empty() ? "none suits every package" : join(arch_names(*support.gpus), " "));
    }
    return {text + "\n",
            [lock, support](Json& json) {
                json["level"] = "linked";
                json["supports"] = {{"glibc", lock.target.glibc.str()},
                                    {"driver", support.driver.empty() ? Json() : Json(support.driver.str())},
                                    {"gpus", support.gpus ? Json(arch_names(*support.gpus)) : Json()}};
                add_lock_fields(lock, json);
            },
            settled.findings};
}

Report text_report(const std::string& text) {
    return {text, [text](Json& json) { json["text"] = text; }};
}

} // namespace gpuenv::cli
