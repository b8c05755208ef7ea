#include "doctor/installed.hpp"

#include "common/loader_cache.hpp"
#include "doctor/records.hpp"
#include "prefix/item.hpp"
#include "resolve/library_slot.hpp"
#include "store/binaries.hpp"

#include <fmt/format.h>
#include <unistd.h>

namespace gpuenv::doctor {
namespace {

/// Returns false when the file is gone.
bool inspect(archive::Member& member, const fs::path& root, platform::Platform platform,
             std::optional<binary::Facts>& facts) {
    std::error_code failed;
    const auto file = root / member.path;
    if (const auto status = fs::symlink_status(file, failed); fs::is_symlink(status)) {
        member.link = fs::read_symlink(file).string();
    } else if (fs::is_regular_file(status) && ::access(file.c_str(), R_OK) == 0) {
        facts = store::inspect(file, platform);
        member.elf = facts.has_value();
    }
    return !failed;
}

/// Who needs a package; the root stands for the user, who must have wanted what nothing needs.
std::map<std::string, std::vector<lock::Edge>> reasons_of(const std::vector<Record>& records,
                                                          const pypi::Environment& markers) {
    std::map<std::string, std::vector<lock::Edge>> reasons;
    for (const auto& record : records) {
        const lock::PinName from{record.artifact.name, record.artifact.ecosystem()};
        for (const auto& requirement : record.declared.requirements) {
            // Which extras were asked for is not recorded, but NVIDIA's wheels and plug-ins come by them.
            if (requirement.marker.holds(markers) || contains(requirement.name, "nvidia-") ||
                contains(requirement.name, "-cuda")) {
                add_once(reasons[requirement.name],
                         {.relation = lock::Relation::needs, .what = requirement.str(), .from = from});
            }
        }
        for (const auto& name : record.conda_depends) {
            add_once(reasons[name], {.relation = lock::Relation::needs, .what = name, .from = from});
        }
    }
    for (const auto& record : records) {
        if (auto& own = reasons[record.artifact.name];
            record.requested || (own.empty() && record.artifact.ecosystem() == Ecosystem::pypi)) {
            own.push_back({lock::Relation::other, "installed it"});
        }
    }
    return reasons;
}

link::Package package_of(const Record& record, const std::shared_ptr<store::Contents>& contents,
                         const std::vector<lock::Edge>& because, const recipe::Knowledge& knowledge) {
    lock::Pin pin{record.artifact, false, because};
    auto builds = knowledge.cuda.builds_of(pin.artifact.ecosystem(), pin.artifact.name);
    std::erase_if(builds,
                  [&](const auto* build) { return !build->holds(Dotted::leading(pin.artifact.version)); });
    if (builds.size() > 1 && builds.front()->library == builds.back()->library) {
        builds.resize(1);
    } // one version, several CUDAs

    resolve::note_provided(builds, pin);

    link::Package package{
        pin, contents, {}, link::facts_of(knowledge, pin, *contents), record.site.string() + "/"};
    if (record.declared.installer ==
        "conda") { // what is known of a release's wheel does not hold for conda's build
        auto& facts = package.facts;
        facts.opens.clear();
        facts.kernels.clear();
        facts.constrains.clear();
        facts.cuda = facts.cudnn = {};
    }
    for (const auto& member : contents->members) {
        package.layout.files.push_back(
            {normal_path(member.path.starts_with('/') ? member.path
                                                      : join_path(record.root.native(), member.path)),
             &member});
    }
    return package;
}

} // namespace

void assume_unseen_parts(const Variables& caller, recipe::Knowledge& knowledge) {
    append(knowledge.base_libraries, {"python3*.dll", "vcruntime140*.dll"});
    const bool sees_windows =
        std::ranges::any_of(words(value_of(caller, "PATH"), ":"),
                            [](const fs::path& folder) { return path_exists(folder / "kernel32.dll"); });
    if (!sees_windows) {
        append(knowledge.base_libraries, {"msvcp140*.dll", "concrt140.dll", "vcomp140.dll", "vcamp140.dll"});
    }
}

Installed::Installed(const Place& given_place, const recipe::Knowledge& knowledge,
                     const recipe::Target& target, const Variables& caller)
    : place(given_place) {
    about(place.platform).is_windows() ? search_as_windows(caller) : search_as_linux(caller);
    auto records = read_records(place);
    struct Library {
        std::size_t record;
        archive::Member* member;
        std::optional<binary::Facts> facts = {};
        bool present = true;
    };
    std::vector<Library> libraries;
    for (std::size_t i = 0; i < records.size(); ++i) {
        for (auto& member : records[i].members) {
            if (store::is_library_name(member.path)) {
                libraries.push_back({i, &member});
            }
        }
    }
    parallel_for(libraries.size(), core_count(), [&](std::size_t i) {
        libraries[i].present = inspect(*libraries[i].member, records[libraries[i].record].root,
                                       place.platform, libraries[i].facts);
    });

    std::vector<std::map<std::string, store::Binary>> binaries(records.size());
    for (const auto& [record, member, facts, present] : libraries) {
        if (facts) {
            binaries[record].emplace(member->path, store::Binary{*facts, facts->run_path});
        }
        if (!present) {
            lost_files[records[record].artifact.name].push_back(member->path);
        }
    }
    auto reasons = reasons_of(records, pypi::environment_for(place.python, place.platform));
    lock::Lock lock{Sha256::of(""), target};
    lock.pins.push_back({{sources::OnDisk{Ecosystem::conda}, "python", place.python}});

    std::deque<link::Package> packages;
    for (std::size_t i = 0; i < records.size(); ++i) {
        auto& record = records[i];
        const auto contents = std::make_shared<store::Contents>(store::Contents{
            {record.root, std::move(record.members)}, lock.recipe_digest, 0, std::move(binaries[i])});
        lock.pins.push_back(
            packages.emplace_back(package_of(record, contents, reasons[record.artifact.name], knowledge))
                .pin);
        if (record.artifact.ecosystem() == Ecosystem::pypi) {
            declared[record.artifact.name] = std::move(record.declared);
        }
    }
    environment_ = std::make_unique<link::Environment>(
        knowledge, lock, std::move(packages),
        place.interpreter.empty() ? "" : fs::canonical(place.interpreter).string());
    environment_->tree.discover = [this](const std::string& path) { discover(path); };
}

void Installed::search_as_linux(const Variables& caller) {
    for (const auto& folder : words(value_of(caller, "LD_LIBRARY_PATH"), ":")) {
        library_path_.push_back(normal_path(fs::absolute(folder).string()));
    }
    for (const auto& path : cached_libraries()) {
        cached_.emplace(base_name(path), path);
    }
}

/// WSL puts the folders of Windows' PATH at the end of its own.
void Installed::search_as_windows(const Variables& caller) {
    for (const auto& folder :
         words(try_read_file(place.root / prefix::dll_folders_file).value_or(""), "\n")) {
        library_path_.push_back((place.root / folder).string());
    }
    std::vector<fs::path> folders{place.home, place.root / "Library/bin"};
    append(folders, mapped<fs::path>(words(value_of(caller, "PATH"), ":"), std::identity()));
    for (const auto& folder : folders) {
        for (const auto& dll :
             folder.empty() ? std::vector<fs::path>() : children_of(folder, {"*.dll", "*.DLL"})) {
            cached_.emplace(lower(dll.filename().string()), fs::absolute(dll).string());
        }
    }
}

void Installed::discover(const std::string& path) {
    const auto& knowledge = environment_->knowledge;
    const std::string name(base_name(path));
    std::error_code failed;
    const auto real = path.starts_with('/') &&
                              !knowledge.is_the_hosts(about(place.platform).is_windows() ? lower(name) : name)
                          ? fs::canonical(path, failed)
                          : fs::path();
    if (real.empty()) {
        return;
    }
    auto& tree = environment_->tree;
    if (real != path) {
        tree.add({.path = path, .link = real.string()});
    }
    archive::Member member{real.filename().string()};
    std::optional<binary::Facts> facts;
    if (tree.find(real.string()) != nullptr || !inspect(member, real.parent_path(), place.platform, facts) ||
        !facts) {
        return;
    }

    const auto contents =
        std::make_shared<store::Contents>(store::Contents{{real.parent_path(), {member}},
                                                          environment_->lock.recipe_digest,
                                                          0,
                                                          {{member.path, {*facts, facts->run_path}}}});
    lock::Pin pin{{sources::OnDisk{Ecosystem::conda, false}, "the copy in", real.parent_path().string()}};
    if (const auto* library = knowledge.cuda.library_of(name)) {
        pin.provides = {library->name};
    }
    const auto& package = unowned_.emplace_back(
        link::Package{pin, contents, {{{real.string(), contents->members.data()}}, {}, {}}, {}, {}});
    tree.add({real.string(),
              {},
              &contents->binaries.begin()->second.facts,
              facts->run_path,
              real,
              &package,
              package.layout.files.data()});
}

link::Search Installed::host_search() const {
    return {library_path_, [this](const std::string& name, const link::Node& /*asker*/) -> std::string {
                if (const auto found = cached_.find(name); found != cached_.end()) {
                    return found->second;
                }
                for (const auto& folder : about(place.platform).is_linux()
                                              ? platform::library_folders(place.platform)
                                              : Strings()) {
                    if (const auto path = join_path("/" + folder, name); path_exists(path)) {
                        return path;
                    }
                }
                return "";
            }};
}

} // namespace gpuenv::doctor
