#pragma once

#include "common/error.hpp"
#include "support/progress.hpp"

#include <chrono>
#include <map>
#include <mutex>

namespace gpuenv::cli {

/// Standard error: progress bars on a terminal, plain lines elsewhere, and findings.
class Console final : public Progress {
public:
    enum class Verbosity { quiet, normal, verbose };

    explicit Console(bool allow_colour);
    void set_verbosity(Verbosity verbosity) { verbosity_ = verbosity; }

    void step(const std::string& text) override;
    void detail(const std::string& text) override;
    void download_queued(const std::string& file, std::uint64_t size) override;
    void download_advanced(const std::string& file, std::uint64_t bytes_so_far) override;
    void download_reused(const std::string& file, std::uint64_t size, const std::string& from) override;
    void download_ended(const std::string& file, bool succeeded) override;

    /// Notes are shown only when verbose.
    void show(const Finding& finding);
    void show(const std::vector<Finding>& findings);

private:
    using Clock = std::chrono::steady_clock;
    struct Download {
        std::uint64_t size = 0;
        std::uint64_t done = 0;
        Clock::time_point started = {};
        bool ended = false;
        bool is_reused = false;
    };

    /// Writes above the bars. The caller holds the mutex.
    void print(const std::string& text);
    std::string bars() const;
    std::string coloured(std::string_view text, int colour) const;

    std::mutex mutex_;
    bool terminal_;
    bool colour_;
    Verbosity verbosity_ = Verbosity::normal;
    std::map<std::string, Download> downloads_;
    Clock::time_point first_queued_;
    Clock::time_point last_drawn_;
    std::size_t lines_drawn_ = 0;
    bool all_succeeded_ = true;
};

/// Text from packages and servers with its control characters made harmless.
std::string printable(std::string_view text);

} // namespace gpuenv::cli
