#include "sandbox/namespaces.hpp"

#include <fcntl.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace gpuenv::sandbox {
namespace {

/// NS_GET_USERNS, which the headers for glibc 2.17 lack.
constexpr auto get_owner = _IO(0xb7, 0x1);

Descriptor namespace_of(std::string_view process, std::string_view kind) {
    const auto path = fs::path("/proc") / process / "ns" / kind;
    return Descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
}

bool same(const Descriptor& a, const Descriptor& b) {
    struct stat first{};
    struct stat second{};
    return ::fstat(a.number(), &first) == 0 && ::fstat(b.number(), &second) == 0 &&
           first.st_ino == second.st_ino;
}

std::string complaint(const Finished& finished) {
    const auto text = trim(finished.errors);
    return text.empty() ? "it ended with status " + std::to_string(finished.status) : std::string(text);
}

} // namespace

void Namespaces::hold(std::string_view process) {
    auto mounts = namespace_of(process, "mnt");
    auto network = namespace_of(process, "net");
    auto user = namespace_of(process, "user");
    // bubblewrap mounts as root of one user namespace, and then becomes the user in a second.
    Descriptor owner(::ioctl(mounts.number(), get_owner));
    const bool nested = !same(user, owner);
    if (!same(owner, namespace_of("self", "user"))) {
        in_joining_order_.push_back(std::move(owner));
    }
    if (!same(network, namespace_of("self", "net"))) {
        in_joining_order_.push_back(std::move(network));
    }
    in_joining_order_.push_back(std::move(mounts));
    if (nested) {
        in_joining_order_.push_back(std::move(user));
    }
}

std::variant<Namespaces, std::string> Namespaces::make(const fs::path& bubblewrap, const Strings& options) {
    Strings arguments{bubblewrap.string()};
    append(arguments, options);
    append(arguments, {"/bin/sh", "-c", "echo $$; read -r line; exit 0"});
    Namespaces made;
    const auto holder = run_to_end({arguments}, [&](std::string_view process) { made.hold(process); });
    if (holder.status != 0 || made.in_joining_order_.empty()) {
        return complaint(holder);
    }
    // A process that has joined only some of them could not turn back, so a child tries first.
    const auto trial = run_to_end({{"/bin/sh", "-c", ":"}, {}, {}, [&] { return made.join(); }});
    if (trial.status != 0) {
        return "bubblewrap's namespaces cannot be joined: " + complaint(trial);
    }
    return made;
}

bool Namespaces::join() const {
    for (const auto& each : in_joining_order_) {
        if (::setns(each.number(), 0) != 0) {
            return false;
        }
    }
    // Other users lose every capability at exec. Root would keep the one that undoes mounts.
    return ::prctl(PR_CAPBSET_DROP, CAP_SYS_ADMIN, 0, 0, 0) == 0 &&
           ::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0;
}

} // namespace gpuenv::sandbox
