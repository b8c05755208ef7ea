#include "probe/origins.hpp"

#include "probe/mappings.hpp"
#include "probe/process.hpp"

#include <algorithm>

namespace gpuenv::probe {
namespace {

bool is_jit_output(const fs::path& file) {
    return any_glob_matches({"*/.cache/*", "*/cache/*", "*_cache/*", "/tmp/*", "/memfd:*"}, file.native());
}

} // namespace

Origins::Origins(const Plan& plan, const Inventory& inventory, const Variables& environment,
                 Certificate& certificate)
    : plan_(plan), inventory_(inventory), certificate_(certificate),
      provided_(plan.provided.begin(), plan.provided.end()),
      preloads_(
          words(value_of(environment, "LD_PRELOAD") + " " + try_read_file("/etc/ld.so.preload").value_or(""),
                ": \t\n")) {}

bool Origins::is_preloaded(const fs::path& file, const std::string& soname) const {
    return std::ranges::any_of(preloads_, [&](const std::string& preload) {
        std::error_code ignored;
        return preload == soname || preload == file.filename() || fs::equivalent(preload, file, ignored);
    });
}

std::set<fs::path> Origins::intruders(const std::set<fs::path>& files, bool host_program) {
    std::set<fs::path> found;
    for (const fs::path& file : files) {
        const std::string name = file.filename();
        const bool is_library = after(name, ".so").has_value();
        if (plan_.contains(file)) {
            const std::string path = file.lexically_relative(plan_.prefix);
            if (is_library) {
                certificate_.libraries[path] = {"prefix", inventory_.package_of(path)};
            }
            continue;
        }
        const std::string soname = read_soname(file).value_or("");
        const auto matches = [&](const Strings& patterns) {
            return any_glob_matches(patterns, name) ||
                   (!soname.empty() && any_glob_matches(patterns, soname));
        };
        if (matches(plan_.driver_patterns)) {
            certificate_.libraries[file] = {"driver", ""};
            continue;
        }
        const bool is_cuda = matches(plan_.cuda_patterns);
        if ((host_program && !is_cuda) || (!is_library && soname.empty())) {
            continue;
        }
        certificate_.libraries[file] = {"host", ""};
        const auto note = [&](Code code, const std::string& what) {
            certificate_.add(Finding{Severity::note, code, file.string() + " " + what, file});
        };
        if (is_preloaded(file, soname)) {
            note(Code::preload, "is preloaded into the environment's processes");
        } else if (name.starts_with("libnss_")) {
            note(Code::nss_module, "is one of the host's name service modules");
        } else if (is_cuda || provided_.contains(name) || provided_.contains(soname)) {
            found.insert(file);
        } else if (!plan_.prefix.empty() && is_jit_output(file)) {
            note(Code::jit_cache, "was loaded from a cache or a temporary folder");
        }
    }
    return found;
}

} // namespace gpuenv::probe
