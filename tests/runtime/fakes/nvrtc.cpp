// FAKE_NVRTC_ARCH is the one architecture that it knows.
#include "fake.hpp"

#include <dlfcn.h>

namespace {

struct Program {
    const char* log = "";
    bool has_cubin = false;
};

constexpr const char* ptx = ".entry axpy";
constexpr const char* cubin = "\177ELF";

int measure(const char* text, std::size_t* size) {
    *size = std::strlen(text) + 1;
    return 0;
}

int copy(const char* text, char* to) {
    std::memcpy(to, text, std::strlen(text) + 1);
    return 0;
}

} // namespace

extern "C" {

int nvrtcCreateProgram(Program** program, const char* source, const char* /*name*/, int /*headers*/,
                       const char* const* /*texts*/, const char* const* /*names*/) {
    return std::strstr(source, "void axpy") != nullptr ? fake::create(program) : 3;
}

int nvrtcDestroyProgram(Program** program) {
    return fake::destroy(*program);
}

int nvrtcCompileProgram(Program* program, int count, const char* const* options) {
    if (count > 0) {
        if (!fake::same(std::strrchr(options[0], '_') + 1, fake::setting("FAKE_NVRTC_ARCH", "86"))) {
            return 5;
        }
        program->has_cubin = std::strstr(options[0], "=sm_") != nullptr;
    }
    if (dlopen("libnvrtc-fakebuiltins.so.12", RTLD_NOW) == nullptr) {
        program->log = "failed to open libnvrtc-fakebuiltins.so.12";
        return 7;
    }
    return 0;
}

int nvrtcGetProgramLogSize(Program* program, std::size_t* size) {
    return measure(program->log, size);
}

int nvrtcGetProgramLog(Program* program, char* to) {
    return copy(program->log, to);
}

int nvrtcGetPTXSize(Program* /*program*/, std::size_t* size) {
    return measure(ptx, size);
}

int nvrtcGetPTX(Program* /*program*/, char* to) {
    return copy(ptx, to);
}

int nvrtcGetCUBINSize(Program* program, std::size_t* size) {
    return measure(program->has_cubin ? cubin : "", size);
}

int nvrtcGetCUBIN(Program* program, char* to) {
    return copy(program->has_cubin ? cubin : "", to);
}
}
