#include "driver/source_builds.hpp"

#include "driver/direct.hpp"
#include "driver/supplies.hpp"
#include "prefix/contents.hpp"
#include "recipe/requirements_file.hpp"
#include "store/cache.hpp"
#include "support/json.hpp"

#include <fmt/format.h>

namespace gpuenv::driver {
namespace {

using lock::Pin;

std::string title_of(const sources::Artifact& source) {
    return source.version.empty() ? source.reference() : source.title();
}

std::string key_of(const sources::Artifact& source) {
    const auto* listed = source.from<sources::FromIndex>();
    return listed != nullptr ? listed->index + " " + source.file : source.reference();
}

std::string commit_of(const sources::Artifact& source) {
    const auto* git = source.from<sources::FromGit>();
    return git != nullptr ? git->commit : "";
}

void describe(const std::vector<Pin>& pins, std::string& text) {
    for (const auto& pin : pins) {
        text += fmt::format("{} {} {}\n", pin.artifact.sha256 ? pin.artifact.sha256->hex() : "",
                            pin.artifact.reference(), commit_of(pin.artifact));
        describe(pin.built_with, text);
        describe(pin.compiled_with, text);
    }
}

std::set<std::string> requirements_of(const pypi::Metadata& metadata) {
    std::set<std::string> lines;
    for (const auto& requirement : metadata.requirements) {
        lines.insert(requirement.str() + requirement.marker.str());
    }
    return lines;
}

std::optional<Strings> opened_for(const fs::path& answer) {
    const auto opened = try_read_file(answer / "opened");
    return opened ? std::optional(split(*opened, '\0')) : std::nullopt;
}

sources::Origins origins_in(const fs::path& answer) {
    const auto json = parse_json(read_file(answer / "origins"), (answer / "origins").string());
    sources::Origins origins;
    for (const auto& [top, origin] : json.items()) {
        origins[top] = {origin.at("place"), origin.at("files")};
    }
    return origins;
}

/// For building plain Python on this machine.
recipe::Spec here(recipe::Spec spec) {
    spec.target = {};
    spec.cuda = {};
    spec.system = {};
    return spec;
}

BuildFailed build_failure(const Error& error, const sources::Artifact& source) {
    auto finding = error.findings().front();
    finding.message = fmt::format("{} could not be built: {}", title_of(source), finding.message);
    const auto name = source.name.empty() ? "NAME" : source.name;
    finding.hint =
        fmt::format("the whole log is {}. A guess: give the build what it lacks with `build: {{{}: "
                    "{{requires: [...], system: "
                    "[...]}}}}`, add `network: true` there if it downloads, name an older `python` for an "
                    "old release, or use one that has a wheel, or "
                    "conda-forge's build under `system`",
                    finding.file, name);
    return {finding, source};
}

} // namespace

SourceBuilds::Source& SourceBuilds::open(sources::Artifact& artifact) {
    return with_context("while reading " + title_of(artifact), [&]() -> Source& {
        const auto key = key_of(artifact);
        if (!sources_.contains(key) || (artifact.is_archive() && (artifact.size == 0 || !artifact.sha256))) {
            const auto tree = open_source(supplies_, spec_, artifact);
            sources_.try_emplace(key, Source{tree, pybuild::read_project(tree)});
        }
        return sources_.at(key);
    });
}

std::string SourceBuilds::key_for(const std::string& hook, const std::string& identity, const Pin& pin,
                                  const recipe::Target& target) {
    auto inputs = fmt::format("{} {} {} {}\n", GPUENV_VERSION, hook, identity, commit_of(pin.artifact));
    describe(pin.built_with, inputs);
    describe(pin.compiled_with, inputs);
    for (const auto& gpu : pin.compiled_with.empty() ? std::vector<recipe::Gpu>() : target.gpus) {
        inputs += std::to_string(gpu.arch) + " ";
    }
    for (const auto& [name, value] : env_[pin.artifact.name]) {
        inputs += name + "=" + double_quote(value);
    }
    const auto choice = spec_.build_of(pin.artifact.name);
    for (const auto& [name, values] : choice.settings) {
        inputs += " " + double_quote(name) + join(mapped(values, double_quote), "");
    }
    return Sha256::of(inputs + (choice.network ? " online" : "")).hex();
}

std::optional<fs::path> SourceBuilds::editable_folder(const sources::Artifact& source) const {
    const auto path = source.from<sources::FromFolder>()
                          ? recipe::local_path(source.reference(), spec_.folder)
                          : std::nullopt;
    const auto folder = path ? std::optional(recipe::editable_folder(*path)) : std::nullopt;
    return folder && editable_.contains(*folder) ? folder : std::nullopt;
}

fs::path SourceBuilds::call_for_editing(Pin& pin, const recipe::Target& target) {
    auto& source = open(pin.artifact);
    const auto folder = editable_folder(pin.artifact).value();
    const auto root = supplies_.settings().cache / "built" / "v1";
    const auto note = root / (key_for("folder", folder.string(), pin, target) + ".latest");
    if (const auto latest = Json::parse(try_read_file(note).value_or(""), nullptr, false);
        latest.is_object() && !is_rebuild_) {
        const auto answer = root / string_at(latest, "key");
        if (const auto inputs = pybuild::Inputs::from_json(latest.at("inputs"));
            path_exists(answer / "result") && inputs.hold_for(folder, supplies_.settings().caller)) {
            store::mark_used(note);
            store::mark_used(answer);
            source.inputs = inputs;
            return answer;
        }
    }
    auto answer = call("folder", pin, target);
    source.inputs = pybuild::Inputs::of(source.tree, opened_for(answer), origins_in(answer));
    replace_file(
        note, to_text(Json{{"key", answer.filename().string()}, {"inputs", source.inputs.to_json()}}, false));
    return answer;
}

fs::path SourceBuilds::call(const std::string& hook, Pin& pin, const recipe::Target& target) {
    const auto& source = open(pin.artifact);
    const auto& settings = supplies_.settings();
    auto variables = env_[pin.artifact.name];
    variables.merge(supplies_.knowledge()
                        .facts(pin.artifact.name, pypi::Version::try_parse(pin.artifact.version))
                        .build_env);
    const auto choice = spec_.build_of(pin.artifact.name);
    const bool makes_wheel = hook == "wheel" || hook == "folder";
    const auto root = settings.cache / "built" / "v1";
    const auto key = key_for(hook, source.tree.identity, pin, target);
    make_folders(root / "locks");
    const auto turn = File::lock(root / "locks" / key);
    store::mark_used(root / key);
    if (path_exists(root / key / "result")) {
        return root / key;
    }

    supplies_.progress.step(fmt::format("{} {}",
                                        makes_wheel          ? "Building"
                                        : hook == "metadata" ? "Reading the metadata of"
                                                             : "Preparing",
                                        title_of(pin.artifact)));
    const auto& knowledge = supplies_.knowledge();
    const pybuild::Bench bench(source.tree, settings.cache, settings.caller,
                               {prefix::cuda_patterns(knowledge.cuda), knowledge.driver_libraries},
                               choice.network);
    if (const auto obstacle = bench.obstacle()) {
        add_once(findings_, *obstacle);
    }
    variables.merge(install_tools(supplies_, pin, target, bench));
    try {
        const pybuild::OpenWatch watch(source.tree, bench.folder("source"));
        if (const auto result =
                bench.call(hook, source.project, variables, choice.settings, root / (key + ".log"));
            makes_wheel) {
            write_new_file(bench.folder("out") / "sha256",
                           digest_of(bench.folder("out") / RelativePath::parse(result).str()).hex());
            if (const auto opened = watch.opened()) {
                write_new_file(bench.folder("out") / "opened", join(*opened, {"\0", 1}));
            }
        }
    } catch (const Error& error) {
        if (error.code() == Code::build_failed) {
            throw build_failure(error, pin.artifact);
        }
        throw;
    }
    swap_into_place(bench.folder("out"), root / key);
    return root / key;
}

void SourceBuilds::choose(const Destination& destination, Pin& pin) {
    const auto title = title_of(pin.artifact);
    if (has(in_progress_, title)) {
        throw Error(Code::build_failed,
                    fmt::format("building {} needs itself\n{}", title, join(in_progress_, " needs ")),
                    "use a release of one of them that has a wheel");
    }
    in_progress_.push_back(title);
    const std::unique_ptr<Strings, void (*)(Strings*)> done(&in_progress_,
                                                            [](Strings* titles) { titles->pop_back(); });

    const auto& source = open(pin.artifact);
    auto project = source.project;
    const auto earlier = pin.built_with;
    const auto choose_for_project = [&] {
        with_context("while choosing what to build " + title + " with",
                     [&] { choose_tools(supplies_, destination, source.tree, project, pin); });
    };
    choose_for_project();
    auto more = split(read_file(call("requires", pin, destination.problem.spec.target) / "result"), '\n');
    std::erase(more, "");
    for (const auto& line : more) {
        project.build_requirements.push_back(pypi::Requirement::parse_published(line));
    }
    if (!more.empty()) {
        append(pin.built_with, earlier);
        choose_for_project();
    }
}

const pypi::Metadata& SourceBuilds::metadata(const sources::Artifact& source, const resolve::Problem& problem,
                                             const std::string& python) {
    Pin pin{source};
    auto& known = open(pin.artifact);
    if (known.metadata == nullptr && known.project.metadata) {
        known.metadata = &*known.project.metadata;
    }
    if (known.metadata != nullptr) {
        return *known.metadata;
    }
    if (is_foreign()) {
        return *(known.metadata = &on_this_machine().metadata(source, {here(problem.spec)},
                                                              Dotted::leading(python).first(2).str()));
    }
    choose({problem, python}, pin);
    known.metadata = &metadata_.emplace_back(
        pypi::Metadata::parse(read_file(call("metadata", pin, problem.spec.target) / "result")));
    return *known.metadata;
}

void SourceBuilds::plan(const resolve::Problem& problem, lock::Lock& lock) {
    for (auto& pin : lock.pins) {
        if (!pin.artifact.is_source()) {
            continue;
        }
        if (is_foreign()) {
            open(pin.artifact); // the tools depend on the machine that builds
            continue;
        }
        // A later round only adds what the wheel turned out to need. Other tools would compile it again.
        const auto python = lock.find(Ecosystem::conda, "python")->artifact.version;
        auto key = key_of(pin.artifact) + " " + python + " " + problem.spec.cuda.version.str();
        for (const auto& other : lock.pins) {
            key += other.provides.empty() && supplies_.knowledge().facts(other.artifact.name).known
                       ? " " + other.artifact.file
                       : "";
        }
        if (const auto kept = std::ranges::find(problem.keep, pin.artifact.name,
                                                [](const Pin& each) { return each.artifact.name; });
            kept != problem.keep.end()) {
            pin.built_with = kept->built_with;
            pin.compiled_with = kept->compiled_with;
        }
        if (const auto planned = planned_.find(key); planned != planned_.end()) {
            pin.built_with = planned->second.built_with;
            pin.compiled_with = planned->second.compiled_with;
            open(pin.artifact);
        } else {
            choose({problem, python, lock.pins}, pin);
            planned_.emplace(key, pin);
        }
        pin.builds_online = problem.spec.build_of(pin.artifact.name).network;
        pin.cuda = pin.cuda.empty() ? lock::cuda_of(pin.compiled_with) : pin.cuda;
    }
}

bool SourceBuilds::is_foreign() const {
    return supplies_.settings().platform != platform::native;
}

SourceBuilds& SourceBuilds::on_this_machine() {
    auto& native = supplies_.for_this_machine();
    native.admit(here(spec_), env_);
    native.builds().edit_in_place(editable_, is_rebuild_);
    return native.builds();
}

sources::Artifact SourceBuilds::build_plain_python(Pin pin, const lock::Lock& lock) {
    auto& native = on_this_machine();
    const resolve::Problem problem{here(spec_)};
    pin.built_with = pin.compiled_with = {};
    native.choose({problem, lock.python()}, pin);
    const auto refusal =
        Error(Code::unsupported,
              fmt::format("{} has no wheel for {}, and gpuenv compiles only for the machine that it runs on",
                          title_of(pin.artifact), to_string(lock.target.platform)),
              "use a release that has a wheel, or conda-forge's build under `system`, or build its wheel "
              "there and name that");
    // Compiling could take hours, and would be in vain.
    const bool has_compiler = !std::exchange(pin.compiled_with, {}).empty();
    try {
        if (auto wheel = native.build_planned(pin, problem.spec.target); wheel.file.ends_with("-any.whl")) {
            auto& own = open(pin.artifact);
            own.inputs = native.inputs_of(pin.artifact);
            own.origins = native.origins_of(pin.artifact);
            return wheel;
        }
    } catch (const BuildFailed&) {
        if (!has_compiler) {
            throw;
        }
    }
    throw Error(refusal);
}

std::optional<sources::Artifact> SourceBuilds::wheel_of(Pin& pin, const lock::Lock& lock) {
    if (is_foreign()) {
        return is_for_prefix_ ? std::optional(build_plain_python(pin, lock)) : std::nullopt;
    }
    if (!pin.built_with.empty()) {
        return build_planned(pin, lock.target);
    }
    // The lock was made on a machine of another platform.
    auto planned = pin;
    resolve::Problem problem{spec_};
    problem.spec.target = lock.target;
    choose({problem, lock.find(Ecosystem::conda, "python")->artifact.version, lock.pins}, planned);
    return build_planned(planned, lock.target);
}

sources::Artifact SourceBuilds::build_planned(Pin& pin, const recipe::Target& target) {
    const bool is_folder = pin.artifact.from<sources::FromFolder>() != nullptr;
    const bool is_editable = editable_folder(pin.artifact).has_value();
    const auto folder =
        is_editable ? call_for_editing(pin, target) : call(is_folder ? "folder" : "wheel", pin, target);
    const auto file = read_file(folder / "result");
    auto& source = open(pin.artifact);
    source.origins = is_editable ? origins_in(folder) : sources::Origins();
    if (is_folder && !is_editable) {
        source.inputs = pybuild::Inputs::of(source.tree, opened_for(folder), {});
    }
    const sources::Origin origin = sources::FromAddress{fetch::Url::of_file(folder / file).str()};
    return {origin,
            pin.artifact.name,
            pin.artifact.version,
            file,
            0,
            Sha256::parse(read_file(folder / "sha256"))};
}

const pybuild::Inputs& SourceBuilds::inputs_of(const sources::Artifact& folder) const {
    return sources_.at(key_of(folder)).inputs;
}

const sources::Origins& SourceBuilds::origins_of(const sources::Artifact& source) const {
    return sources_.at(key_of(source)).origins;
}

bool SourceBuilds::corrects(const sources::Artifact& source, std::string_view wheel_metadata) {
    auto& assumed = sources_.at(key_of(source)).metadata;
    const auto* real = &metadata_.emplace_back(pypi::Metadata::parse(wheel_metadata));
    const bool differs = assumed != nullptr && requirements_of(*assumed) != requirements_of(*real);
    assumed = real;
    return differs;
}

} // namespace gpuenv::driver
