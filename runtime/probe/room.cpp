#include "probe/room.hpp"

#include <numeric>

namespace gpuenv::probe {
namespace {

constexpr std::uint64_t needed_room = 1'000'000'000;

std::optional<std::string> shortage(std::optional<std::uint64_t> free_bytes) {
    return free_bytes && *free_bytes < needed_room
               ? std::optional("it is busy, with " + format_bytes(*free_bytes) + " free")
               : std::nullopt;
}

/// A fault of any other kind is left for the checks to report.
std::optional<std::string> why_busy(const Gpu& gpu, Runner& runner) {
    if (auto known = shortage(gpu.free_bytes)) {
        return known;
    }
    Check check{Level::gpu, "driver", "room"};
    Job job = runner.worker({"room"});
    job.command.variables["CUDA_VISIBLE_DEVICES"] = gpu.selector;
    const Report report = runner.run(check, job);
    if (check.code == Code::out_of_memory || check.code == Code::gpu_busy) {
        return "it is busy: " + check.detail;
    }
    return shortage(parse_number(report.text("free")));
}

} // namespace

GpuChoice take_one_gpu(const Plan& plan, const std::vector<Gpu>& gpus, Runner& runner) {
    std::vector<std::size_t> order(gpus.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](std::size_t i) {
        return std::pair(has(plan.gpus, gpus[i].capability), gpus[i].free_bytes);
    });
    GpuChoice choice;
    auto& taken = choice.taken;
    for (const std::size_t i : order) {
        const auto busy = taken.empty() ? why_busy(gpus[i], runner) : shortage(gpus[i].free_bytes);
        if (taken.empty() && !busy) {
            taken = {i};
            continue;
        }
        Check check{Level::gpu, "untried", "all checks", "", i};
        check.conclude(Status::not_run, busy ? Code::gpu_busy : Code::none,
                       "not tried: " + busy.value_or("one GPU was asked for"));
        choice.untried.push_back(check);
    }
    // An import may need to see a GPU, though it does not use it.
    runner.environment()["CUDA_VISIBLE_DEVICES"] = gpus.at((taken.empty() ? order : taken).front()).selector;
    runner.environment()["CUDA_MODULE_LOADING"] = "LAZY";
    return choice;
}

} // namespace gpuenv::probe
