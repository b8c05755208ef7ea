// Servers and long links often limit each connection well below what the link can carry. So downloads that
// have proved slow share some further connections, which fetch the pieces ahead of their readers. Their
// number is doubled for as long as that brings more bytes a second, and halved when a server says that it is
// busy.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <set>
#include <thread>
#include <vector>

namespace gpuenv::fetch {

class Download;

class Connections {
public:
    static constexpr std::size_t most = 16;

    Connections() = default;
    Connections(const Connections&) = delete;
    Connections& operator=(const Connections&) = delete;
    ~Connections();

private:
    friend class Download;
    using Clock = std::chrono::steady_clock;

    // The caller of each of these holds the mutex.
    void add(Download& download);
    void count(std::uint64_t bytes);
    void back_off();
    void set_limit(std::size_t limit);
    Download* neediest() const;

    void serve();

    std::mutex mutex_; ///< also for what each download shares with these threads
    std::condition_variable has_work_;
    std::vector<Download*> downloads_;
    std::set<std::string> fast_origins_;
    std::size_t limit_ = 0;
    std::size_t ceiling_ = most;
    std::size_t busy_ = 0;
    bool is_closing_ = false;

    Clock::time_point window_start_;
    std::uint64_t window_bytes_ = 0;
    double rate_before_ = 0;
    std::size_t limit_before_ = 0; ///< 0 unless a higher limit is on trial
    int windows_to_rest_ = 0;
    std::vector<std::thread> threads_;
};

} // namespace gpuenv::fetch
