#include "common/process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/memfd.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>

namespace gpuenv {
namespace {

volatile std::sig_atomic_t running_child = 0;
volatile std::sig_atomic_t caught_signal = 0;

void pass_on(int signal) {
    const int saved = errno;
    caught_signal = signal;
    if (running_child > 0) {
        ::kill(running_child, signal);
    }
    errno = saved;
}

class SignalRelay {
public:
    SignalRelay() {
        caught_signal = 0;
        struct sigaction action{};
        action.sa_handler = pass_on;
        action.sa_flags = SA_RESTART;
        for (auto& [signal, earlier] : earlier_) {
            ::sigaction(signal, nullptr, &earlier);
            if (earlier.sa_handler != SIG_IGN) {
                ::sigaction(signal, &action, nullptr);
            }
        }
    }
    SignalRelay(const SignalRelay&) = delete;
    SignalRelay& operator=(const SignalRelay&) = delete;
    ~SignalRelay() {
        running_child = 0;
        for (const auto& [signal, earlier] : earlier_) {
            ::sigaction(signal, &earlier, nullptr);
        }
    }

private:
    std::map<int, struct sigaction> earlier_{{SIGHUP, {}}, {SIGINT, {}}, {SIGTERM, {}}};
};

std::vector<char*> pointers_to(Strings& texts) {
    std::vector<char*> pointers;
    pointers.reserve(texts.size() + 1);
    for (auto& text : texts) {
        pointers.push_back(text.data());
    }
    pointers.push_back(nullptr);
    return pointers;
}

/// All that execve() needs, made beforehand: after fork(), another thread may hold the heap's lock.
class Image {
public:
    explicit Image(const Launch& launch) : launch_(launch), arguments_(launch.arguments) {
        for (const auto& [name, value] : launch.variables) {
            variables_.push_back(name + "=" + value);
        }
        const auto& name = arguments_.front();
        for (const auto& folder : split(contains(name, "/") ? "" : value_of(launch.variables, "PATH"), ':')) {
            places_.push_back(folder.empty() ? name : folder + "/" + name);
        }
        argument_list_ = pointers_to(arguments_);
        variable_list_ = pointers_to(variables_);
    }

    int execute() const {
        if ((launch_.prepare && !launch_.prepare()) ||
            (!launch_.folder.empty() && ::chdir(launch_.folder.c_str()) != 0)) {
            return errno;
        }
        int cause = ENOENT;
        for (const auto& place : places_) {
            ::execve(place.c_str(), argument_list_.data(), variable_list_.data());
            if (errno != ENOENT && errno != ENOTDIR) {
                cause = errno;
            }
        }
        return cause;
    }

private:
    const Launch& launch_;
    Strings arguments_;
    Strings variables_;
    Strings places_;
    std::vector<char*> argument_list_;
    std::vector<char*> variable_list_;
};

struct Pipe {
    Descriptor reader;
    Descriptor writer;

    Pipe() {
        std::array<int, 2> ends{};
        if (::pipe2(ends.data(), O_CLOEXEC) != 0) {
            throw system_error("make", "a pipe");
        }
        reader = Descriptor(ends[0]);
        writer = Descriptor(ends[1]);
    }
};

bool read_more(const Descriptor& from, std::string& text) {
    std::array<char, 16384> buffer{};
    const auto count = ::read(from.number(), buffer.data(), buffer.size());
    text.append(buffer.data(), std::max<ssize_t>(count, 0));
    return count > 0;
}

std::string read_rest(const Descriptor& from) {
    std::string text;
    while (read_more(from, text)) {
    }
    return text;
}

} // namespace

Variables all_variables() {
    Variables variables;
    for (char** entry = environ; *entry != nullptr; ++entry) {
        variables.emplace(cut(*entry, "="));
    }
    return variables;
}

std::string value_of(const Variables& variables, const std::string& name) {
    const auto found = variables.find(name);
    return found == variables.end() ? "" : found->second;
}

std::optional<fs::path> find_program(const std::string& name, const std::string& path) {
    for (const fs::path folder : split(path, ':')) {
        std::error_code ignored;
        if (folder.is_absolute() && fs::is_regular_file(folder / name, ignored) &&
            ::access((folder / name).c_str(), X_OK) == 0) {
            return folder / name;
        }
    }
    return std::nullopt;
}

Finished run_to_end(const Launch& launch, const std::function<void(std::string_view)>& on_line) {
    const Image image(launch);
    Pipe input;
    Pipe output;
    Pipe start_failure;
    // A file never fills, so only one stream has to be read while the program runs.
    // glibc 2.17 has no wrapper for this call.
    const Descriptor errors(static_cast<int>(::syscall(SYS_memfd_create, "errors", MFD_CLOEXEC)));
    const SignalRelay relay;
    const pid_t child = errors.is_open() ? ::fork() : -1;
    if (child < 0) {
        throw system_error("start", launch.arguments.front());
    }
    if (child == 0) {
        ::prctl(PR_SET_PDEATHSIG, SIGTERM);
        ::dup2(input.reader.number(), STDIN_FILENO);
        ::dup2(output.writer.number(), STDOUT_FILENO);
        ::dup2(errors.number(), STDERR_FILENO);
        const auto cause = static_cast<char>(image.execute());
        ::_exit(::write(start_failure.writer.number(), &cause, 1) == 1 ? 127 : 126);
    }
    running_child = child;
    output.writer = Descriptor();
    start_failure.writer = Descriptor();

    Finished finished;
    if (on_line) {
        while (!contains(finished.output, "\n") && read_more(output.reader, finished.output)) {
        }
        if (contains(finished.output, "\n")) {
            on_line(cut(finished.output, "\n").first);
        }
    }
    input.writer = Descriptor();
    finished.output += read_rest(output.reader);
    int status = 0;
    ::waitpid(child, &status, 0);
    running_child = 0;
    if (caught_signal != 0) {
        throw Interrupted{caught_signal};
    }
    finished.status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    ::lseek(errors.number(), 0, SEEK_SET);
    finished.errors = read_rest(errors);
    if (const auto cause = read_rest(start_failure.reader); !cause.empty()) {
        finished.errors = fmt::format("cannot start {}: {}", launch.arguments.front(),
                                      std::strerror(static_cast<unsigned char>(cause.front())));
    }
    return finished;
}

int become(const Launch& launch) {
    return Image(launch).execute();
}

} // namespace gpuenv
