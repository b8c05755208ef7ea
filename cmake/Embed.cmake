# Lets `target` write `#include "embedded/NAME.inc"` for the text of each file, as a string literal. The files
# stay files of their own, so that their own linters can check them.
function(embed_text target)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${target}-include")
  foreach(file IN LISTS ARGN)
    get_filename_component(source "${file}" ABSOLUTE)
    get_filename_component(name "${file}" NAME)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${source}")
    file(READ "${source}" text)
    file(CONFIGURE OUTPUT "${folder}/embedded/${name}.inc" CONTENT "R\"embedded(@text@)embedded\"\n" @ONLY)
  endforeach()
  target_include_directories(${target} SYSTEM PRIVATE "${folder}")
endfunction()
