// With CUDA_10_0 defined, it has only the interface of that release.
#include "fake.hpp"

namespace {

struct Matrix {
    std::int64_t rows, columns;
    const int* starts;
    const int* indices;
    const float* values;
};

struct Vector {
    std::int64_t size;
    float* values;
};

int multiply(const float* alpha, const Matrix* a, const Vector* x, const float* beta, const Vector* y) {
    for (int row = 0; row < a->rows; ++row) {
        float sum = 0;
        for (int i = a->starts[row]; i < a->starts[row + 1]; ++i) {
            sum += a->values[i] * x->values[a->indices[i]];
        }
        y->values[row] = *alpha * sum + *beta * y->values[row];
    }
    return fake::finish("cusparse", y->values);
}

} // namespace

extern "C" {

int cusparseCreate(int** handle) {
    return fake::create(handle);
}

int cusparseDestroy(int* handle) {
    return fake::destroy(handle);
}

#ifdef CUDA_10_0
int cusparseCreateMatDescr(int** description) {
    return fake::create(description);
}

int cusparseDestroyMatDescr(int* description) {
    return fake::destroy(description);
}

int cusparseScsrmv(int* /*handle*/, int op, int rows, int columns, int count, const float* alpha,
                   int* /*description*/, float* values, int* starts, int* indices, float* x,
                   const float* beta, float* y) {
    fake::require(op == 0 && fake::on_device(starts)[rows] == count, "a bad operation or count");
    const Matrix a{rows, columns, fake::on_device(starts), fake::on_device(indices), fake::on_device(values)};
    const Vector input{columns, fake::on_device(x)};
    const Vector output{rows, fake::on_device(y)};
    return multiply(alpha, &a, &input, beta, &output);
}
#else
int cusparseCreateCsr(Matrix** matrix, std::int64_t rows, std::int64_t columns, std::int64_t count,
                      int* starts, int* indices, float* values, int start_type, int index_type, int base,
                      int type) {
    fake::require(start_type == 2 && index_type == 2 && base == 0 && type == 0, "a bad type");
    fake::require(count > 0 && fake::on_device(starts)[rows] == count, "a bad count");
    return fake::create(
        matrix, {rows, columns, fake::on_device(starts), fake::on_device(indices), fake::on_device(values)});
}

int cusparseDestroySpMat(Matrix* matrix) {
    return fake::destroy(matrix);
}

int cusparseCreateDnVec(Vector** vector, std::int64_t size, float* values, int /*type*/) {
    return fake::create(vector, {size, fake::on_device(values)});
}

int cusparseDestroyDnVec(Vector* vector) {
    return fake::destroy(vector);
}

int cusparseSpMV_bufferSize(int* /*handle*/, int op, const float* /*alpha*/, Matrix* a, Vector* x,
                            const float* /*beta*/, Vector* y, int /*type*/, int /*algorithm*/,
                            std::size_t* bytes) {
    *bytes = 0;
    return op == 0 && x->size == a->columns && y->size == a->rows ? 0 : 3;
}

int cusparseSpMV(int* /*handle*/, int /*op*/, const float* alpha, Matrix* a, Vector* x, const float* beta,
                 Vector* y, int /*type*/, int /*algorithm*/, void* /*workspace*/) {
    return multiply(alpha, a, x, beta, y);
}
#endif
}
