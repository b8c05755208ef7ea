#include "export/pins.hpp"

#include "recipe/requirements_file.hpp"
#include "sources/pypi/indexes.hpp"

#include <fmt/format.h>

namespace gpuenv::exports {
namespace {

std::vector<sources::Artifact> python_artifacts(const lock::Lock& lock) {
    std::vector<sources::Artifact> artifacts;
    for (const auto& pin : lock.pins) {
        if (pin.artifact.ecosystem() == Ecosystem::pypi) {
            artifacts.push_back(pin.artifact);
        }
    }
    return artifacts;
}

void leave_out(Exported& exported, const std::string& what, const Strings& items, std::string hint) {
    if (items.empty()) {
        return;
    }
    exported.left_out.push_back(Finding::warning(
        Code::not_exported,
        fmt::format("the file cannot hold {}: {}", what, prose_list(items, "and", items.size())),
        std::move(hint)));
    exported.text += fmt::format("# Not in this file, {}: {}\n", what, join(items, ", "));
}

/// The heading, with what neither format can hold.
Exported start(const lock::Lock& lock) {
    Exported exported{fmt::format("# Exported by gpuenv for Python {} on {}.\n", lock.python(),
                                  to_string(lock.target.platform)),
                      {}};
    Strings others;
    Strings built;
    for (const auto& pin : lock.pins) {
        if (pin.artifact.ecosystem() != Ecosystem::pypi &&
            (pin.is_direct() || !pin.provides.empty() || lock.has_parent(pin, [](const lock::Pin& parent) {
                return parent.artifact.ecosystem() == Ecosystem::pypi;
            }))) {
            others.push_back(pin.title());
        }
        if (pin.artifact.is_source()) {
            built.push_back(pin.title());
        }
    }
    leave_out(exported, "packages from conda-forge and NVIDIA's archives", others,
              "the machine that installs it must have these");
    leave_out(exported, "the tools that build", built, "the installer will choose its own");
    if (!lock.cuda().empty()) {
        leave_out(exported, "how libraries are found",
                  {about(lock.target.platform).is_windows() ? "the folders of NVIDIA's DLLs"
                                                            : "gpuenv's run paths"},
                  about(lock.target.platform).is_windows()
                      ? "put site-packages\\nvidia\\*\\bin on PATH"
                      : "`gpuenv doctor` tells what to set in the environment that results");
    }
    return exported;
}

bool is_unlisted(const sources::Artifact& artifact) {
    const auto* origin = artifact.from<sources::FromIndex>();
    return origin != nullptr && origin->index.starts_with(pypi::unlisted_index);
}

/// Without `git+`, the revision and the fragment.
std::string reference_of(const sources::Artifact& artifact, const Addresses& addresses) {
    const auto url = artifact.reference();
    if (url.empty()) {
        return artifact.name +
               (is_unlisted(artifact) ? " @ " + addresses.of_file(artifact) : "==" + artifact.version);
    }
    if (const auto path = addresses.local_path(url); !path.empty()) {
        return path;
    }
    const auto subdirectory = recipe::fragment_value(url, "subdirectory");
    const auto* git = artifact.from<sources::FromGit>();
    return fmt::format("{} @ {}{}", artifact.name,
                       git == nullptr ? std::string(cut(url, "#").first)
                                      : "git+" + recipe::split_revision(url).first + "@" + git->commit,
                       subdirectory.empty() ? "" : "#subdirectory=" + subdirectory);
}

std::string toml_source(const sources::Artifact& artifact, const Addresses& addresses) {
    const auto path = addresses.local_path(artifact.reference());
    const auto subdirectory = recipe::fragment_value(artifact.reference(), "subdirectory");
    const auto inner = subdirectory.empty() ? "" : ", subdirectory = " + double_quote(subdirectory);
    if (const auto* git = artifact.from<sources::FromGit>()) {
        return fmt::format("vcs = {{ type = \"git\", url = {}, commit-id = \"{}\"{} }}",
                           double_quote(recipe::split_revision(artifact.reference()).first), git->commit,
                           inner);
    }
    if (!artifact.is_archive()) {
        return fmt::format("directory = {{ path = {}{} }}", double_quote(path), inner);
    }
    const auto file = fmt::format(
        "{}{}, hashes = {{ sha256 = \"{}\" }}",
        path.empty() ? "url = " + double_quote(addresses.of_file(artifact)) : "path = " + double_quote(path),
        artifact.size == 0 ? "" : fmt::format(", size = {}", artifact.size), artifact.sha256.value().hex());
    if (artifact.from<sources::FromAddress>()) {
        return fmt::format("archive = {{ {}{} }}", file, inner);
    }
    const auto named = fmt::format("{{ name = {}, {} }}", double_quote(artifact.file), file);
    return artifact.is_source() ? "sdist = " + named : "wheels = [" + named + "]";
}

} // namespace

Exported requirements_txt(const lock::Lock& lock, const Addresses& addresses) {
    auto exported = start(lock);
    Strings options;
    Strings unhashed;
    std::string lines;
    for (const auto& artifact : python_artifacts(lock)) {
        if (!artifact.sha256) {
            unhashed.push_back(reference_of(artifact, addresses));
            continue;
        }
        if (const auto* listed = artifact.from<sources::FromIndex>();
            listed != nullptr && !listed->index.empty() && !is_unlisted(artifact)) {
            add_once(options, addresses.index_option(listed->index) + "\n");
        }
        lines += fmt::format("{} \\\n    --hash=sha256:{}\n", reference_of(artifact, addresses),
                             artifact.sha256->hex());
    }
    leave_out(exported, "what has no hash", unhashed,
              "install these afterwards, with `pip install --no-deps`");
    // A package that stands in for another, or an excluded one, would make pip look for more.
    exported.text += "# Install it with: pip install --no-deps -r FILE\n" + join(options, "") + lines;
    return exported;
}

Exported pylock_toml(const lock::Lock& lock, const Addresses& addresses) {
    auto exported = start(lock);
    const auto platform = pypi::environment_for(lock.python(), lock.target.platform);
    exported.text += fmt::format("lock-version = \"1.0\"\ncreated-by = \"gpuenv\"\nenvironments = "
                                 "[\"sys_platform == '{}' and platform_machine == '{}'\"]\n",
                                 platform.at("sys_platform"), platform.at("platform_machine"));
    if (!lock.python().empty()) {
        exported.text += fmt::format("requires-python = \"=={}.*\"\n", lock.python());
    }
    const auto artifacts = python_artifacts(lock);
    exported.text += artifacts.empty() ? "packages = []\n" : "";
    for (const auto& artifact : artifacts) {
        // The format forbids a version for what may give another when it is built.
        exported.text +=
            fmt::format("\n[[packages]]\nname = {}\n{}{}\n", double_quote(artifact.name),
                        artifact.is_archive() ? "version = " + double_quote(artifact.version) + "\n" : "",
                        toml_source(artifact, addresses));
    }
    return exported;
}

} // namespace gpuenv::exports
