# `cmake --install` and a Debian package. gpuenv finds the programs that it ships beside itself.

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
include(CPack)
