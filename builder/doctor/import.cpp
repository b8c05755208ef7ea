#include "doctor/import.hpp"

#include "binary/soname.hpp"

#include <fmt/format.h>

namespace gpuenv::doctor {
namespace {

using link::Loaded;
using link::Node;
using link::Package;

bool is_door(const link::Root& root) {
    return root.reach == link::Reach::certain && root.object->node->package == root.user;
}

} // namespace

Import::Import(const Installed& installed, const link::Survey& survey, const Package& package)
    : environment_(installed.environment()), cuda_(environment_.knowledge.cuda), package_(package),
      process_(environment_.tree, environment_.interpreter(), search_for(installed)) {
    for (const auto& root : survey.roots) {
        if (is_door(root) && root.user != &package && !root.user->facts.loads.empty() &&
            (root.user->pin.is_wanted_by(package.pin) ||
             (package.facts.family && package.facts.family->leader == root.user->pin.artifact.name))) {
            process_.open_path(root.object->node->path);
        }
    }
    for (const auto& object : process_.objects()) {
        inherited_.insert(object.node);
    }
    for (const auto& root : survey.roots) {
        if (root.user == &package &&
            (is_door(root) || (package.is_provider() && root.object->node->package == &package &&
                               root.reach != link::Reach::unused))) {
            follow(*process_.open_path(root.object->node->path));
        }
    }
}

bool Import::has_loaded(const std::string& soname) const {
    return std::ranges::any_of(process_.objects(),
                               [&](const Loaded& object) { return object.node->facts->soname == soname; });
}

std::vector<Want> Import::wants() {
    for (const auto& need : lock::needs_of(package_.facts, cuda_)) {
        if (!need.soname.empty() && !has_vendored(need.soname)) {
            open({need.soname}, own_callers(), true);
        }
    }
    for (std::size_t i = 0; i < objects_.size(); ++i) { // NOLINT(modernize-loop-convert): it grows
        const auto* object = objects_[i];
        for (const auto& [name, library] : object->needed) {
            if (cuda_.library_of(name) != nullptr) {
                note({name, library != nullptr ? library->node : nullptr});
            }
        }
        open_parts(*object);
        open_mentions(*object);
    }
    return wants_;
}

link::Search Import::search_for(const Installed& installed) const {
    auto search = installed.host_search();
    search.last_resort = [this, host = search.last_resort](const std::string& name, const Node& asker) {
        for (const auto* copy : environment_.named(name)) {
            if (copy->package == &package_ || package_.facts.preloads ||
                !(copy->package->is_provider() || cuda_.library_of(name) != nullptr)) {
                return copy->path;
            }
        }
        return host(name, asker);
    };
    return search;
}

bool Import::has_vendored(const std::string& soname) const {
    return std::ranges::any_of(objects_, [&](const Loaded* object) {
        return cuda_.library_of(object->node->facts->soname) == cuda_.library_of(soname) &&
               binary::Soname::parse(object->node->facts->soname).vendored();
    });
}

std::vector<const Loaded*> Import::own_callers() const {
    auto callers = objects_;
    std::erase_if(callers, [&](const Loaded* object) {
        return object->node->package != &package_ || !object->node->facts->calls_dlopen;
    });
    // A framework opens them from its core, on which its other binaries build.
    std::erase_if(callers, [all = callers](const Loaded* caller) {
        return std::ranges::any_of(caller->needed, [&](const auto& edge) { return has(all, edge.second); });
    });
    return callers.empty() ? std::vector<const Loaded*>{nullptr} : callers;
}

void Import::follow(const Loaded& root) {
    for (const auto* object : link::Process::closure(root)) {
        if (!inherited_.contains(object->node) && !is_unowned(*object->node)) {
            add_once(objects_, object);
        }
    }
}

void Import::note(const Want& want) {
    if (inherited_.contains(want.got) ||
        std::ranges::find(wants_, want.soname, &Want::soname) != wants_.end()) {
        return;
    }
    wants_.push_back(want);
    // What the installed copy would want in its turn belongs in the same cure.
    if (const auto copies = environment_.named(want.soname);
        (want.got == nullptr || is_unowned(*want.got)) && !copies.empty()) {
        follow(*process_.open_path(copies.front()->path));
    }
}

/// The names are alternatives, of which the last is the one to report.
void Import::open(const Strings& names, const std::vector<const Loaded*>& callers, bool certain,
                  bool is_part) {
    for (const auto& name : names) {
        for (const auto* caller : callers) {
            if (const auto* object = process_.open(name, caller)) {
                note({is_part ? names.back() : name, object->node, certain, is_part});
                follow(*object);
                return;
            }
        }
    }
    note({names.back(), nullptr, certain, is_part});
}

/// cuDNN's front library opens the rest, by its own full version first.
void Import::open_parts(const Loaded& front) {
    const auto& soname = front.node->facts->soname;
    const auto* library = cuda_.library_of(soname);
    if (library == nullptr || !library->single || library->parts.empty() ||
        any_glob_matches(library->parts, soname)) {
        return;
    }
    const auto name = binary::Soname::parse(soname);
    if (name.is_dll()) {
        for (const auto& part : front.node->facts->mentions) {
            if (any_glob_matches(library->parts, part)) {
                open({part}, {&front}, true); // any copy that is loaded already will do
            }
        }
        return;
    }
    const auto version = name.vendored()
                             ? name.version()
                             : Dotted::leading(front.node->package->pin.artifact.version).first(3);
    Strings stems;
    for (const auto& package : environment_.packages) {
        for (const auto* binary : package.binaries) {
            if (const auto& part = binary->facts->soname;
                any_glob_matches(library->parts, part) &&
                part.ends_with(fmt::format(".so.{}", name.version()[0]))) {
                add_once(stems, binary::Soname::parse(part).stem());
            }
        }
    }
    for (const auto& stem : stems) {
        open({fmt::format("{}.so.{}", stem, version.str()), fmt::format("{}.so.{}", stem, name.version()[0])},
             {&front}, true, true);
    }
    // A renamed front library that came without its parts needs a whole copy beside it.
    if (stems.empty() && name.vendored() && name.version()[0] > 7) {
        open({name.plain()}, {&front}, true);
    }
}

/// Strings tell what a package that recipes/ does not know may open, and what NVIDIA's own do.
void Import::open_mentions(const Loaded& object) {
    const auto* own = cuda_.library_of(object.node->facts->soname);
    if (!(own != nullptr && own->single) && !(object.node->package == &package_ && !package_.facts.known &&
                                              !package_.is_provider() && package_.pin.is_direct())) {
        return;
    }
    std::map<const recipe::Library*, Strings> alternatives;
    for (const auto& name : object.node->facts->mentions) {
        if (const auto* library = cuda_.library_of(name); library != nullptr && library != own &&
                                                          !library->on_demand &&
                                                          !any_glob_matches(library->parts, name)) {
            alternatives[library].push_back(name);
        }
    }
    for (const auto& [library, names] : alternatives) {
        open(names, {&object}, false);
    }
}

} // namespace gpuenv::doctor
