find_package(Catch2 REQUIRED)

# Not every packaging of Catch2 v2 has a compiled main().
if(NOT TARGET Catch2::Catch2WithMain)
  file(CONFIGURE OUTPUT catch_main.cpp CONTENT "#define CATCH_CONFIG_MAIN\n#include <catch2/catch.hpp>\n")
  add_library(catch-main STATIC "${CMAKE_CURRENT_BINARY_DIR}/catch_main.cpp")
  target_link_libraries(catch-main PUBLIC Catch2::Catch2)
  add_library(Catch2::Catch2WithMain ALIAS catch-main)
endif()

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(gpuenv-tests ${test_sources} fuzz/targets.cpp)
set_source_files_properties(fuzz/found_test.cpp PROPERTIES COMPILE_DEFINITIONS
  "GPUENV_FUZZ_FOUND=\"${CMAKE_CURRENT_SOURCE_DIR}/fuzz/found\"")
target_include_directories(gpuenv-tests PRIVATE .)
target_link_libraries(gpuenv-tests PRIVATE gpuenv-builder Catch2::Catch2WithMain)
target_precompile_headers(gpuenv-tests PRIVATE support/catch.hpp)
add_test(NAME units COMMAND gpuenv-tests)

file(GLOB oracle_sources CONFIGURE_DEPENDS oracle/*.cpp)
add_executable(gpuenv-oracle ${oracle_sources})
target_include_directories(gpuenv-oracle PRIVATE .)
target_link_libraries(gpuenv-oracle PRIVATE gpuenv-builder)
target_precompile_headers(gpuenv-oracle PRIVATE oracle/commands.hpp)

# Optimising this code would take longer than running it.
foreach(target gpuenv-tests gpuenv-oracle)
  target_compile_options(${target} PRIVATE -O0)
endforeach()

if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=")
  foreach(target gpuenv gpuenv-tests gpuenv-oracle)
    target_sources(${target} PRIVATE sanitizer_options.cpp)
  endforeach()
endif()
if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
  add_executable(gpuenv-fuzz fuzz/main.cpp fuzz/targets.cpp)
  target_include_directories(gpuenv-fuzz PRIVATE .)
  target_link_libraries(gpuenv-fuzz PRIVATE gpuenv-builder)
  target_link_options(gpuenv-fuzz PRIVATE -fsanitize=fuzzer)
endif()
