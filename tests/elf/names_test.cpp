#include "binary/fatbin.hpp"
#include "binary/run_path.hpp"
#include "binary/soname.hpp"
#include "support/catch.hpp"

namespace gpuenv::binary {

TEST_CASE("a soname has a stem and a version, whatever hash a vendoring tool added") {
    for (const auto& [text, stem, version, vendored] :
         std::vector<std::tuple<std::string, std::string, std::string, bool>>{
             {"libcudart.d0da41ae.so.11.0", "libcudart", "11.0", true},
             {"libcudnn-74a4c495.so.9.1.0", "libcudnn", "9.1.0", true},
             {"libgfortran-040039e1-0352e75f.so.5", "libgfortran", "5", true},
             {"libnvrtc-builtins.so.13.0", "libnvrtc-builtins", "13.0", false},
             {"libpython3.11.so", "libpython3.11", "", false}}) {
        const auto name = Soname::parse(text);
        CHECK(name.stem() == stem);
        CHECK(name.version().str() == version);
        CHECK(name.vendored() == vendored);
    }
    for (const auto* text : {".so", "lib/liba.so", "liba", "liba.so.", "liba.so.py", "liba.socket"}) {
        CAPTURE(text);
        CHECK_FALSE(Soname::try_parse(text));
    }
}

TEST_CASE("confining a run path keeps only what starts at $ORIGIN and stays inside") {
    for (const auto& [before, after] : std::vector<std::pair<std::string, std::string>>{
             {"RPATH=", "none"},
             {"RPATH=$ORIGIN/$LIB:$ORIGINAL:.:lib", "none"},
             {"RPATH=$ORIGIN/../..:$ORIGIN/../../..", "RPATH=$ORIGIN/../.."},
             {"RUNPATH=/usr/local/cuda/lib64::$ORIGIN:$ORIGIN", "RUNPATH=$ORIGIN"},
             {"RUNPATH=${ORIGIN}//x", "RUNPATH=${ORIGIN}//x"}}) {
        CHECK(RunPath::parse(before).confined("lib/a").str() == after);
    }
    CHECK(origin_entry("bin", "lib") == "$ORIGIN/../lib");
    CHECK(origin_entry("lib", "lib") == "$ORIGIN");
}

TEST_CASE("a kernel runs on the GPUs that NVIDIA's compatibility rules allow") {
    using Gpus = std::vector<unsigned>;
    for (const auto& [name, expected] :
         std::vector<std::pair<std::string, Gpus>>{{"compute_100f", {100, 103}},
                                                   {"compute_86", {86, 89, 90, 100, 103, 120}},
                                                   {"compute_90a", {90}},
                                                   {"sm_100a", {100}},
                                                   {"sm_100f", {100, 103}},
                                                   {"sm_86", {86, 89}}}) {
        const auto target = KernelTarget::parse(name);
        Gpus gpus{75, 80, 86, 89, 90, 100, 103, 120};
        std::erase_if(gpus, [&](unsigned gpu) { return !target.runs_on(gpu); });
        CHECK(target.str() == name);
        CHECK(gpus == expected);
    }
}

} // namespace gpuenv::binary
