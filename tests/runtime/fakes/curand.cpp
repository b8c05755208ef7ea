#include "fake.hpp"

namespace {

struct Generator {
    bool on_host;
    std::uint64_t state;
};

} // namespace

extern "C" {

int curandCreateGenerator(Generator** generator, int /*type*/) {
    return fake::create(generator, {false, 1});
}

int curandCreateGeneratorHost(Generator** generator, int /*type*/) {
    return fake::create(generator, {true, 2});
}

int curandDestroyGenerator(Generator* generator) {
    return fake::destroy(generator);
}

int curandSetPseudoRandomGeneratorSeed(Generator* generator, unsigned long long seed) {
    generator->state = seed;
    return 0;
}

int curandGenerateUniform(Generator* generator, float* output, std::size_t count) {
    float* values = generator->on_host ? output : fake::on_device(output);
    for (std::size_t i = 0; i < count; ++i) {
        generator->state = generator->state * 48271 % 2147483647;
        values[i] = generator->state / 2147483647.0;
    }
    return generator->on_host ? 0 : fake::finish("curand", values);
}
}
