#include "link/environment.hpp"

#include "link/imports.hpp"
#include "store/binaries.hpp"
#include "support/scanner.hpp"

namespace gpuenv::link {
namespace {

/// The quoted version that follows `key` in a Python file, as in `cuda = '12.4'` or `('cuda_version',
/// '11.2')`.
Dotted stated_version(std::string_view text, const std::string& key) {
    for (auto at = key.empty() ? std::string_view::npos : text.find(key); at != std::string_view::npos;
         at = text.find(key, at + 1)) {
        Scanner scanner(text.substr(at + key.size()));
        scanner.accept_one_of("'\"");
        scanner.take_until("'\"\n");
        if (const auto version =
                scanner.accept_one_of("'\"") ? Dotted::try_parse(scanner.take_until("'\"")) : std::nullopt) {
            return *version;
        }
    }
    return {};
}

bool same_contents(const Node& a, const Node& b) {
    if (!a.link.empty() || !b.link.empty()) {
        return a.link == b.link;
    }
    return a.placement->member->size == b.placement->member->size &&
           a.placement->member->crc == b.placement->member->crc &&
           (a.file == b.file || MappedFile(a.file).bytes() == MappedFile(b.file).bytes());
}

/// An `__init__.py` that only lets several packages share a folder.
bool only_declares_a_namespace(const Node& node) {
    if (base_name(node.path) != "__init__.py") {
        return false;
    }
    const auto text = try_read_file(node.file).value_or("");
    return contains(text, "extend_path") || contains(text, "declare_namespace") ||
           std::ranges::all_of(split(text, '\n'), [](const std::string& line) {
               return trim(line).empty() || line.front() == '#';
           });
}

/// Headers, licences and the tests and examples that wheels ship by accident overlap harmlessly.
bool is_code_in_use(const Node& a, const Node& b) {
    if (a.package->is(Ecosystem::conda) && b.package->is(Ecosystem::conda)) {
        return false; // conda-forge does it on purpose
    }
    if (a.facts != nullptr && b.facts != nullptr) {
        return !a.facts->program;
    }
    const auto inside = a.package->in_site(a.path);
    const Strings strays{"test*", "doc*",  "example*", "benchmark*",  "scripts",
                         "tools", "build", "setup.py", "conftest.py", "__init__.py"};
    // A lone module at the top is in use only when it is all that one of the packages has.
    const auto is_whole_package = [&](const Node& node) {
        return top_modules(*node.package) == Strings{std::string(cut(inside, ".").first)};
    };
    if (!contains(inside, "/") && !is_whole_package(a) && !is_whole_package(b)) {
        return false;
    }
    return inside.ends_with(".py") && a.link.empty() && b.link.empty() &&
           !any_glob_matches(strays, cut(inside, "/").first) && !only_declares_a_namespace(a) &&
           !only_declares_a_namespace(b);
}

} // namespace

recipe::PackageFacts facts_of(const recipe::Knowledge& knowledge, const lock::Pin& pin,
                              const store::Contents& contents) {
    auto facts = pin.artifact.ecosystem() == Ecosystem::pypi
                     ? knowledge.facts(pin.artifact.name, pypi::Version::parse(pin.artifact.version))
                     : recipe::PackageFacts{};
    // On other platforms, a family's default build may be for the CPU alone.
    if (facts.cuda.empty() || (facts.family && knowledge.platform != platform::usual)) {
        facts.kernels =
            facts.cuda.empty() || facts.cuda == pin.cuda ? facts.kernels : binary::KernelTargets();
        facts.cuda = pin.cuda;
    }
    for (const auto& member : contents.members) {
        if (!facts.build_info || !any_glob_matches(facts.build_info->files, member.path)) {
            continue;
        }
        const auto text = try_read_file(contents.root / member.path).value_or("");
        if (const auto cuda = stated_version(text, facts.build_info->cuda_key).first(2);
            cuda.size() > 1 || facts.cuda.empty()) {
            facts.cuda = cuda;
        }
        if (const auto cudnn = stated_version(text, facts.build_info->cudnn_key);
            !cudnn.empty() && cudnn[0] != facts.cudnn[0]) {
            facts.cudnn = cudnn;
        }
    }
    return facts;
}

bool is_front_only(const Node& binary, const recipe::Library& library) {
    // cuDNN 7 was one file, and has no parts to miss.
    return library.single && binary::Soname::parse(binary.facts->soname).version()[0] > 7 &&
           std::ranges::none_of(binary.package->binaries, [&](const Node* other) {
               return any_glob_matches(library.parts, other->facts->soname);
           });
}

Environment::Environment(const recipe::Knowledge& given_knowledge, const sources::Catalog& catalog,
                         lock::Lock given_lock,
                         const std::vector<std::shared_ptr<const store::Contents>>& contents)
    : knowledge(given_knowledge), lock(std::move(given_lock)) {
    const auto places = scheme();
    packages.resize(lock.pins.size());
    parallel_for(packages.size(), core_count(), [&](std::size_t i) {
        const auto& pin = lock.pins[i];
        packages[i] = {pin, contents[i],
                       contents[i]->members.empty()
                           ? sources::Layout()
                           : catalog.source_of(pin.artifact).layout(pin.artifact, *contents[i], places),
                       facts_of(knowledge, pin, *contents[i]), places.site() + "/"};
    });
    interpreter_ = places.python.empty() ? "" : places.interpreter();
    place_all();
}

Environment::Environment(const recipe::Knowledge& given_knowledge, lock::Lock given_lock,
                         std::deque<Package> installed, std::string interpreter)
    : knowledge(given_knowledge), lock(std::move(given_lock)), packages(std::move(installed)),
      interpreter_(std::move(interpreter)) {
    place_all();
}

void Environment::place_all() {
    for (auto& package : packages) {
        for (const auto& placement : package.layout.files) {
            place(package, placement);
        }
    }
    for (auto& package : packages) {
        std::erase_if(package.binaries,
                      [&](const Node* node) { return node->package != &package || node->facts == nullptr; });
    }
    // PyTorch's wheels rename the file of an NVIDIA library and keep its soname. Others then count on it
    // under that name, which works only once it is loaded, unless a link gives it that name too.
    for (const auto& package : packages) {
        for (const auto* binary : package.binaries) {
            const auto& soname = binary->facts->soname;
            if (package.is(Ecosystem::pypi) && !package.is_provider() && !binary->is_dll() &&
                knowledge.cuda.library_of(soname) != nullptr) {
                tree.add({.path = join_path(dir_name(binary->path), soname),
                          .link = std::string(base_name(binary->path)),
                          .package = &package});
            }
        }
    }
    for (const auto& node : tree.nodes()) {
        // The toolkit's stubs are for the linker alone.
        const auto* target = node.link.empty()            ? &node
                             : contains(node.path, ".so") ? tree.open(node.path)
                                                          : nullptr;
        if (target != nullptr && target->facts != nullptr && !target->facts->program &&
            !contains(target->path, "/stubs/")) {
            libraries_by_name_.emplace(node.load_name(), &node);
        }
    }
}

void Environment::place(Package& package, const sources::Placement& placement) {
    const auto& member = *placement.member;
    Node node{.path = placement.path,
              .link = member.link,
              .file = member.path.starts_with('/') ? member.path
                                                   : join_path(package.contents->root.native(), member.path),
              .package = &package,
              .placement = &placement};
    if (const auto binary = store::may_be_binary(member, lock.target.platform)
                                ? package.contents->binaries.find(member.path)
                                : package.contents->binaries.end();
        binary != package.contents->binaries.end()) {
        node.facts = &binary->second.facts;
        node.run_path = node.facts->run_path;
    }
    auto* placed = tree.find(node.path);
    if (placed == nullptr) {
        placed = tree.add(std::move(node)).first;
    } else if (placed->package != &package && !same_contents(*placed, node)) {
        const bool breaks_code = is_code_in_use(*placed, node);
        // A package that overwrites its own dependency means to, and a wheel's script outranks conda's.
        const bool builds_on = placed->package->pin.is_wanted_by(package.pin);
        const bool meant = builds_on || package.pin.is_wanted_by(placed->package->pin);
        if (builds_on || (package.is(Ecosystem::pypi) && placed->package->is(Ecosystem::conda))) {
            tree.swap_contents(*placed, node);
        }
        auto overlap = std::ranges::find_if(overlaps, [&](const Overlap& known) {
            return known.kept == placed->package && known.lost == node.package;
        });
        if (overlap == overlaps.end()) {
            overlap = overlaps.insert(overlap, {placed->package, node.package, {}});
        }
        overlap->paths.insert(breaks_code && !overlap->breaks_code ? overlap->paths.begin()
                                                                   : overlap->paths.end(),
                              placed->path);
        overlap->breaks_code |= breaks_code && !meant;
    }
    if (placed->facts != nullptr && placed->placement == &placement) {
        package.binaries.push_back(placed);
    }
}

const Package* Environment::package(std::string_view name) const {
    const auto found = std::ranges::find_if(packages, [&](const Package& each) {
        return each.pin.artifact.name == name || has(each.pin.stands_in_for, name);
    });
    return found == packages.end() ? nullptr : &*found;
}

const Node* Environment::interpreter() const {
    const auto* node = interpreter_.empty() ? nullptr : tree.open(interpreter_);
    return node != nullptr && node->facts != nullptr ? node : nullptr;
}

std::string Environment::describe(const Node& node) {
    return fmt::format("{} ({})", node.package->title(), own_path(node));
}

std::vector<const Node*> Environment::named(const std::string& name) const {
    std::vector<const Node*> found;
    for (auto [at, end] = libraries_by_name_.equal_range(name); at != end; ++at) {
        found.push_back(at->second);
    }
    std::ranges::sort(found, {}, [](const Node* node) {
        return std::pair(node->path.size(), std::string_view(node->path));
    });
    return found;
}

} // namespace gpuenv::link
