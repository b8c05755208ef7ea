#include "cli/app.hpp"

#include <malloc.h>

int main(int argc, char** argv) {
    // Many threads each parse a large page once. By default glibc would keep every thread's peak for good.
    mallopt(M_ARENA_MAX, 4);
    mallopt(M_MMAP_THRESHOLD, 1 << 20);
    return gpuenv::cli::run({argv + 1, argv + argc}, {GPUENV_DEFAULT_INDEX_URL, GPUENV_DEFAULT_CONDA_URL});
}
