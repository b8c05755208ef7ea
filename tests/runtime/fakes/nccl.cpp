#include "fake.hpp"

#include <array>

namespace {

struct Call {
    const float* input;
    float* output;
};

std::array<Call, 8> calls;
std::size_t length = 0;
int ranks = 0;
bool in_group = false;

} // namespace

extern "C" {

int ncclCommInitAll(int** communicators, int count, const int* /*devices*/) {
    ranks = count;
    for (int rank = 0; rank < count; ++rank) {
        fake::create(&communicators[rank], rank);
    }
    return 0;
}

int ncclCommDestroy(int* communicator) {
    return fake::destroy(communicator);
}

int ncclGroupStart() {
    in_group = true;
    return 0;
}

int ncclAllReduce(const float* input, float* output, std::size_t count, int type, int operation,
                  const int* rank, void* /*stream*/) {
    calls.at(*rank) = {fake::on_device(input), fake::on_device(output)};
    length = count;
    return in_group && type == 7 && operation == 0 ? 0 : 4;
}

int ncclGroupEnd() {
    for (std::size_t i = 0; i < length; ++i) {
        float sum = 0;
        for (int rank = 0; rank < ranks; ++rank) {
            sum += calls[rank].input[i];
        }
        for (int rank = 0; rank < ranks; ++rank) {
            calls[rank].output[i] = sum;
        }
    }
    return fake::finish("nccl", calls[ranks - 1].output);
}
}
