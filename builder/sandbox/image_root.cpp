#include "sandbox/image_root.hpp"

#include "common/error.hpp"

#include <sys/stat.h>
#include <unistd.h>

namespace gpuenv::sandbox {

ImageRoot::ImageRoot(const Request& request) {
    const auto program = find_program("bwrap", value_of(request.caller, "PATH") + ":/usr/bin:/bin");
    if (!program) {
        throw Error(Code::no_sandbox,
                    "an image's `run` and `apt` need bubblewrap (bwrap), which is not on PATH",
                    "install the bubblewrap package");
    }
    for (const auto& folder : Strings{"proc", "dev", "tmp", "etc", request.working_folder}) {
        fs::create_directories(request.locate(folder));
    }
    fs::create_directories(request.temporary);
    fs::permissions(request.temporary, fs::perms::all | fs::perms::sticky_bit);
    bubblewrap_ = {program->string(),
                   "--bind",
                   request.root.string(),
                   "/",
                   "--proc",
                   "/proc",
                   "--dev",
                   "/dev",
                   "--bind",
                   request.temporary.string(),
                   "/tmp",
                   "--chdir",
                   request.working_folder,
                   "--unshare-pid",
                   "--unshare-uts",
                   "--hostname",
                   "localhost",
                   "--die-with-parent",
                   "--cap-drop",
                   "ALL"};
    // What a package manager needs, and nothing that undoes a mount.
    for (const auto* capability : {"CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "SETGID", "SETUID"}) {
        append(bubblewrap_, {"--cap-add", std::string("CAP_") + capability});
    }
    if (const auto folder = request.locate(request.read_only); path_exists(folder)) {
        append(bubblewrap_, {"--ro-bind", folder.string(), "/" + request.read_only});
    }
    for (const auto* name : {"/etc/resolv.conf", "/etc/hosts"}) {
        if (const auto place = request.locate(name); request.network && path_exists(name)) {
            if (!path_exists(place)) {
                replace_file(place, "");
            }
            append(bubblewrap_, {"--ro-bind", name, "/" + place.lexically_relative(request.root).string()});
        }
    }
    for (const auto& [name, value] : request.network ? request.caller : Variables()) {
        if (lower(name).ends_with("_proxy")) {
            proxies_[name] = value;
        }
    }
    // A company's proxy has a certificate that no base knows.
    if (const auto bundle = value_of(request.caller, "SSL_CERT_FILE");
        request.network && fs::is_regular_file(bundle)) {
        fs::copy_file(bundle, request.temporary / ".certificates.pem");
        proxies_["SSL_CERT_FILE"] = proxies_["REQUESTS_CA_BUNDLE"] = "/tmp/.certificates.pem";
    }
    if (!request.network) {
        bubblewrap_.emplace_back("--unshare-net");
    }
    const Strings nothing{"/bin/sh", "-c", ":"};
    // Root keeps its right to give files away unless it needs a user namespace, as in a container.
    if (::geteuid() != 0 || run(nothing, {}).status != 0) {
        append(bubblewrap_, {"--unshare-user", "--uid", "0", "--gid", "0"});
    }
    if (const auto trial = run(nothing, {}); trial.status != 0) {
        throw Error(Code::no_sandbox,
                    "an image's `run` and `apt` need a sandbox, and there is none here\n" +
                        std::string(trim(trial.errors)),
                    "allow unprivileged user namespaces, and use a base that has /bin/sh");
    }
}

Finished ImageRoot::run(const Strings& command, Variables variables) const {
    auto arguments = bubblewrap_;
    arguments.emplace_back("--");
    append(arguments, command);
    for (const auto& [name, value] : proxies_) {
        variables[name] = value;
    }
    return run_to_end({arguments, variables, {}, [] { return ::umask(022), true; }});
}

} // namespace gpuenv::sandbox
