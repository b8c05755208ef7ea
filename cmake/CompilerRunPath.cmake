# conda-forge's GCC writes its own folder into every program as a run path. That would tie a program's bytes
# to where the compiler was unpacked, and have it look there for libraries on every host.
function(drop_compiler_run_path program)
  execute_process(COMMAND "${CMAKE_CXX_COMPILER}" -print-file-name=specs
                  OUTPUT_VARIABLE specs_file OUTPUT_STRIP_TRAILING_WHITESPACE)
  if(IS_ABSOLUTE "${specs_file}" AND EXISTS "${specs_file}")
    file(READ "${specs_file}" specs)
    if(specs MATCHES "(\\*link_command:\n[^\n]*)%{!static:-rpath [^}]*}([^\n]*\n([^\n]+\n)*)")
      file(WRITE "${CMAKE_CURRENT_BINARY_DIR}/no-rpath.specs" "${CMAKE_MATCH_1}${CMAKE_MATCH_2}\n")
      target_link_options(${program} PRIVATE "-specs=${CMAKE_CURRENT_BINARY_DIR}/no-rpath.specs")
    endif()
  endif()
endfunction()
