#include "driver/steps.hpp"

#include "image/root.hpp"
#include "sandbox/image_root.hpp"
#include "store/cache.hpp"
#include "support/json.hpp"

namespace gpuenv::driver {
namespace {

constexpr std::size_t step_lines_shown = 25;

/// The logs and caches hold the time of day, and nothing that a container needs.
constexpr std::string_view apt_script = R"sh(set -e
apt-get -o APT::Sandbox::User=root -o APT::Update::Error-Mode=any update
apt-get -o APT::Sandbox::User=root -o Dpkg::Use-Pty=0 install -y --no-install-recommends "$@"
apt-get clean
rm -rf /var/lib/apt/lists/* /var/log/apt/* /var/log/dpkg.log /var/log/alternatives.log /var/cache/ldconfig/aux-cache
)sh";

std::string title_of(const recipe::Step& step) {
    constexpr std::size_t width = 60;
    return abridge(step.command.front() == "/bin/sh" ? step.command.back() : join(step.command, " "), width);
}

Variables secrets_of(const recipe::Step& step, const Variables& caller) {
    Variables secrets;
    for (const auto& name : step.secrets) {
        secrets[name] = value_of(caller, name);
        if (secrets[name].empty()) {
            throw Error(Code::bad_setting,
                        fmt::format("the step at {} needs the secret {}, which is not set", step.where, name),
                        fmt::format("export {} before the build", name));
        }
    }
    return secrets;
}

void refuse_leaks(const std::vector<image::Entry>& entries, const Variables& secrets,
                  const recipe::Step& step) {
    for (const auto& [name, value] : secrets) {
        for (const auto& entry : entries) {
            if (contains(entry.path, value) || contains(entry.bytes, value) ||
                (entry.size > 0 && contains(MappedFile(entry.source).bytes(), value))) {
                throw Error(Code::step_failed,
                            fmt::format("the step at {} wrote the secret {} to /{}", step.where, name,
                                        replace_all(entry.path, value, "***")),
                            "remove that file within the step, or write it below /tmp, which is in no layer");
            }
        }
    }
}

/// Moves the files there, since they may be gigabytes.
void save_changes(const std::vector<image::Entry>& entries, const fs::path& folder) {
    make_folders(folder);
    std::string listing;
    for (std::size_t i = 0; i < entries.size(); ++i) {
        const auto& entry = entries[i];
        if (!entry.source.empty()) {
            rename_path(entry.source, folder / std::to_string(i));
            fs::permissions(folder / std::to_string(i),
                            fs::perms::owner_read | fs::perms::group_read | fs::perms::others_read);
        }
        listing +=
            join({entry.path, std::to_string(static_cast<int>(entry.kind)), std::to_string(entry.mode),
                  std::to_string(entry.user), std::to_string(entry.group), entry.bytes, entry.identity, ""},
                 {"\0", 1});
    }
    write_new_file(folder / "listing", listing);
}

std::vector<image::Entry> load_changes(const fs::path& folder) {
    constexpr std::size_t width = 7;
    const auto fields = split(read_file(folder / "listing"), '\0');
    const auto number = [&](std::size_t i) {
        return static_cast<unsigned>(parse_number(fields[i]).value_or(0));
    };
    std::vector<image::Entry> entries;
    for (std::size_t i = 0; i + width < fields.size(); i += width) {
        const auto source = fields[i + 6].empty() ? fs::path() : folder / std::to_string(i / width);
        entries.push_back({fields[i], static_cast<image::Entry::Kind>(number(i + 1)), number(i + 2),
                           fields[i + 5], source.string(), 0, source.empty() ? 0 : fs::file_size(source),
                           fields[i + 6], number(i + 3), number(i + 4)});
    }
    return entries;
}

} // namespace

image::Layer Steps::install_packages() {
    if (!ground_.files.has_program("apt-get")) {
        throw Error(Code::bad_base, "the base has no apt-get, so it cannot take the packages under `apt`",
                    "use a base of Debian's or Ubuntu's, or take conda-forge's packages under `system`");
    }
    recipe::Step step{{"/bin/sh", "-c", std::string(apt_script), "apt"}, true, {}, {}, "`apt`"};
    append(step.command, wanted_.apt);
    return cached_or_run("apt-get install " + join(wanted_.apt, " "), step, {},
                         {{"PATH", "/usr/sbin:/usr/bin:/sbin:/bin"}, {"DEBIAN_FRONTEND", "noninteractive"}},
                         "/");
}

image::Layer Steps::run(const recipe::Step& step, std::vector<image::Layer> below,
                        const Variables& variables) {
    const auto files = std::ranges::find(below, "files", &image::Layer::name);
    for (const auto& input : step.inputs.value_or(Strings())) {
        if (files == below.end() || std::ranges::none_of(files->entries, [&](const image::Entry& entry) {
                return is_within(entry.path, input);
            })) {
            throw Error(Code::bad_recipe,
                        fmt::format("the step at {} has the input /{}, which `files` does not put there",
                                    step.where, input),
                        "name it by its path in the image");
        }
    }
    if (step.inputs && files != below.end()) {
        std::erase_if(files->entries, [&](const image::Entry& entry) {
            return !entry.path.starts_with("etc/") &&
                   std::ranges::none_of(*step.inputs, [&](const std::string& input) {
                       return is_within(entry.path, input) || is_within(input, entry.path);
                   });
        });
    }
    return cached_or_run(title_of(step), step, below, variables,
                         wanted_.workdir.empty() ? "/" : wanted_.workdir);
}

image::Layer Steps::cached_or_run(const std::string& name, const recipe::Step& step,
                                  const std::vector<image::Layer>& below, const Variables& variables,
                                  const std::string& folder) {
    const auto& settings = supplies_.settings();
    if (step.network) {
        findings_.push_back(
            Finding::warning(Code::not_reproducible,
                             fmt::format("`{}` has the network, and the lock does not pin what it downloads, "
                                         "so another machine may build another image",
                                         name),
                             "pin versions or revisions in it, and deploy the image by its digest"));
    }
    Hasher inputs;
    inputs.update(to_text(Json::array({step.command, step.network, step.secrets, variables, folder, time_,
                                       ground_.base ? ground_.base->manifest.hex() : ""})));
    for (const auto& layer : below) {
        for (const auto& entry : layer.entries) {
            inputs.update(entry.fingerprint());
        }
    }
    const auto kept = settings.cache / "steps" / "v1" / inputs.finish().hex();
    store::mark_used(kept);
    if (path_exists(kept / "listing")) {
        return {name, load_changes(kept)};
    }
    if (step.network && settings.network.offline) {
        throw Error(Code::offline,
                    fmt::format("`{}` needs the network, and the cache does not have its layer", name),
                    "leave out --offline");
    }

    const auto secrets = secrets_of(step, settings.caller);
    supplies_.progress.step("Running " + name);
    const auto scratch = store::scratch_folder(settings.cache);
    image::Root root(scratch.path() / "root");
    for (const auto& blob : ground_.base ? ground_.base->layers : std::vector<image::Blob>()) {
        root.add(blob);
    }
    for (const auto& layer : below) {
        root.add(layer);
    }
    auto inside = secrets;
    inside.insert(variables.begin(), variables.end());
    inside.insert({{"HOME", "/root"},
                   {"PYTHONHASHSEED", "0"},
                   {"PYTHONDONTWRITEBYTECODE", "1"},
                   {"SOURCE_DATE_EPOCH", std::to_string(time_)}});
    const sandbox::ImageRoot sandbox({root.folder(),
                                      [&](const std::string& path) { return root.locate(path); },
                                      std::string(image::environment_folder), scratch.path() / "tmp", folder,
                                      step.network, settings.caller});
    root.remember();
    const auto finished = sandbox.run(step.command, inside);
    if (finished.status != 0) {
        auto output = finished.output + finished.errors;
        for (const auto& secret : secrets) {
            output = replace_all(output, secret.second, "***");
        }
        throw Error(Code::step_failed,
                    fmt::format("`{}` ({}) ended with status {}\n{}", name, step.where, finished.status,
                                last_lines(output, step_lines_shown)),
                    step.network ? "mend the step; it cannot write to the environment itself"
                                 : "if it downloads, write it as `{cmd: ..., network: true}`; it cannot "
                                   "write to the environment itself");
    }
    const auto entries = root.changes();
    refuse_leaks(entries, secrets, step);
    save_changes(entries, scratch.path() / "changes");
    make_folders(kept.parent_path());
    if (!path_exists(kept / "listing")) {
        swap_into_place(scratch.path() / "changes", kept);
    }
    return {name, load_changes(kept)};
}

} // namespace gpuenv::driver
