# `cmake --install` and CPack: a Debian package, or with GPUENV_PORTABLE a tarball.
# gpuenv finds the programs that it ships beside itself.

include(GNUInstallDirs)
install(TARGETS gpuenv)
install(PROGRAMS "${PROJECT_BINARY_DIR}/gpuenv-probe" "${PROJECT_BINARY_DIR}/gpuenv-unpack" TYPE BIN)
install(FILES README.md LICENSE TYPE DOC)
install(DIRECTORY docs TYPE DOC)

add_custom_command(OUTPUT printed/man/man1/gpuenv.1 DEPENDS gpuenv
  COMMAND "${CMAKE_COMMAND}" -E make_directory printed/man/man1 printed/bash-completion/completions
          printed/zsh/site-functions printed/fish/vendor_completions.d
  COMMAND gpuenv completions bash > printed/bash-completion/completions/gpuenv
  COMMAND gpuenv completions zsh > printed/zsh/site-functions/_gpuenv
  COMMAND gpuenv completions fish > printed/fish/vendor_completions.d/gpuenv.fish
  COMMAND gpuenv manual > printed/man/man1/gpuenv.1)
add_custom_target(printed ALL DEPENDS printed/man/man1/gpuenv.1)
install(DIRECTORY "${PROJECT_BINARY_DIR}/printed/" TYPE DATA)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The gpuenv project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Turns a short recipe into a reproducible GPU environment")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS ca-certificates)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "bubblewrap, git")

if(GPUENV_PORTABLE)
  include("${PROJECT_SOURCE_DIR}/cmake/CompilerRunPath.cmake")
  drop_compiler_run_path(gpuenv)
  # As DT_RPATH, which outranks the LD_LIBRARY_PATH that Kaggle and clusters set.
  target_link_options(gpuenv PRIVATE LINKER:--disable-new-dtags)
  set_target_properties(gpuenv PROPERTIES BUILD_RPATH "${CMAKE_PREFIX_PATH}/lib" INSTALL_RPATH "$ORIGIN/../lib/gpuenv")
  install(CODE "set(program [[$<TARGET_FILE:gpuenv>]])\nset(toolchain [[${CMAKE_PREFIX_PATH}]])")
  install(SCRIPT "${PROJECT_SOURCE_DIR}/cmake/BundleLibraries.cmake")
  set(CPACK_GENERATOR TXZ)
  set(CPACK_PACKAGE_FILE_NAME "gpuenv-${PROJECT_VERSION}-linux-x86_64")
endif()
include(CPack)
