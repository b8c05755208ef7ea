#include "fake.hpp"

#include <complex>

namespace {

using Complex = std::complex<float>;

/// Radix 2 in single precision, so that its rounding is like a real library's.
void transform(const Complex* in, Complex* out, int n, int stride, int direction) {
    if (n == 1) {
        *out = *in;
        return;
    }
    transform(in, out, n / 2, 2 * stride, direction);
    transform(in + stride, out + n / 2, n / 2, 2 * stride, direction);
    for (int k = 0; k < n / 2; ++k) {
        const Complex odd = std::polar(1.0F, direction * 2 * std::acos(-1.0F) * k / n) * out[k + n / 2];
        out[k + n / 2] = out[k] - odd;
        out[k] += odd;
    }
}

} // namespace

extern "C" {

int cufftPlan1d(int* plan, int size, int type, int batch) {
    *plan = size;
    return type == 0x29 && batch == 1 && (size & (size - 1)) == 0 ? 0 : 4;
}

int cufftDestroy(int /*plan*/) {
    return 0;
}

int cufftExecC2C(int plan, Complex* in, Complex* out, int direction) {
    transform(fake::on_device(in), fake::on_device(out), plan, 1, direction);
    return fake::finish("cufft", reinterpret_cast<float*>(fake::on_device(out) + 1));
}
}
