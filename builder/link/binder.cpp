#include "link/binder.hpp"

#include "binary/soname.hpp"
#include "elf/symbols.hpp"
#include "pe/image.hpp"

#include <cxxabi.h>
#include <dlfcn.h>
#include <link.h>

namespace gpuenv::link {
namespace {

/// The glibc release that a symbol version asks for; empty for any other version.
Dotted glibc_of(std::string_view version) {
    if (version == "GLIBC_ABI_DT_RELR") {
        return {2, 36};
    }
    return version.starts_with("GLIBC_") ? Dotted::leading(version.substr(6)) : Dotted();
}

bool uses_new_abi(std::string_view symbol) {
    return contains(symbol, "cxx11");
}

/// A demangled name as it would read under either of libstdc++'s two ABIs.
std::string without_abi(std::string_view symbol) {
    auto name = replace_all(replace_all(demangle(symbol), "__cxx11::", ""), "[abi:cxx11]", "");
    std::erase(name, ' ');
    return replace_all(name, "std::basic_string<char,std::char_traits<char>,std::allocator<char>>",
                       "std::string");
}

/// The last identifier of a function's name, which its mangled form holds as it is.
std::string function_word(std::string_view symbol) {
    const auto name = without_abi(symbol);
    const auto head = name.substr(0, name.find_first_of("(<"));
    return head.substr(head.find_last_of(":~") + 1);
}

std::optional<Break> false_link(const Loaded& object, const std::string& name, const Node& found,
                                const recipe::Cuda& cuda) {
    const auto asked = binary::Soname::try_parse(name);
    const auto real = binary::Soname::try_parse(found.facts->soname);
    // conda-forge keeps such links for libraries whose ABI did not change with the number.
    if (!asked || !real || asked->stem() != real->stem() || asked->version().empty() ||
        real->version().empty() || asked->version()[0] == real->version()[0] ||
        (found.package->is(Ecosystem::conda) && cuda.library_of(name) == nullptr)) {
        return std::nullopt;
    }
    return Break{Code::false_link,
                 object.node,
                 name,
                 fmt::format("needs {}, and the file of that name in {} is really {}", name,
                             found.package->title(), real->str()),
                 found.package,
                 "one major version cannot stand in for another; use a release that has the real library"};
}

} // namespace

struct Binder::Table {
    explicit Table(const fs::path& file) : mapped(file), object(elf::Object::try_parse(mapped.bytes())) {
        if (object) {
            symbols = std::make_unique<elf::Symbols>(*object);
        } else {
            symbols = std::make_unique<pe::Image>(mapped.bytes());
        }
    }

