# `cmake --install` and CPack: a Debian package, or with GPUENV_PORTABLE a tarball too.
# gpuenv finds the programs that it ships beside itself, and the other architecture's in lib/gpuenv.
include(GNUInstallDirs)
# A portable build may be for the other architecture, so it takes all but gpuenv itself from setup.sh's.
set(host_build "${PROJECT_BINARY_DIR}")
if(GPUENV_PORTABLE)
  set(host_build "${PROJECT_SOURCE_DIR}/build")
endif()
foreach(cpu IN ITEMS aarch64 x86_64)
  set(runtime_${cpu} "${host_build}/linux-${cpu}")
endforeach()
set(runtime_${CMAKE_HOST_SYSTEM_PROCESSOR} "${host_build}")

install(TARGETS gpuenv)
foreach(program IN ITEMS gpuenv-probe gpuenv-unpack)
  install(PROGRAMS "${runtime_${CMAKE_SYSTEM_PROCESSOR}}/${program}" TYPE BIN)
  install(PROGRAMS "${runtime_${other_cpu}}/${program}" DESTINATION lib/gpuenv/linux-${other_cpu} OPTIONAL)
endforeach()
install(FILES README.md LICENSE TYPE DOC)
install(DIRECTORY docs TYPE DOC)

if(NOT GPUENV_PORTABLE)
  add_custom_command(OUTPUT printed/man/man1/gpuenv.1 DEPENDS gpuenv
    COMMAND "${CMAKE_COMMAND}" -E make_directory printed/man/man1 printed/bash-completion/completions
            printed/zsh/site-functions printed/fish/vendor_completions.d
    COMMAND gpuenv completions bash > printed/bash-completion/completions/gpuenv
    COMMAND gpuenv completions zsh > printed/zsh/site-functions/_gpuenv
    COMMAND gpuenv completions fish > printed/fish/vendor_completions.d/gpuenv.fish
    COMMAND gpuenv manual > printed/man/man1/gpuenv.1)
  add_custom_target(printed ALL DEPENDS printed/man/man1/gpuenv.1)
endif()
install(DIRECTORY "${host_build}/printed/" TYPE DATA)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The gpuenv project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Turns a short recipe into a reproducible GPU environment")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS "${host_build}/toolchain/${other_cpu}-conda-linux-gnu/sysroot/lib64")
set(CPACK_DEBIAN_PACKAGE_DEPENDS ca-certificates)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "bubblewrap, git")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS qemu-user-static)

if(GPUENV_PORTABLE)
  include("${PROJECT_SOURCE_DIR}/cmake/CompilerRunPath.cmake")
  drop_compiler_run_path(gpuenv)
  # As DT_RPATH, which outranks the LD_LIBRARY_PATH that Kaggle and clusters set.
  target_link_options(gpuenv PRIVATE LINKER:--disable-new-dtags)
  set_target_properties(gpuenv PROPERTIES BUILD_RPATH "${CMAKE_PREFIX_PATH}/lib" INSTALL_RPATH "$ORIGIN/../lib/gpuenv")
  install(CODE "set(program [[$<TARGET_FILE:gpuenv>]])\nset(toolchain [[${CMAKE_PREFIX_PATH}]])
                set(gpuenv [[${host_build}/gpuenv]])\nset(cpu ${CMAKE_SYSTEM_PROCESSOR})")
  install(SCRIPT "${PROJECT_SOURCE_DIR}/cmake/BundleLibraries.cmake")
  if(GPUENV_DEBIAN_PARTS)
    file(REAL_PATH "${GPUENV_DEBIAN_PARTS}/lib/aarch64-linux-gnu/libisal.so.2" isal)
    install(FILES "${isal}" DESTINATION lib/gpuenv RENAME libisal.so.2)
    foreach(package IN ITEMS libcli11-dev libisal2 libtomlplusplus-dev)
      install(FILES "${GPUENV_DEBIAN_PARTS}/share/doc/${package}/copyright" DESTINATION share/doc/gpuenv/licenses/${package})
    endforeach()
  endif()
  set(CPACK_GENERATOR TXZ)
  set(CPACK_PACKAGE_FILE_NAME "gpuenv-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR}")
  # This machine has none of Debian's libraries for the other architecture, so that package carries its own.
  if(CMAKE_CROSSCOMPILING)
    set(CPACK_GENERATOR TXZ DEB)
    set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE arm64)
    set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS OFF)
    set(CPACK_DEBIAN_PACKAGE_DEPENDS "ca-certificates, libc6 (>= 2.17)")
  endif()
endif()
include(CPack)
