#include "support/workers.hpp"

#include <sched.h>

#include <atomic>

namespace gpuenv {

unsigned core_count() {
    cpu_set_t allowed;
    if (::sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
        return CPU_COUNT(&allowed);
    }
    return std::max(1U, std::thread::hardware_concurrency());
}

void parallel_for(std::size_t count, unsigned threads, const std::function<void(std::size_t)>& work) {
    std::atomic<std::size_t> next = 0;
    std::atomic<bool> failed = false;
    std::exception_ptr failure;
    const auto serve = [&] {
        for (auto i = next++; i < count && !failed; i = next++) {
            try {
                work(i);
            } catch (...) {
                if (!failed.exchange(true)) {
                    failure = std::current_exception();
                }
            }
        }
    };
    {
        std::vector<std::jthread> helpers;
        for (std::size_t i = 1; i < std::min<std::size_t>(threads, count); ++i) {
            helpers.emplace_back(serve);
        }
        serve();
    }
    if (failure) {
        std::rethrow_exception(failure);
    }
}

void parallel_runs(std::size_t count, const std::function<void(std::size_t, std::size_t)>& work) {
    constexpr std::size_t run = 256;
    parallel_for((count + run - 1) / run, core_count(),
                 [&](std::size_t turn) { work(turn * run, std::min(count, (turn + 1) * run)); });
}

WorkerPool::~WorkerPool() {
    {
        const std::scoped_lock lock(mutex_);
        closing_ = true;
    }
    wake_.notify_all();
    for (auto& thread : threads_) {
        thread.join();
    }
}

void WorkerPool::submit(std::function<void()> job) {
    const std::scoped_lock lock(mutex_);
    if (closing_) {
        return;
    }
    queue_.push_back(std::move(job));
    if (idle_ < queue_.size() && threads_.size() < limit_) {
        threads_.emplace_back([this] { serve(); });
    }
    wake_.notify_one();
}

void WorkerPool::serve() {
    std::unique_lock lock(mutex_);
    for (;;) {
        ++idle_;
        wake_.wait(lock, [&] { return closing_ || !queue_.empty(); });
        --idle_;
        if (closing_) {
            return;
        }
        const auto job = std::move(queue_.front());
        queue_.pop_front();
        lock.unlock();
        try {
            job();
        } catch (const std::exception&) { // NOLINT(bugprone-empty-catch): see submit()
        }
        lock.lock();
    }
}

} // namespace gpuenv
