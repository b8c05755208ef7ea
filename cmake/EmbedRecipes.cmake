# Compiles recipes/ into the binary. Sets `embedded_recipes` to the generated source file.

file(GLOB_RECURSE recipe_files CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/recipes/*.yaml")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${recipe_files})

set(entries "")
foreach(path IN LISTS recipe_files)
  file(READ "${path}" text)
  file(RELATIVE_PATH name "${PROJECT_SOURCE_DIR}" "${path}")
  string(APPEND entries "        {\"${name}\", R\"recipe(${text})recipe\"},\n")
endforeach()

set(embedded_recipes "${CMAKE_CURRENT_BINARY_DIR}/embedded_recipes.cpp")
file(CONFIGURE OUTPUT "${embedded_recipes}" @ONLY CONTENT [[
#include "recipe/knowledge_reader.hpp"

std::vector<gpuenv::recipe::KnowledgeFile> gpuenv::recipe::built_in_knowledge() {
    return {
@entries@    };
}
]])
