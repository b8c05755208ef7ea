#include "cli/app.hpp"

#include <malloc.h>
#include <openssl/crypto.h>

int main(int argc, char** argv) {
    // Many threads each parse a large page once. By default glibc would keep every thread's peak for good.
    mallopt(M_ARENA_MAX, 4);
    mallopt(M_MMAP_THRESHOLD, 1 << 20);
    constexpr bool portable = GPUENV_PORTABLE != 0;
    if (portable) {
        // Our own OpenSSL would look for its configuration in a folder of the machine that compiled it.
        OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG, nullptr);
    }
    return gpuenv::cli::run({argv + 1, argv + argc},
                            {GPUENV_DEFAULT_INDEX_URL, GPUENV_DEFAULT_CONDA_URL, portable});
}
