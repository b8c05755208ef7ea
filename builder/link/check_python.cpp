#include "link/python_source.hpp"
#include "link/verdict.hpp"

#include <fmt/format.h>

namespace gpuenv::link {
namespace {

/// The names of NVIDIA's libraries that a package's Python code has beside a means of opening them.
std::set<std::string> cuda_names_in(const Package& package, const Environment& environment) {
    std::set<std::string> names;
    for (const auto& file : package.layout.files) {
        const auto* node = file.path.ends_with(".py") && !contains(file.path, "/test")
                               ? environment.tree.find(file.path)
                               : nullptr;
        const auto source = node != nullptr ? try_read_file(node->file).value_or("") : "";
        if (!contains(source, "ctypes") && !contains(source, "dlopen")) {
            continue;
        }
        for (const auto& statement : read_statements(source)) {
            const bool searches = std::ranges::any_of(
                statement.tokens, [](std::string_view token) { return token.ends_with("find_library"); });
            for (const auto text : statement.literals) {
                const auto name =
                    searches && !contains(text, ".") ? fmt::format("lib{}.so", text) : std::string(text);
                if (environment.knowledge.cuda.library_of(name) != nullptr) {
                    names.insert(name);
                }
            }
        }
    }
    return names;
}

} // namespace

void check_python(const Environment& environment, const Dotted& asked, Verdict& verdict) {
    const auto& cuda = environment.knowledge.cuda;
    const auto shared = environment.lock.cuda();
    const auto version = shared.within(asked) ? shared : asked;
    for (const auto& package : environment.packages) {
        // A dependency's CUDA parts are seldom what is meant when a framework has brought CUDA already.
        if (asked.empty() || !package.is_read() || !package.is(Ecosystem::pypi) || package.is_provider() ||
            (!package.pin.is_direct() && (!shared.empty() || package.facts.opens_with_cuda.empty()))) {
            continue;
        }
        recipe::PackageFacts as_if;
        as_if.cuda = version;
        as_if.opens = package.facts.opens_with_cuda;
        auto needs = lock::needs_of(as_if, cuda);
        for (const auto& name :
             package.facts.known ? std::set<std::string>() : cuda_names_in(package, environment)) {
            if (const auto need = lock::need_named(name, version, cuda);
                need && need->cuda[0] == version[0]) {
                needs.push_back(*need);
            }
        }
        Strings seen;
        for (const auto& need : needs) {
            const bool is_there =
                need.soname.empty()
                    ? std::ranges::any_of(environment.lock.pins,
                                          [&](const auto& pin) { return has(pin.provides, need.library); })
                    : !environment.named(need.soname).empty();
            if (!is_there && !has(seen, need.library)) {
                verdict.require(package, need, nullptr);
            }
            seen.push_back(need.library);
        }
    }
}

} // namespace gpuenv::link
