# Puts gpuenv-probe and gpuenv-unpack beside gpuenv, and those for the other architecture in a folder named after its
# platform. One CMake project has one compiler, so another makes them a project of their own.
set(GPUENV_PROBE_COMPILER "" CACHE STRING "A C++ compiler with an old sysroot, for the probe; empty for the system's")
set(GPUENV_CROSS_COMPILER "" CACHE STRING "The same for the other architecture; empty to do without its probe")
set(GPUENV_CROSS_ZSTD "" CACHE STRING "libzstd.a for the other architecture")

include(ExternalProject)
function(add_runtime name compiler folder)
  ExternalProject_Add(${name}
    SOURCE_DIR "${PROJECT_SOURCE_DIR}/runtime"
    PREFIX "${PROJECT_BINARY_DIR}/${name}"
    # Flags that the environment holds are meant for the system's compiler.
    CMAKE_ARGS "-DCMAKE_CXX_COMPILER=${compiler}" -DCMAKE_CXX_FLAGS= -DCMAKE_EXE_LINKER_FLAGS=
               "-DCMAKE_CXX_FLAGS_RELEASE=${CMAKE_CXX_FLAGS_RELEASE}" ${ARGN}
    BUILD_ALWAYS ON
    INSTALL_COMMAND "${CMAKE_COMMAND}" -E make_directory "${folder}"
            COMMAND "${CMAKE_COMMAND}" -E copy_if_different <BINARY_DIR>/gpuenv-probe <BINARY_DIR>/gpuenv-unpack "${folder}")
endfunction()

if(EXISTS "${GPUENV_PROBE_COMPILER}")
  add_runtime(portable-probe "${GPUENV_PROBE_COMPILER}" "${PROJECT_BINARY_DIR}")
else()
  add_subdirectory(runtime)
endif()
if(EXISTS "${GPUENV_CROSS_COMPILER}")
  add_runtime(cross-probe "${GPUENV_CROSS_COMPILER}" "${PROJECT_BINARY_DIR}/linux-${other_cpu}"
              -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=${other_cpu} "-DGPUENV_ZSTD_STATIC=${GPUENV_CROSS_ZSTD}")
endif()
