# Puts gpuenv-probe and gpuenv-unpack beside gpuenv. One CMake project has one compiler, so another makes them
# a project of their own.

set(GPUENV_PROBE_COMPILER "" CACHE STRING "A C++ compiler with an old sysroot, for the probe; empty for the system's")

if(NOT GPUENV_PROBE_COMPILER OR NOT EXISTS "${GPUENV_PROBE_COMPILER}")
  add_subdirectory(runtime)
  return()
endif()

include(ExternalProject)
ExternalProject_Add(portable-probe
  SOURCE_DIR "${PROJECT_SOURCE_DIR}/runtime"
  PREFIX "${PROJECT_BINARY_DIR}/portable-probe"
  # Flags that the environment holds are meant for the system's compiler.
  CMAKE_ARGS "-DCMAKE_CXX_COMPILER=${GPUENV_PROBE_COMPILER}" -DCMAKE_CXX_FLAGS= -DCMAKE_EXE_LINKER_FLAGS=
             "-DCMAKE_CXX_FLAGS_RELEASE=${CMAKE_CXX_FLAGS_RELEASE}"
  BUILD_ALWAYS ON
  INSTALL_COMMAND "${CMAKE_COMMAND}" -E copy_if_different <BINARY_DIR>/gpuenv-probe <BINARY_DIR>/gpuenv-unpack
                  "${PROJECT_BINARY_DIR}")
