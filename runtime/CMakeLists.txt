# What ships inside an environment. This folder is also a project of its own, so that a compiler with an old
# sysroot can build it while the system's compiler builds the rest.
cmake_minimum_required(VERSION 3.20)
project(gpuenv_runtime LANGUAGES CXX)

if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR AND NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

find_package(Threads REQUIRED)
find_path(GPUENV_JSON_INCLUDE_DIR nlohmann/json.hpp PATHS /usr/include /usr/local/include REQUIRED
          DOC "The folder that holds nlohmann/")
find_path(GPUENV_FMT_INCLUDE_DIR fmt/format.h PATHS /usr/include /usr/local/include REQUIRED)
find_path(GPUENV_ZSTD_INCLUDE_DIR zstd.h PATHS /usr/include /usr/local/include REQUIRED)
find_library(GPUENV_ZSTD_STATIC libzstd.a PATHS /usr/lib/${CMAKE_SYSTEM_PROCESSOR}-linux-gnu /usr/lib64 /usr/lib /usr/local/lib REQUIRED)
include(../cmake/Embed.cmake)
include(../cmake/CompilerRunPath.cmake)

# Only these are exposed: their folder holds the host's glibc headers, which would shadow a sysroot's.
set(generated "${CMAKE_CURRENT_BINARY_DIR}/borrowed-include")
file(MAKE_DIRECTORY "${generated}")
file(CREATE_LINK "${GPUENV_JSON_INCLUDE_DIR}/nlohmann" "${generated}/nlohmann" SYMBOLIC)
file(CREATE_LINK "${GPUENV_FMT_INCLUDE_DIR}/fmt" "${generated}/fmt" SYMBOLIC)
foreach(header IN ITEMS zstd.h zstd_errors.h)
    file(CREATE_LINK "${GPUENV_ZSTD_INCLUDE_DIR}/${header}" "${generated}/${header}" SYMBOLIC)
endforeach()

file(GLOB common_sources CONFIGURE_DEPENDS common/*.cpp)
file(GLOB_RECURSE probe_sources CONFIGURE_DEPENDS probe/*.cpp)
file(GLOB unpack_sources CONFIGURE_DEPENDS unpack/*.cpp)
add_library(gpuenv-common STATIC ${common_sources})
add_executable(gpuenv-probe ${probe_sources})
embed_text(gpuenv-probe probe/agent.py probe/code_reader.py probe/evidence.py probe/cuda/axpy.ptx)

add_executable(gpuenv-unpack ${unpack_sources})
target_link_libraries(gpuenv-unpack PRIVATE "${GPUENV_ZSTD_STATIC}")

foreach(program IN ITEMS gpuenv-common gpuenv-probe gpuenv-unpack)
    set_target_properties(${program} PROPERTIES
        CXX_STANDARD 20
        CXX_STANDARD_REQUIRED ON
        CXX_EXTENSIONS OFF
        CXX_SCAN_FOR_MODULES OFF
        RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}"
        SKIP_BUILD_RPATH ON
        UNITY_BUILD ON
        UNITY_BUILD_BATCH_SIZE 12)
    target_include_directories(${program} PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
    target_include_directories(${program} SYSTEM PRIVATE "${generated}")
    # GCC finds overflows in the header-only fmt that cannot happen.
    target_compile_options(${program} PRIVATE
        -Wall -Wextra -Wno-missing-field-initializers -Wno-array-bounds -Wno-stringop-overflow -ffunction-sections -fdata-sections
        "-ffile-prefix-map=${CMAKE_CURRENT_SOURCE_DIR}=runtime"
        "-ffile-prefix-map=${CMAKE_CURRENT_BINARY_DIR}=build")
    target_compile_definitions(${program} PRIVATE FMT_HEADER_ONLY)
endforeach()

foreach(program IN ITEMS gpuenv-probe gpuenv-unpack)
    # The static C++ runtime stays private: the libraries under test must bind to their own.
    target_link_options(${program} PRIVATE
        -static-libstdc++ -static-libgcc LINKER:--exclude-libs,ALL LINKER:--gc-sections
        $<$<CONFIG:Release,MinSizeRel>:-s>)
    target_link_libraries(${program} PRIVATE gpuenv-common Threads::Threads ${CMAKE_DL_LIBS})
    drop_compiler_run_path(${program})
endforeach()
