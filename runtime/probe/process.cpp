#include "probe/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>

namespace gpuenv::probe {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int poll_ms = 5;
constexpr std::size_t kept_output = 64 << 10;
constexpr std::size_t kept_report = 8 << 20;

volatile std::sig_atomic_t pending_signal = 0;

/// Above the numbers that a child is given, so that no dup2 there overwrites a later one's source.
Descriptor raised(const Descriptor& low) {
    return Descriptor(fcntl(low.number(), F_DUPFD_CLOEXEC, report_descriptor + 1));
}

struct Capture {
    explicit Capture(std::size_t bytes_kept) : limit(bytes_kept) {
        std::array<int, 2> ends{};
        if (pipe(ends.data()) != 0) {
            throw system_error("make", "a pipe");
        }
        reader = raised(Descriptor(ends[0]));
        writer = raised(Descriptor(ends[1]));
        if (writer.number() < 0 || fcntl(reader.number(), F_SETFL, O_NONBLOCK) != 0) {
            throw system_error("make", "a pipe");
        }
    }

    /// Takes one pipe's worth at most, so that a chatty child cannot outrun the time limit.
    void read_some() {
        std::array<char, 65536> buffer;
        const ssize_t size = read(reader.number(), buffer.data(), buffer.size());
        if (size == 0) {
            reader = Descriptor();
        } else if (size > 0) {
            text.append(buffer.data(), size);
            text.erase(0, text.size() - std::min(text.size(), limit));
        }
    }

    Descriptor reader;
    Descriptor writer;
    std::size_t limit;
    std::string text;
};

using Captures = std::array<Capture, 3>;

[[noreturn]] void become_check(const Launch& command, const Captures& captures) {
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    // A crash is an expected answer here, and a framework's core file takes gigabytes.
    const rlimit no_core{};
    setrlimit(RLIMIT_CORE, &no_core);
    close(STDIN_FILENO);
    open("/dev/null", O_RDONLY);
    dup2(captures[0].writer.number(), STDOUT_FILENO);
    dup2(captures[1].writer.number(), STDERR_FILENO);
    dup2(captures[2].writer.number(), report_descriptor);

    errno = become(command);
    std::perror(command.arguments[0].c_str());
    _exit(127);
}

/// Leaves the child unreaped, which keeps its process group's number from being reused.
bool has_exited(pid_t child) {
    siginfo_t info{};
    return waitid(P_PID, child, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid == child;
}

void pump(Captures& captures) {
    std::array<pollfd, 3> watched{};
    for (std::size_t i = 0; i < captures.size(); ++i) {
        watched[i] = {captures[i].reader.number(), POLLIN, 0};
    }
    poll(watched.data(), watched.size(), poll_ms);
    for (Capture& capture : captures) {
        capture.read_some();
    }
}

} // namespace

Exit run_process(const Launch& command, std::chrono::seconds limit) {
    Captures captures{Capture(kept_output), Capture(kept_output), Capture(kept_report)};
    const pid_t child = fork();
    if (child < 0) {
        throw system_error("start", command.arguments.front());
    }
    if (child == 0) {
        become_check(command, captures);
    }
    for (Capture& capture : captures) {
        capture.writer = Descriptor();
    }

    // The child's exit ends the wait, not the pipes' closing: something it started may hold them open.
    Exit exit;
    const auto deadline = Clock::now() + limit;
    while (!has_exited(child) && pending_signal == 0 && !exit.timed_out) {
        pump(captures);
        exit.timed_out = Clock::now() > deadline;
    }
    kill(child, SIGKILL);
    kill(-child, SIGKILL);
    // A process stuck inside a driver survives even SIGKILL, and is then left behind.
    const auto patience = Clock::now() + std::chrono::seconds(2);
    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0 && Clock::now() < patience) {
        pump(captures);
    }
    if (pending_signal != 0) {
        throw Interrupted{pending_signal};
    }
    for (Capture& capture : captures) {
        capture.read_some();
    }
    exit.status = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
    exit.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    exit.output = std::move(captures[0].text);
    exit.errors = std::move(captures[1].text);
    exit.report = std::move(captures[2].text);
    return exit;
}

void catch_interrupts() {
    // An inherited SIG_IGN would have the kernel discard every child's status.
    std::signal(SIGCHLD, SIG_DFL);
    for (const int number : {SIGHUP, SIGINT, SIGTERM}) {
        if (std::signal(number, [](int received) { pending_signal = received; }) == SIG_IGN) {
            std::signal(number, SIG_IGN);
        }
    }
}

void append_to_path(Variables& environment, const std::string& name, const std::string& folder) {
    std::string& value = environment[name];
    value += (value.empty() ? "" : ":") + folder;
}

} // namespace gpuenv::probe
