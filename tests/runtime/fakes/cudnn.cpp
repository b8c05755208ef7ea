// Like cuDNN's front library, it opens its convolution part on first use and aborts without it.
#include "fake.hpp"

#include <dlfcn.h>

namespace {

struct Shape {
    int n, c, h, w;

    [[nodiscard]] int at(int in, int ic, int ih, int iw) const { return ((in * c + ic) * h + ih) * w + iw; }
};

constexpr std::size_t workspace_bytes = 64;

} // namespace

extern "C" {

std::size_t cudnnGetVersion() {
    return 90100;
}

int cudnnCreate(int** handle) {
    return fake::create(handle);
}

int cudnnDestroy(int* handle) {
    return fake::destroy(handle);
}

int cudnnCreateTensorDescriptor(Shape** shape) {
    return fake::create(shape);
}

int cudnnDestroyTensorDescriptor(Shape* shape) {
    return fake::destroy(shape);
}

int cudnnSetTensor4dDescriptor(Shape* shape, int format, int type, int n, int c, int h, int w) {
    *shape = {n, c, h, w};
    return format == 0 && type == 0 ? 0 : 3000;
}

int cudnnCreateFilterDescriptor(Shape** shape) {
    return fake::create(shape);
}

int cudnnDestroyFilterDescriptor(Shape* shape) {
    return fake::destroy(shape);
}

int cudnnSetFilter4dDescriptor(Shape* shape, int type, int format, int k, int c, int h, int w) {
    return cudnnSetTensor4dDescriptor(shape, format, type, k, c, h, w);
}

int cudnnCreateConvolutionDescriptor(int** convolution) {
    fake::require(dlopen("libcudnn_fakecnn.so.9", RTLD_NOW) != nullptr,
                  "Unable to load libcudnn_fakecnn.so.9");
    fake::create(convolution);
    return fake::finish("descriptor");
}

int cudnnDestroyConvolutionDescriptor(int* convolution) {
    return fake::destroy(convolution);
}

int cudnnSetConvolution2dDescriptor(int* /*convolution*/, int pad_h, int pad_w, int stride_h, int stride_w,
                                    int dilation_h, int dilation_w, int mode, int type) {
    const bool plain = pad_h == 0 && pad_w == 0 && stride_h * stride_w * dilation_h * dilation_w == 1;
    return plain && mode == 1 && type == 0 ? 0 : 3000;
}

int cudnnGetConvolutionForwardWorkspaceSize(int* /*handle*/, Shape* in, Shape* filter, int* /*convolution*/,
                                            Shape* out, int /*algorithm*/, std::size_t* bytes) {
    *bytes = workspace_bytes;
    const bool fits = in->c == filter->c && out->n == in->n && out->c == filter->n &&
                      out->h == in->h - filter->h + 1 && out->w == in->w - filter->w + 1;
    return fits ? 0 : 2000;
}

int cudnnConvolutionForward(int* /*handle*/, const float* alpha, Shape* in, const float* x, Shape* filter,
                            const float* w, int* /*convolution*/, int /*algorithm*/, char* workspace,
                            std::size_t bytes, const float* beta, Shape* out, float* y) {
    fake::require(bytes >= workspace_bytes && in->n == 1, "too small a workspace, or a batch");
    std::memset(fake::on_device(workspace), 0, bytes);
    x = fake::on_device(x);
    w = fake::on_device(w);
    y = fake::on_device(y);
    const auto window = [&](int k, int top, int left) {
        float sum = 0;
        for (int c = 0; c < filter->c; ++c) {
            for (int r = 0; r < filter->h; ++r) {
                for (int s = 0; s < filter->w; ++s) {
                    sum += x[in->at(0, c, top + r, left + s)] * w[filter->at(k, c, r, s)];
                }
            }
        }
        return sum;
    };
    for (int k = 0; k < out->c; ++k) {
        for (int p = 0; p < out->h; ++p) {
            for (int q = 0; q < out->w; ++q) {
                float& value = y[out->at(0, k, p, q)];
                value = *alpha * window(k, p, q) + *beta * value;
            }
        }
    }
    return fake::finish("cudnn", y);
}
}
