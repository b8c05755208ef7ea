#include "probe/cuda/workloads.hpp"

#include "probe/cuda/driver.hpp"
#include "probe/cuda/kernels.hpp"

#include <cmath>
#include <deque>
#include <memory>
#include <numbers>

namespace gpuenv::probe::cuda {
namespace {

constexpr float one = 1;
constexpr float zero = 0;

/// What an output holds at first, so that a call that writes nothing cannot pass.
Floats unwritten(std::size_t count) {
    Floats values(count, -12345);
    return values;
}

/// The product of column-major matrices, m x k by k x n.
Floats product(const Floats& a, const Floats& b, int m, int n, int k) {
    Floats c(m * n);
    for (int column = 0; column < n; ++column) {
        for (int row = 0; row < m; ++row) {
            for (int i = 0; i < k; ++i) {
                c[column * m + row] += a[i * m + row] * b[column * k + i];
            }
        }
    }
    return c;
}

std::string copy_memory(const Library& library, const Device& device) {
    const Floats values = sample(1024, 1);
    const std::size_t bytes = values.size() * sizeof(float);
    const Owned<> staging(library, cudart::allocate, cudart::free, bytes);
    const DeviceArray result(device, unwritten(values.size()));
    library.call(cudart::copy, *staging, values.data(), bytes, cudart::to_device);
    library.call(cudart::copy, result.data(), *staging, bytes, cudart::within_device);
    expect_close(result.download(), values);
    return "memory copied to the GPU and back is intact";
}

std::string multiply_matrices(const Library& library, const Device& device) {
    constexpr int m = 96, n = 64, k = 80;
    const Floats a = sample(m * k, 1);
    const Floats b = sample(k * n, 2);
    const DeviceArray device_a(device, a), device_b(device, b), device_c(device, unwritten(m * n));
    const Owned<> handle(library, cublas::create, cublas::destroy);
    library.call(cublas::sgemm, *handle, cublas::as_is, cublas::as_is, m, n, k, &one, device_a.data(), m,
                 device_b.data(), k, &zero, device_c.data(), m);
    expect_close(device_c.download(), product(a, b, m, n, k));
    return "a matrix product matches the CPU";
}

std::string convolve(const Library& library, const Device& device) {
    constexpr int channels = 4, height = 12, width = 10, filters = 8, side = 3;
    constexpr int rows = height - side + 1, columns = width - side + 1;
    const Floats x = sample(channels * height * width, 1);
    const Floats w = sample(filters * channels * side * side, 2);
    Floats y(filters * rows * columns);
    for (std::size_t i = 0; i < y.size(); ++i) {
        const int filter = i / (rows * columns), row = i / columns % rows, column = i % columns;
        for (int tap = 0; tap < channels * side * side; ++tap) {
            const int channel = tap / (side * side), down = tap / side % side, across = tap % side;
            y[i] += w[filter * channels * side * side + tap] *
                    x[(channel * height + row + down) * width + column + across];
        }
    }

    const Owned<> handle(library, cudnn::create, cudnn::destroy);
    const Owned<> input(library, cudnn::create_tensor, cudnn::destroy_tensor);
    const Owned<> output(library, cudnn::create_tensor, cudnn::destroy_tensor);
    const Owned<> weights(library, cudnn::create_filter, cudnn::destroy_filter);
    const Owned<> convolution(library, cudnn::create_convolution, cudnn::destroy_convolution);
    library.call(cudnn::set_tensor, *input, cudnn::nchw, cudnn::float32, 1, channels, height, width);
    library.call(cudnn::set_tensor, *output, cudnn::nchw, cudnn::float32, 1, filters, rows, columns);
    library.call(cudnn::set_filter, *weights, cudnn::float32, cudnn::nchw, filters, channels, side, side);
    library.call(cudnn::set_convolution, *convolution, 0, 0, 1, 1, 1, 1, cudnn::cross_correlation,
                 cudnn::float32);
    std::size_t bytes = 0;
    library.call(cudnn::workspace_size, *handle, *input, *weights, *convolution, *output,
                 cudnn::implicit_gemm, &bytes);
    const DeviceArray workspace(device, std::vector<char>(bytes));
    const DeviceArray device_x(device, x), device_w(device, w), device_y(device, unwritten(y.size()));
    library.call(cudnn::convolve, *handle, &one, *input, device_x.data(), *weights, device_w.data(),
                 *convolution, cudnn::implicit_gemm, workspace.data(), bytes, &zero, *output,
                 device_y.data());
    expect_close(device_y.download(), y);
    return "a convolution by version " + std::to_string(library.get(cudnn::version)()) + " matches the CPU";
}

std::string transform(const Library& library, const Device& device) {
    constexpr int n = 256;
    const Floats signal = sample(2 * n, 1); // Real and imaginary parts in turn.
    Floats spectrum;
    for (int frequency = 0; frequency < n; ++frequency) {
        double real = 0, imaginary = 0;
        for (int i = 0; i < n; ++i) {
            const double angle = -2 * std::numbers::pi * frequency * i / n;
            real += signal[2 * i] * std::cos(angle) - signal[2 * i + 1] * std::sin(angle);
            imaginary += signal[2 * i] * std::sin(angle) + signal[2 * i + 1] * std::cos(angle);
        }
        spectrum.insert(spectrum.end(), {static_cast<float>(real), static_cast<float>(imaginary)});
    }
    const DeviceArray input(device, signal), output(device, unwritten(2 * n));
    const Owned<int> plan(library, cufft::plan, cufft::destroy, n, cufft::complex_to_complex, 1);
    library.call(cufft::execute, *plan, reinterpret_cast<Complex*>(input.data()),
                 reinterpret_cast<Complex*>(output.data()), cufft::forward);
    expect_close(output.download(), spectrum);
    return "a Fourier transform matches the CPU";
}

/// For one seed, cuRAND's host generator gives the same sequence as its kernels.
std::string generate(const Library& library, const Device& device) {
    constexpr std::size_t count = 4096;
    constexpr unsigned long long seed = 1234;
    Floats expected(count);
    const Owned<> on_host(library, curand::create_on_host, curand::destroy, curand::xorwow);
    library.call(curand::seed, *on_host, seed);
    library.call(curand::uniform, *on_host, expected.data(), count);

    const DeviceArray numbers(device, unwritten(count));
    const Owned<> on_device(library, curand::create, curand::destroy, curand::xorwow);
    library.call(curand::seed, *on_device, seed);
    library.call(curand::uniform, *on_device, numbers.data(), count);
    expect_close(numbers.download(), expected);
    return "a random sequence matches the CPU";
}

std::string solve(const Library& library, const Device& device) {
    constexpr int n = 32;
    Floats a = sample(n * n, 1);
    for (int i = 0; i < n; ++i) {
        a[i * n + i] += 8 * n; // A dominant diagonal keeps the system well conditioned.
    }
    const Floats x = sample(n, 2);
    const DeviceArray matrix(device, a), vector(device, product(a, x, n, 1, n));
    const DeviceArray pivots(device, std::vector<int>(n)), info(device, std::vector<int>(1));
    const Owned<> handle(library, cusolver::create, cusolver::destroy);
    int floats = 0;
    library.call(cusolver::workspace_size, *handle, n, n, matrix.data(), n, &floats);
    const DeviceArray workspace(device, Floats(floats));
    library.call(cusolver::factor, *handle, n, n, matrix.data(), n, workspace.data(), pivots.data(),
                 info.data());
    if (const int status = info.download().front(); status != 0) {
        throw Error(Code::wrong_result, "factoring a regular matrix gave info " + std::to_string(status));
    }
    library.call(cusolver::solve, *handle, cublas::as_is, n, 1, matrix.data(), n, pivots.data(),
                 vector.data(), n, info.data());
    expect_close(vector.download(), x);
    return "a linear system's solution matches the CPU";
}

std::string multiply_sparse(const Library& library, const Device& device) {
    constexpr int m = 48, n = 64;
    Floats dense = sample(m * n, 1);
    Floats values;
    std::vector<int> starts{0}, columns;
    for (int row = 0; row < m; ++row) {
        for (int column = 0; column < n; ++column) {
            if (float& value = dense[column * m + row]; std::abs(value) < 4) {
                value = 0;
            } else {
                values.push_back(value);
                columns.push_back(column);
            }
        }
        starts.push_back(values.size());
    }
    const Floats x = sample(n, 2);
    const DeviceArray device_starts(device, starts), device_columns(device, columns);
    const DeviceArray device_values(device, values), device_x(device, x), device_y(device, unwritten(m));
    const Owned<> handle(library, cusparse::create, cusparse::destroy);
    const auto compare = [&] {
        expect_close(device_y.download(), product(dense, x, m, 1, n));
        return "a sparse product matches the CPU";
    };
    // The generic interface came with CUDA 10.1, and the older one went with CUDA 11.
    if (!library.has(cusparse::multiply)) {
        const Owned<> description(library, cusparse::create_description, cusparse::destroy_description);
        library.call(cusparse::old_multiply, *handle, cusparse::as_is, m, n, values.size(), &one,
                     *description, device_values.data(), device_starts.data(), device_columns.data(),
                     device_x.data(), &zero, device_y.data());
        return compare();
    }
    const Owned<> matrix(library, cusparse::create_csr, cusparse::destroy_matrix, m, n, values.size(),
                         device_starts.data(), device_columns.data(), device_values.data(), cusparse::index32,
                         cusparse::index32, cusparse::from_zero, cusparse::float32);
    const Owned<> input(library, cusparse::create_vector, cusparse::destroy_vector, n, device_x.data(),
                        cusparse::float32);
    const Owned<> output(library, cusparse::create_vector, cusparse::destroy_vector, m, device_y.data(),
                         cusparse::float32);
    std::size_t bytes = 0;
    library.call(cusparse::workspace_size, *handle, cusparse::as_is, &one, *matrix, *input, &zero, *output,
                 cusparse::float32, cusparse::default_algorithm, &bytes);
    const DeviceArray workspace(device, std::vector<char>(bytes));
    library.call(cusparse::multiply, *handle, cusparse::as_is, &one, *matrix, *input, &zero, *output,
                 cusparse::float32, cusparse::default_algorithm, workspace.data());
    return compare();
}

std::string reduce(const Library& library, const Device& first) {
    constexpr std::size_t count = 1024;
    const int ranks = count_devices(first.driver());
    std::deque<Device> devices;
    std::deque<DeviceArray<float>> inputs, outputs;
    Floats total(count);
    for (int rank = 0; rank < ranks; ++rank) {
        const Device& device = devices.emplace_back(rank);
        const Floats values = sample(count, rank + 1);
        std::ranges::transform(total, values, total.begin(), std::plus());
        inputs.emplace_back(device, values);
        outputs.emplace_back(device, unwritten(count));
    }
    std::vector<Handle> handles(ranks);
    library.call(nccl::create_all, handles.data(), ranks, nullptr);
    std::vector<std::unique_ptr<void, int (*)(Handle)>> communicators;
    communicators.reserve(ranks);
    for (Handle handle : handles) {
        communicators.emplace_back(handle, library.get(nccl::destroy));
    }
    // One thread drives every rank, so outside a group the first call would wait for the others for ever.
    library.call(nccl::start_group);
    for (int rank = 0; rank < ranks; ++rank) {
        devices[rank].make_current();
        library.call(nccl::all_reduce, inputs[rank].data(), outputs[rank].data(), count, nccl::float32,
                     nccl::sum, handles[rank], nullptr);
    }
    library.call(nccl::end_group);
    for (const DeviceArray<float>& output : outputs) {
        expect_close(output.download(), total);
    }
    return "a sum over " + std::to_string(ranks) + (ranks == 1 ? " GPU" : " GPUs") + " matches the CPU";
}

} // namespace

const Workload* find_workload(const std::string& name) {
    constexpr Code memory = Code::out_of_memory;
    constexpr Code kernel = Code::no_kernel;
    constexpr Code driver = Code::driver_too_old;
    static const std::map<std::string, Workload> workloads{
        {"cudart", {copy_memory, {{cudart::out_of_memory, memory}, {cudart::insufficient_driver, driver}}}},
        {"cublas", {multiply_matrices, {{cublas::out_of_memory, memory}, {cublas::arch_mismatch, kernel}}}},
        // cuDNN 9 renumbered its statuses from 1000 up, so the two sets cannot be confused.
        {"cudnn",
         {convolve,
          {{cudnn::old_out_of_memory, memory},
           {cudnn::old_arch_mismatch, kernel},
           {cudnn::out_of_memory, memory},
           {cudnn::arch_mismatch, kernel},
           {cudnn::incompatible_driver, driver}}}},
        {"cufft", {transform, {{cufft::out_of_memory, memory}}}},
        {"curand", {generate, {{curand::out_of_memory, memory}, {curand::arch_mismatch, kernel}}}},
        {"cusolver", {solve, {{cusolver::out_of_memory, memory}, {cusolver::arch_mismatch, kernel}}}},
        {"cusparse",
         {multiply_sparse, {{cusparse::out_of_memory, memory}, {cusparse::arch_mismatch, kernel}}}},
        {"nvrtc", {run_compiled_kernel, {}}},
        {"nccl", {reduce, {}, true}},
    };
    const auto found = workloads.find(name);
    return found == workloads.end() ? nullptr : &found->second;
}

} // namespace gpuenv::probe::cuda