    MappedFile mapped;
    std::optional<elf::Object> object;
    std::unique_ptr<binary::Symbols> symbols;
};

std::string demangle(std::string_view symbol) {
    const std::string mangled(symbol);
    const std::unique_ptr<char, decltype(&std::free)> text(
        mangled.starts_with("_Z") ? abi::__cxa_demangle(mangled.c_str(), nullptr, nullptr, nullptr) : nullptr,
        std::free);
    return text ? text.get() : mangled;
}

Binder::Binder(const Environment& environment) : environment_(environment) {
    // A symbol without a version says nothing about which glibc it needs, so ours stands in for the target's.
    for (const auto& name : about(environment.lock.target.platform).is_linux()
                                ? environment.knowledge.base_libraries
                                : Strings()) {
        const std::unique_ptr<void, int (*)(void*)> handle(::dlopen(name.c_str(), RTLD_LAZY), ::dlclose);
        if (link_map* map = nullptr;
            handle && ::dlinfo(handle.get(), RTLD_DI_LINKMAP, static_cast<void*>(&map)) == 0) {
            glibc_files_.emplace_back(map->l_name);
        }
    }
}

Binder::~Binder() = default;

const binary::Symbols& Binder::symbols(const std::string& file) {
    auto& table = tables_[file];
    if (!table) {
        table = std::make_unique<Table>(file);
    }
    return *table->symbols;
}

void Binder::release_pages() const {
    for (const auto& entry : tables_) {
        entry.second->mapped.release_pages();
    }
}

bool Binder::in_glibc(const binary::Import& import) {
    return std::ranges::any_of(glibc_files_,
                               [&](const auto& file) { return symbols(file).defines({import.name}); });
}

/// Packages open their own libraries, and frameworks theirs, with RTLD_GLOBAL before their plug-ins.
bool Binder::in_preloaded_library(const binary::Import& import, const Node& user, const Scope& scope) {
    const auto is_displaced = [&](const Node* library) {
        return std::ranges::any_of(scope, [&](const Loaded* other) {
            return other->node != library && !library->facts->soname.empty() &&
                   other->node->facts->soname == library->facts->soname;
        });
    };
    return std::ranges::any_of(environment_.packages, [&](const Package& package) {
        const bool loaded_first =
            &package == user.package || !package.facts.loads.empty() ||
            (package.is(Ecosystem::pypi) && package.pin.is_wanted_by(user.package->pin));
        return loaded_first && std::ranges::any_of(package.binaries, [&](const Node* library) {
                   return !library->facts->program && symbols(library->file).defines(import) &&
                          !is_displaced(library);
               });
    });
}

std::vector<Break> Binder::version_breaks(const Loaded& object) {
    std::vector<Break> found;
    Dotted glibc;
    for (const auto& need : symbols(object.node->file).version_needs()) {
        if (need.weak) {
            continue;
        }
        const auto edge =
            std::ranges::find(object.needed, need.library, &std::pair<std::string, const Loaded*>::first);
        if (edge == object.needed.end() || edge->second == nullptr) {
            glibc = std::max(glibc, glibc_of(need.version));
            continue;
        }
        const auto& library = *edge->second->node;
        if (const auto& table = symbols(library.file);
            table.has_versions() && !table.defines_version(need.version)) {
            found.push_back({Code::symbol_version, object.node, std::string(need.version),
                             fmt::format("needs version {} of {}, which {} does not have", need.version,
                                         need.library, library.package->title()),
                             library.package});
        }
    }
    if (const auto& target = environment_.lock.target.glibc; glibc > target) {
        found.push_back(
            {Code::glibc_too_old, object.node, "GLIBC_" + glibc.str(),
             fmt::format("needs GLIBC_{}, and the target has glibc {}", glibc.str(), target.str()), nullptr,
             fmt::format("set `glibc: \"{}\"` under `target` if all your hosts have it",
                         glibc.first(2).str())});
    }
    if (const auto own = object.node->facts->largest_page, page = environment_.lock.target.largest_page();
        own != 0 && own < page) {
        found.push_back(
            {Code::page_size, object.node, std::to_string(own),
             fmt::format("was linked for pages of {} KiB, and the target's kernel may use {} KiB", own / 1024,
                         page / 1024),
             nullptr,
             "set `page-size: 4096` under `target` if `getconf PAGESIZE` prints that on all your hosts"});
    }
    return found;
}

/// Each import of a DLL names the one library that must export it.
std::vector<binary::Import> Binder::unexported(const Loaded& dll) {
    auto imports = symbols(dll.node->file).imports();
    std::erase_if(imports, [&](const binary::Import& import) {
        const auto edge =
            std::ranges::find_if(dll.needed, [&](const auto& each) { return each.first == import.from; });
        return edge == dll.needed.end() || edge->second == nullptr ||
               symbols(edge->second->node->file).defines(import);
    });
    return imports;
}

std::vector<binary::Import> Binder::undefined_in(const Loaded& object, const Scope& scope) {
    if (object.node->facts->format == binary::Format::pe) {
        return unexported(object);
    }
    std::vector<const binary::Symbols*> tables;
    bool links_driver = false;
    for (const auto* other : scope) {
        tables.push_back(&symbols(other->node->file));
        for (const auto& [name, library] : other->needed) {
            links_driver |= any_glob_matches(environment_.knowledge.driver_libraries, name);
        }
    }
    std::vector<binary::Import> undefined;
    for (const auto& import : symbols(object.node->file).imports()) {
        if (import.weak || import.version.starts_with("GLIBC_") ||
            (!import.from.empty() && environment_.knowledge.is_the_hosts(import.from))) {
            continue;
        }
        if (std::ranges::any_of(tables, [&](const auto* table) { return table->defines(import); })) {
            continue;
        }
        if (environment_.interpreter() == nullptr &&
            (import.name.starts_with("Py") || import.name.starts_with("_Py"))) {
            continue;
        }
        const bool drivers =
            links_driver && (import.name.starts_with("nvml") ||
                             (import.name.starts_with("cu") && !import.name.starts_with("cuda")));
        if (!drivers && !in_glibc(import) && !in_preloaded_library(import, *object.node, scope) &&
            !any_glob_matches(object.node->package->facts.unbound, import.name)) {
            undefined.push_back(import);
        }
    }
    return undefined;
}

Break Binder::explain_undefined(const Loaded& object, const std::vector<binary::Import>& undefined,
                                const Scope& scope) {
    const auto* own = object.node->package;
    const auto others = undefined.size() > 1 ? fmt::format(" and {} more", undefined.size() - 1) : "";
    for (std::size_t i = 0; i < std::min<std::size_t>(undefined.size(), 8); ++i) {
        const auto name = undefined[i].name;
        const auto word = function_word(name);
        for (const auto* other : name.starts_with("_Z") ? scope : Scope{}) {
            for (const auto exported : other->node->package != own ? symbols(other->node->file).exports()
                                                                   : std::vector<std::string_view>{}) {
                if (uses_new_abi(exported) == uses_new_abi(name) || !contains(exported, word) ||
                    without_abi(exported) != without_abi(name)) {
                    continue;
                }
                const auto side = [](bool is_new) {
                    return is_new ? "the new std::string (_GLIBCXX_USE_CXX11_ABI=1)"
                                  : "the old std::string (_GLIBCXX_USE_CXX11_ABI=0)";
                };
                return {Code::cxx_abi,
                        object.node,
                        std::string(name),
                        fmt::format("was built for another C++ ABI than {}\nundefined symbol: {}{}\n{} uses "
                                    "{}, and {} {}",
                                    other->node->package->title(), demangle(name), others, own->title(),
                                    side(uses_new_abi(name)), other->node->package->title(),
                                    side(!uses_new_abi(name))),
                        other->node->package,
                        "use a build of it for the other ABI"};
            }
        }
    }
    // The library that was meant to define it: the one that its version names, else one from another wheel.
    const auto& first = undefined.front();
    const Package* partner = nullptr;
    const auto rank = [&](const Package* package) {
        return package == nullptr ? 0 : package->is_provider() ? (first.name.starts_with("_Z") ? 1 : 3) : 2;
    };
    for (const auto& [name, library] : object.needed) {
        const auto* package = library != nullptr ? library->node->package : own;
        // C libraries begin their functions' names with their own, as libnccl does ncclInit.
        const auto stem = lower(cut(name, ".so").first);
        if (package != own && (name == first.from ||
                               (package->is_provider() && ("lib" + lower(first.name)).starts_with(stem)))) {
            partner = package;
            break;
        }
        if (package != own && (package->is_provider() || package->is(Ecosystem::pypi)) &&
            rank(package) > rank(partner)) {
            partner = package;
        }
    }
    return {Code::undefined_symbol, object.node, std::string(first.name),
            fmt::format("{}\nundefined symbol: {}{}",
                        partner != nullptr ? "was built against another release than " + partner->title()
                                           : "uses a symbol that no library defines",
                        demangle(first.name), others),
            partner};
}

std::vector<Break> Binder::breaks(const Process& process, const Loaded& root) {
    const auto closure = Process::closure(root);
    std::vector<Break> found;
    for (const auto* object : closure) {
        for (const auto& [name, library] : object->needed) {
            if (library == nullptr && !environment_.knowledge.is_the_hosts(name)) {
                found.push_back({Code::missing_library, object->node, name,
                                 fmt::format("needs {}, which no package provides", name)});
            } else if (const auto link = library != nullptr ? false_link(*object, name, *library->node,
                                                                         environment_.knowledge.cuda)
                                                            : std::nullopt) {
                found.push_back(*link);
            }
        }
    }
    if (!found.empty()) {
        return found;
    }

    auto scope = process.program() != nullptr ? Process::closure(*process.program()) : Scope{};
    for (const auto* object : closure) {
        add_once(scope, object);
    }
    for (const auto* object : closure) {
        const auto [entry, added] = known_.try_emplace(object->node);
        if (added) {
            entry->second = version_breaks(*object);
        }
        if (const auto undefined =
                added && entry->second.empty() ? undefined_in(*object, scope) : std::vector<binary::Import>();
            !undefined.empty()) {
            entry->second.push_back(explain_undefined(*object, undefined, scope));
        }
        append(found, entry->second);
    }
    return found;
}

std::string Binder::lacking_in_twin(const Node& user, const Node& library, const Node& twin) {
    const auto& has_it = symbols(library.file);
    const auto& other = symbols(twin.file);
    for (const auto& need : symbols(user.file).version_needs()) {
        if (need.library == library.facts->soname && !need.weak && other.has_versions() &&
            !other.defines_version(need.version)) {
            return std::string(need.version);
        }
    }
    for (const auto& import : symbols(user.file).imports()) {
        if (!import.weak && (!library.is_dll() || import.from == library.load_name()) &&
            has_it.defines(import) && !other.defines(import)) {
            return demangle(import.name);
        }
    }
    return {};
}

} // namespace gpuenv::link
