#include "fuzz/targets.hpp"
#include "support/catch.hpp"
#include "support/files.hpp"

namespace gpuenv {

TEST_CASE("every input that is kept for a parser gets an answer") {
    int inputs = 0;
    for (const auto& target : fs::directory_iterator(GPUENV_FUZZ_FOUND)) {
        for (const auto& input : fs::directory_iterator(target)) {
            CAPTURE(input.path());
            CHECK_NOTHROW(fuzz::run_target(target.path().filename(), read_file(input)));
            ++inputs;
        }
    }
    CHECK(inputs > 0);
}

} // namespace gpuenv
