cmake_minimum_required(VERSION 3.22)
project(gpuenv VERSION 0.1.0 LANGUAGES CXX)

option(GPUENV_BUILD_TESTS "Build the tests" OFF)
option(GPUENV_PORTABLE "Ship the libraries beside gpuenv; release.sh sets it" OFF)
# Most of the time goes on templates, which are then made once a folder. No two files of one may share a private name.
option(GPUENV_UNITY "Compile each folder as one unit" ON)
option(GPUENV_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
# The hot loops are inside OpenSSL and ISA-L, so -O3 would only lengthen the build.
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

# ARM's char is unsigned, and a lock or an image must not depend on where gpuenv runs.
add_compile_options(-fsigned-char)
add_compile_options(-Wall -Wextra -Wpedantic $<$<BOOL:${GPUENV_WERROR}>:-Werror>)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # GCC 12 reports overlaps, uninitialised reads and bad frees inside the standard library that cannot happen.
  add_compile_options(-Wno-restrict -Wno-maybe-uninitialized -Wno-free-nonheap-object)
endif()

add_subdirectory(builder)
set(other_cpu aarch64 x86_64)
list(REMOVE_ITEM other_cpu ${CMAKE_SYSTEM_PROCESSOR})
if(NOT GPUENV_PORTABLE)
  include(cmake/Probe.cmake)
endif()

if(GPUENV_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

include(cmake/Package.cmake)
