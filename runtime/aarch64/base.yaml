# The packages that `base: minimal` is made from on ARM. Its lock is compiled into gpuenv.
system: [sysroot_linux-aarch64=2.34, libgcc, ncurses, ca-certificates]
