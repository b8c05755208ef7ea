#include "cli/console.hpp"

#include "common/text.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdio>
#include <utility>

namespace gpuenv::cli {
namespace {

using namespace std::chrono_literals;

constexpr std::uint64_t worth_a_line = 20'000'000;
constexpr std::size_t most_bars = 6;

std::size_t terminal_width() {
    winsize size{};
    return ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

std::string bar_line(std::string_view name, std::uint64_t done, std::uint64_t size,
                     std::chrono::duration<double> elapsed) {
    constexpr std::size_t length = 16;
    const double rate = static_cast<double>(done) / std::max(elapsed.count(), 0.1);
    const auto left =
        size > done && rate > 0 ? static_cast<long>(static_cast<double>(size - done) / rate) + 1 : 0;
    const auto numbers = fmt::format(" [{:{}}] {:>6}/{:<6} {:>6}/s {:>2}:{:02}",
                                     std::string(size == 0 ? 0 : std::min(length, done * length / size), '='),
                                     length, format_bytes(done), size == 0 ? "?" : format_bytes(size),
                                     format_bytes(static_cast<std::uint64_t>(rate)), left / 60, left % 60);
    const auto width = terminal_width() - 1;
    const auto room = std::min<std::size_t>(40, width - std::min(width, numbers.size()));
    return fmt::format("{:{}}{}", printable(name.substr(0, room)), room, numbers).substr(0, width) + "\n";
}

} // namespace

std::string printable(std::string_view text) {
    const auto byte = [&](std::size_t i) {
        return i < text.size() ? static_cast<unsigned char>(text[i]) : 0;
    };
    std::string result;
    for (std::size_t i = 0; i < text.size(); ++i) {
        // Terminals also obey U+0080 to U+009F, which take two bytes.
        const bool wide = byte(i) == 0xc2 && byte(i + 1) >= 0x80 && byte(i + 1) <= 0x9f;
        const bool narrow = (byte(i) < 0x20 && text[i] != '\n' && text[i] != '\t') || byte(i) == 0x7f;
        result += wide || narrow ? '?' : text[i];
        i += wide ? 1 : 0;
    }
    return result;
}

Console::Console(bool allow_colour)
    : terminal_(::isatty(STDERR_FILENO) != 0), colour_(allow_colour && terminal_) {}

std::string Console::coloured(std::string_view text, int colour) const {
    return colour_ ? fmt::format("\033[1;{}m{}\033[0m", colour, text) : std::string(text);
}

std::string Console::bars() const {
    const auto now = Clock::now();
    std::string text;
    Download total;
    std::size_t ended = 0;
    std::size_t shown = 0;
    for (const auto& [file, download] : downloads_) {
        total.size += download.is_reused ? 0 : std::max(download.size, download.done);
        total.done += download.done;
        ended += download.ended ? 1 : 0;
        if (!download.ended && download.done > 0 && ++shown <= most_bars) {
            text += bar_line(file, download.done, download.size, now - download.started);
        }
    }
    return downloads_.empty() ? ""
                              : text + bar_line(fmt::format("{} of {} archives", ended, downloads_.size()),
                                                total.done, total.size, now - first_queued_);
}

void Console::print(const std::string& text) {
    const auto redrawn = terminal_ && verbosity_ != Verbosity::quiet ? bars() : "";
    const auto output =
        (lines_drawn_ > 0 ? fmt::format("\033[{}A\033[J", lines_drawn_) : "") + text + redrawn;
    std::fwrite(output.data(), 1, output.size(), stderr);
    lines_drawn_ = std::ranges::count(redrawn, '\n');
    last_drawn_ = Clock::now();
}

void Console::step(const std::string& text) {
    const std::scoped_lock lock(mutex_);
    if (verbosity_ != Verbosity::quiet) {
        print(printable(text) + "\n");
    }
}

void Console::detail(const std::string& text) {
    if (verbosity_ == Verbosity::verbose) {
        step(text);
    }
}

void Console::download_queued(const std::string& file, std::uint64_t size) {
    const std::scoped_lock lock(mutex_);
    if (downloads_.empty()) {
        first_queued_ = Clock::now();
    }
    downloads_[file] = {size};
}

void Console::download_advanced(const std::string& file, std::uint64_t bytes_so_far) {
    const std::scoped_lock lock(mutex_);
    auto& download = downloads_[file];
    const bool first = std::exchange(download.done, bytes_so_far) == 0 && bytes_so_far > 0;
    if (first) {
        download.started = Clock::now();
    }
    if (terminal_ && Clock::now() - last_drawn_ > 100ms) {
        print("");
    } else if (!terminal_ && first && verbosity_ != Verbosity::quiet &&
               (download.size >= worth_a_line || verbosity_ == Verbosity::verbose)) {
        print(fmt::format("Downloading {} ({})\n", printable(file), format_bytes(download.size)));
    }
}

void Console::download_reused(const std::string& file, std::uint64_t size, const std::string& from) {
    const std::scoped_lock lock(mutex_);
    downloads_[file] = {.size = size, .is_reused = true};
    if (verbosity_ == Verbosity::verbose || (verbosity_ == Verbosity::normal && size >= worth_a_line)) {
        print(printable(fmt::format("Reused {} ({}) from {}\n", file, format_bytes(size), from)));
    }
}

void Console::download_ended(const std::string& file, bool succeeded) {
    const std::scoped_lock lock(mutex_);
    downloads_[file].ended = true;
    all_succeeded_ &= succeeded;
    if (!std::ranges::all_of(downloads_, [](const auto& entry) { return entry.second.ended; })) {
        return;
    }
    std::uint64_t bytes = 0;
    std::uint64_t reused_bytes = 0;
    std::size_t reused = 0;
    for (const auto& [name, download] : downloads_) {
        bytes += download.done;
        reused_bytes += download.is_reused ? download.size : 0;
        reused += download.is_reused ? 1 : 0;
    }
    const auto fetched = downloads_.size() - reused;
    const auto summary =
        fmt::format("Fetched {} archive{} ({}) in {:.1f} s{}\n", fetched, fetched == 1 ? "" : "s",
                    format_bytes(bytes), std::chrono::duration<double>(Clock::now() - first_queued_).count(),
                    reused == 0 ? ""
                                : fmt::format(", and reused {} ({}) that this machine had", reused,
                                              format_bytes(reused_bytes)));
    // The solver reads source archives one at a time, and may read a hundred.
    const bool is_news =
        downloads_.size() > 1 || bytes + reused_bytes >= worth_a_line || verbosity_ == Verbosity::verbose;
    downloads_.clear();
    print(std::exchange(all_succeeded_, true) && is_news && verbosity_ != Verbosity::quiet ? summary : "");
}

void Console::show(const std::vector<Finding>& findings) {
    for (const auto& finding : findings) {
        show(finding);
    }
}

void Console::show(const Finding& finding) {
    if ((finding.severity == Severity::note && verbosity_ != Verbosity::verbose) ||
        (finding.severity == Severity::warning && verbosity_ == Verbosity::quiet)) {
        return;
    }
    const int colour = finding.severity == Severity::error     ? 31
                       : finding.severity == Severity::warning ? 33
                                                               : 34;
    auto text = fmt::format("{}: {}\n", coloured(to_string(finding.severity), colour),
                            replace_all(printable(finding.message), "\n", "\n  "));
    if (!finding.hint.empty()) {
        text += fmt::format("{}: {}\n", coloured("hint", 36), printable(finding.hint));
    }
    const std::scoped_lock lock(mutex_);
    print(text);
}

} // namespace gpuenv::cli
