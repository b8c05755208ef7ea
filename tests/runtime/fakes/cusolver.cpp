#include "fake.hpp"

extern "C" {

int cusolverDnCreate(int** handle) {
    return fake::create(handle);
}

int cusolverDnDestroy(int* handle) {
    return fake::destroy(handle);
}

int cusolverDnSgetrf_bufferSize(int* /*handle*/, int m, int n, float* /*a*/, int /*lda*/, int* floats) {
    *floats = m * n;
    return 0;
}

/// LU without row exchanges, which a dominant diagonal never needs.
int cusolverDnSgetrf(int* /*handle*/, int m, int n, float* a, int lda, float* workspace, int* pivots,
                     int* info) {
    std::memset(fake::on_device(workspace), 0, sizeof(float) * m * n);
    a = fake::on_device(a);
    for (int k = 0; k < n; ++k) {
        fake::on_device(pivots)[k] = k + 1;
        for (int row = k + 1; row < m; ++row) {
            a[row + k * lda] /= a[k + k * lda];
            for (int column = k + 1; column < n; ++column) {
                a[row + column * lda] -= a[row + k * lda] * a[k + column * lda];
            }
        }
    }
    *fake::on_device(info) = fake::finish("singular");
    return 0;
}

int cusolverDnSgetrs(int* /*handle*/, int op, int n, int columns, const float* a, int lda, const int* pivots,
                     float* b, int ldb, int* info) {
    fake::require(op == 0 && columns == 1 && ldb >= n && fake::on_device(pivots)[n - 1] == n, "a bad system");
    a = fake::on_device(a);
    b = fake::on_device(b);
    for (int k = 0; k < n; ++k) {
        for (int row = k + 1; row < n; ++row) {
            b[row] -= a[row + k * lda] * b[k];
        }
    }
    for (int k = n - 1; k >= 0; --k) {
        b[k] /= a[k + k * lda];
        for (int row = 0; row < k; ++row) {
            b[row] -= a[row + k * lda] * b[k];
        }
    }
    *fake::on_device(info) = 0;
    return fake::finish("cusolver", b);
}
}
