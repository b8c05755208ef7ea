// A sanitizer's report must fail a test, and the default status of 1 is one that gpuenv gives too. These
// are compiled in because the tests start gpuenv with an environment of their own.

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the sanitizers' names
extern "C" const char* __asan_default_options() {
    return "exitcode=66";
}
extern "C" const char* __ubsan_default_options() {
    return "exitcode=66:print_stacktrace=1";
}
extern "C" const char* __tsan_default_options() {
    return "exitcode=66:halt_on_error=1";
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
