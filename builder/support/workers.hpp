#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

namespace gpuenv {

/// The number of cores that this process may use.
unsigned core_count();

/// Calls `work(0)` to `work(count - 1)`, started in that order, on up to `threads` threads. After
/// a call throws no further one starts, and the first exception is rethrown.
void parallel_for(std::size_t count, unsigned threads, const std::function<void(std::size_t)>& work);

/// The same on all cores, for work so small that it is handed out as runs `[first, end)`. Neighbours stay
/// together, since threads in one folder only wait for each other.
void parallel_runs(std::size_t count, const std::function<void(std::size_t first, std::size_t end)>& work);

/// Runs jobs whose results may never be wanted. Jobs still queued at destruction are dropped.
class WorkerPool {
public:
    explicit WorkerPool(unsigned threads) : limit_(threads) {}
    WorkerPool(const WorkerPool&) = delete;
    WorkerPool& operator=(const WorkerPool&) = delete;
    ~WorkerPool();

    /// An Error from `job` is dropped: whoever needs the result meets it again through its Memo.
    void submit(std::function<void()> job);

private:
    void serve();

    unsigned limit_;
    std::size_t idle_ = 0;
    bool closing_ = false;
    std::mutex mutex_;
    std::condition_variable wake_;
    std::deque<std::function<void()>> queue_;
    std::vector<std::thread> threads_;
};

/// Computes each value once, on the first thread that asks; others wait. Failures are kept too.
template <class Value>
class Memo {
public:
    template <class Compute>
    const Value& get(const std::string& key, Compute&& compute) {
        std::unique_lock lock(mutex_);
        Slot& slot = slots_[key];
        lock.unlock();

        const std::scoped_lock computing(slot.mutex);
        if (!slot.value && !slot.failure) {
            try {
                slot.value = std::make_unique<Value>(compute());
            } catch (...) {
                slot.failure = std::current_exception();
            }
        }
        if (slot.failure) {
            std::rethrow_exception(slot.failure);
        }
        return *slot.value;
    }

private:
    struct Slot {
        std::mutex mutex;
        std::unique_ptr<Value> value;
        std::exception_ptr failure;
    };
    std::mutex mutex_;
    std::map<std::string, Slot> slots_;
};

} // namespace gpuenv
