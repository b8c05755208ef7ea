#include "cli/app.hpp"

int main(int argc, char** argv) {
    return gpuenv::cli::run({argv + 1, argv + argc}, {GPUENV_DEFAULT_INDEX_URL, GPUENV_DEFAULT_CONDA_URL});
}
