#include "fetch/connections.hpp"

#include "fetch/download.hpp"

namespace gpuenv::fetch {
namespace {

constexpr std::size_t fewest = 4;
constexpr std::chrono::duration<double> window{0.3};
constexpr double worthwhile_gain = 1.05;
/// Before a limit that brought nothing is tried again.
constexpr int resting_windows = 8;

} // namespace

Connections::~Connections() {
    {
        const std::scoped_lock lock(mutex_);
        is_closing_ = true;
    }
    has_work_.notify_all();
    for (auto& thread : threads_) {
        thread.join();
    }
}

void Connections::add(Download& download) {
    if (downloads_.empty()) {
        window_start_ = Clock::now();
        window_bytes_ = 0;
    }
    downloads_.push_back(&download);
    // A reader gives up its own connection for the first of these.
    set_limit(std::max({limit_, fewest, downloads_.size() + 1}));
}

void Connections::set_limit(std::size_t limit) {
    limit_ = std::min(limit, ceiling_);
    while (threads_.size() < limit_) {
        threads_.emplace_back([this] { serve(); });
    }
    has_work_.notify_all();
}

void Connections::count(std::uint64_t bytes) {
    window_bytes_ += bytes;
    const std::chrono::duration<double> elapsed = Clock::now() - window_start_;
    if (downloads_.empty() || elapsed < window) {
        return;
    }
    const auto rate = static_cast<double>(std::exchange(window_bytes_, 0)) / elapsed.count();
    window_start_ = Clock::now();
    const auto before = std::exchange(limit_before_, 0);
    if (before != 0 && rate < worthwhile_gain * rate_before_) {
        set_limit(before);
        windows_to_rest_ = resting_windows;
    } else if (--windows_to_rest_ < 0 && limit_ < ceiling_ && busy_ >= limit_) {
        rate_before_ = rate;
        limit_before_ = limit_;
        set_limit(2 * limit_);
    }
}

void Connections::back_off() {
    ceiling_ = std::min(ceiling_, busy_ / 2);
    limit_before_ = 0;
    set_limit(limit_);
}

/// In proportion to what each has left, so the largest gets the most and does not end alone.
Download* Connections::neediest() const {
    const auto found = std::ranges::max_element(downloads_, {}, &Download::need);
    return busy_ < limit_ && found != downloads_.end() && (*found)->need() > 0 ? *found : nullptr;
}

void Connections::serve() {
    std::unique_lock lock(mutex_);
    for (;;) {
        Download* download = nullptr;
        has_work_.wait(lock, [&] { return is_closing_ || (download = neediest()) != nullptr; });
        if (is_closing_) {
            return;
        }
        ++busy_;
        download->help(lock);
        --busy_;
    }
}

} // namespace gpuenv::fetch
