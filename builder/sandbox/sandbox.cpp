#include "sandbox/sandbox.hpp"

#include "sandbox/mounts.hpp"

#include <unistd.h>

namespace gpuenv::sandbox {
namespace {

/// What describes the user and the terminal, and the GPUs that a scheduler has granted.
const Strings kept_variables{"HOME",
                             "USER",
                             "LOGNAME",
                             "TERM",
                             "COLORTERM",
                             "NO_COLOR",
                             "TZ",
                             "LANG",
                             "LANGUAGE",
                             "LC_*",
                             "CUDA_VISIBLE_DEVICES",
                             "CUDA_DEVICE_ORDER",
                             "CUDA_MPS_*",
                             "GPUENV_DRIVER_DIRS"};

void extend(std::string& search_path, const std::string& folder) {
    search_path += (search_path.empty() ? "" : ":") + folder;
}

Variables variables_inside(const Request& request, const Host& host, bool isolated) {
    Variables variables{{"PATH", "/usr/bin:/bin:/usr/sbin:/sbin"}, {"PWD", request.folder.string()}};
    for (const auto& [name, value] : request.caller) {
        if (any_glob_matches(kept_variables, name)) {
            variables[name] = value;
        }
    }
    if (isolated) {
        variables["HOME"] = request.home.string();
        if (!request.bytecode.empty()) {
            variables["PYTHONPYCACHEPREFIX"] = bytecode_inside;
        }
    }
    variables = request.activation.applied_to(variables, request.variables);
    if (!host.driver.folder.empty()) {
        const auto driver = isolated ? driver_inside : host.driver.folder.string();
        if (!host.driver.is_found_unaided) {
            extend(variables["LD_LIBRARY_PATH"], driver);
        }
        extend(variables["LIBRARY_PATH"], driver);
        extend(variables["PATH"], driver);
    }
    return variables;
}

std::variant<Namespaces, std::string> make_namespaces(const fs::path& bubblewrap, const Request& request,
                                                      const Host& host) {
    auto options = mount_options(request, host);
    if (!request.network) {
        options.emplace_back("--unshare-net");
    }
    auto made = Namespaces::make(bubblewrap, options);
    // Root keeps its rights over other users' files unless it needs a user namespace, as in a container.
    if (::geteuid() == 0 && std::holds_alternative<std::string>(made)) {
        options.emplace_back("--unshare-user");
        return Namespaces::make(bubblewrap, options);
    }
    return made;
}

/// A bind that cannot be made is the user's to mend, and no reason to run without the sandbox.
void refuse_bad_binds(const fs::path& bubblewrap, Request request, const Host& host,
                      const std::string& refusal) {
    if (!std::exchange(request.binds, {}).empty() &&
        std::holds_alternative<Namespaces>(make_namespaces(bubblewrap, request, host))) {
        throw Error(Code::no_sandbox, "a bind cannot be made in the sandbox\n" + refusal,
                    "give --bind a target outside the prefix and the base system, which are read-only");
    }
}

} // namespace

Sandbox::Sandbox(const Request& request) : folder_(request.folder) {
    const auto host = survey_host(request.caller, request.names);
    const auto path = request.caller.contains("PATH") ? request.caller.at("PATH") : "/usr/bin:/bin";
    if (const auto bubblewrap = find_program("bwrap", path)) {
        auto made = make_namespaces(*bubblewrap, request, host);
        if (auto* namespaces = std::get_if<Namespaces>(&made)) {
            namespaces_ = std::move(*namespaces);
        } else {
            refusal_ = std::get<std::string>(made);
            refuse_bad_binds(*bubblewrap, request, host, refusal_);
        }
    }
    variables_ = variables_inside(request, host, isolated());
}

Finding Sandbox::obstacle(std::string_view consequence) const {
    const bool missing = refusal_.empty();
    return Finding::warning(
        Code::no_sandbox,
        fmt::format("there is no sandbox here, so {}\n{}", consequence,
                    missing ? "bubblewrap (bwrap) is not on PATH" : refusal_),
        missing ? "install the bubblewrap package"
                : "allow unprivileged user namespaces; a container needs a profile that permits them");
}

Launch Sandbox::launch(Strings command) const {
    return {std::move(command), variables_, folder_, [this] { return !namespaces_ || namespaces_->join(); }};
}

} // namespace gpuenv::sandbox
