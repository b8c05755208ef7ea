#include "cli/render.hpp"

#include "support/json.hpp"

namespace gpuenv::cli {
namespace {

Strings arch_names(const std::vector<unsigned>& archs) {
    return mapped(archs, [](const auto& arch) { return recipe::Gpu{"", arch}.str(); });
}

std::string describe_gpus(const link::Support& support) {
    Strings lines;
    const auto add = [&](binary::Fit fit, const std::string& ending) {
        if (const auto archs = support.fitting({fit}); !archs.empty()) {
            lines.push_back(join(arch_names(archs), " ") + ending);
        }
    };
    add(binary::Fit::native, "");
    add(binary::Fit::jit, support.jit_driver.empty() ? " through PTX"
                                                     : fmt::format(" through PTX, with driver {} or newer",
                                                                   support.jit_driver.str()));
    add(binary::Fit::partial, " in part");
    return lines.empty() ? "none suits every package" : join(lines, "\n             ");
}

std::string describe_system(const recipe::Target& target) {
    const auto& system = about(target.platform);
    const auto name = target.platform == platform::usual && target.platform == platform::native
                          ? ""
                          : to_string(target.platform) + ", ";
    return name +
           (system.is_windows() ? "Windows 10"
                                : (system.is_macos() ? "macOS " : "glibc ") + target.system_release().str()) +
           " or newer";
}

Json support_fields(const link::Support& support, const recipe::Target& target) {
    const auto version = [](const Dotted& known) { return known.empty() ? Json() : Json(known.str()); };
    const auto gpus = [&](std::initializer_list<binary::Fit> fits) {
        return support.gpus.empty() ? Json() : Json(arch_names(support.fitting(fits)));
    };
    const auto& system = about(target.platform);
    return {{"platform", system.name},
            {"glibc", version(system.is_linux() ? target.glibc : Dotted())},
            {"macos", version(system.is_macos() ? target.macos : Dotted())},
            {"driver", version(support.driver)},
            {"gpus", gpus({binary::Fit::native, binary::Fit::jit})},
            {"native", gpus({binary::Fit::native})},
            {"jit", gpus({binary::Fit::jit})},
            {"jit_driver", version(support.jit_driver)},
            {"partial", gpus({binary::Fit::partial})}};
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
    auto text = fmt::format("  holds:     {}\n  runs on:   {}", describe_contents(lock),
                            describe_system(lock.target));
    if (!support.driver.empty()) {
        text += fmt::format(", driver {} or newer", support.driver.str());
    }
    if (!support.gpus.empty()) {
        text += "\n  GPUs:      " + describe_gpus(support);
    }
    return {text + "\n",
            [lock, support](Json& json) {
                json["level"] = "linked";
                json["supports"] = support_fields(support, lock.target);
                add_lock_fields(lock, json);
            },
            settled.findings};
}

Report text_report(const std::string& text) {
    return {text, [text](Json& json) { json["text"] = text; }};
}

} // namespace gpuenv::cli
