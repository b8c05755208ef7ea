#include "fake.hpp"

extern "C" {

int cublasCreate_v2(int** handle) {
    return fake::create(handle);
}

int cublasDestroy_v2(int* handle) {
    return fake::destroy(handle);
}

int cublasSgemm_v2(int* /*handle*/, int op_a, int op_b, int m, int n, int k, const float* alpha,
                   const float* a, int lda, const float* b, int ldb, const float* beta, float* c, int ldc) {
    fake::require(op_a == 0 && op_b == 0 && lda >= m && ldb >= k && ldc >= m, "a bad layout");
    a = fake::on_device(a);
    b = fake::on_device(b);
    c = fake::on_device(c);
    for (int row = 0; row < m; ++row) {
        for (int column = 0; column < n; ++column) {
            float sum = 0;
            for (int i = 0; i < k; ++i) {
                sum += a[row + i * lda] * b[i + column * ldb];
            }
            c[row + column * ldc] = *alpha * sum + *beta * c[row + column * ldc];
        }
    }
    return fake::finish("cublas", &c[m - 1 + (n - 1) * ldc]);
}
}
