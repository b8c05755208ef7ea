find_package(BZip2 REQUIRED)
find_package(CURL 7.70 REQUIRED)
find_package(fmt REQUIRED)
find_package(Iconv REQUIRED)
find_package(LibArchive REQUIRED)
find_package(LibLZMA REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto SSL)
find_package(PkgConfig REQUIRED)
find_package(simdjson REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(yaml REQUIRED IMPORTED_TARGET yaml-cpp)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)
if(GPUENV_DEBIAN_PARTS)
  # cmake/portable.sh has unpacked these three for ARM. Two are only headers.
  set(other_libraries "${GPUENV_DEBIAN_PARTS}/lib/aarch64-linux-gnu/libisal.so.2")
  include_directories(SYSTEM "${GPUENV_DEBIAN_PARTS}/include")
else()
  find_package(CLI11 REQUIRED)
  find_package(tomlplusplus REQUIRED)
  pkg_check_modules(isal REQUIRED IMPORTED_TARGET libisal)
  set(other_libraries CLI11::CLI11 PkgConfig::isal tomlplusplus::tomlplusplus)
endif()

include("${PROJECT_SOURCE_DIR}/cmake/DefaultSources.cmake")
include("${PROJECT_SOURCE_DIR}/cmake/Embed.cmake")
include("${PROJECT_SOURCE_DIR}/cmake/EmbedRecipes.cmake")

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS *.cpp ../runtime/common/*.cpp)
list(FILTER library_sources EXCLUDE REGEX "/cli/main\\.cpp$")
add_library(gpuenv-builder STATIC ${library_sources} "${embedded_recipes}")
embed_text(gpuenv-builder image/compile.py image/thin.sh prefix/editable.py prefix/windows_startup.py pybuild/compiler.sh pybuild/hooks.py recipe/recipe.schema.json
           ../runtime/base.lock ../runtime/aarch64/base.linux-aarch64.lock ../runtime/unpack/header.sh)
foreach(source IN LISTS library_sources)
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(GET folder FILENAME folder)
  set_source_files_properties("${source}" PROPERTIES UNITY_GROUP "${folder}")
endforeach()
set_target_properties(gpuenv-builder PROPERTIES UNITY_BUILD ${GPUENV_UNITY} UNITY_BUILD_MODE GROUP)
target_include_directories(gpuenv-builder PUBLIC . ../runtime)
target_compile_definitions(gpuenv-builder PUBLIC GPUENV_VERSION="${PROJECT_VERSION}")
target_link_libraries(gpuenv-builder
  PUBLIC fmt::fmt nlohmann_json::nlohmann_json Threads::Threads
  PRIVATE BZip2::BZip2 CURL::libcurl Iconv::Iconv LibArchive::LibArchive LibLZMA::LibLZMA OpenSSL::SSL
          PkgConfig::yaml PkgConfig::zstd simdjson::simdjson ${other_libraries} ${CMAKE_DL_LIBS})
target_precompile_headers(gpuenv-builder PRIVATE
  <algorithm> <chrono> <filesystem> <functional> <map> <memory> <mutex> <optional> <set> <string> <vector>
  <fmt/format.h> <nlohmann/json.hpp>)
set_source_files_properties(image/compress.cpp PROPERTIES COMPILE_DEFINITIONS
  GPUENV_PORTABLE=$<IF:$<BOOL:${GPUENV_PORTABLE}>,true,false>)

add_executable(gpuenv cli/main.cpp)
target_link_libraries(gpuenv PRIVATE gpuenv-builder OpenSSL::Crypto)
target_compile_definitions(gpuenv PRIVATE GPUENV_PORTABLE=$<BOOL:${GPUENV_PORTABLE}>)
set_source_files_properties(cli/main.cpp PROPERTIES COMPILE_DEFINITIONS
  "GPUENV_DEFAULT_INDEX_URL=\"${GPUENV_DEFAULT_INDEX_URL}\";GPUENV_DEFAULT_CONDA_URL=\"${GPUENV_DEFAULT_CONDA_URL}\"")
