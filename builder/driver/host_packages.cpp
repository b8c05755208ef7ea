#include "driver/host_packages.hpp"

#include "sources/pypi/name.hpp"

namespace gpuenv::driver {
namespace {

/// The folders' names tell, and reading each package's metadata would take a second.
constexpr const char* list_packages = R"(
import os, sys
print("python-%d.%d.dist-info" % sys.version_info[:2])
for folder in filter(os.path.isdir, sys.path[1:]):
    print("\n".join(name for name in os.listdir(folder) if name.endswith(".dist-info")))
)";

std::map<std::string, pypi::Version> installed_here(const Variables& caller) {
    std::map<std::string, pypi::Version> found;
    for (const auto& folder : words(run_to_end({{"python3", "-c", list_packages}, caller}).output)) {
        const auto [name, version] = cut(cut(folder, ".dist-info").first, "-");
        if (const auto parsed = pypi::Version::try_parse(version); parsed && is_alnum(name.front())) {
            found.emplace(pypi::normal_name(name), *parsed);
        }
    }
    return found;
}

} // namespace

void lean_to_host(const recipe::Knowledge& knowledge, const Variables& caller, recipe::Spec& spec) {
    auto& leaning = spec.leaning;
    const auto& wanted = spec.target.host;
    if (leaning.date || leaning.date_from_pins) {
        return;
    }
    for (const auto& [name, host] : knowledge.notebook_hosts) {
        if ((wanted == name || wanted == "host") && caller.contains(host.marker)) {
            leaning.installed = installed_here(caller);
        }
        if (wanted == name && leaning.installed.empty()) {
            leaning.installed = host.packages;
        }
    }
    if (const auto python = leaning.installed.extract("python"); python && leaning.python.empty()) {
        leaning.python = Dotted::leading(python.mapped().str()).first(2);
    }
}

} // namespace gpuenv::driver
