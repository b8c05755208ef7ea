# The packages that `base: minimal` is made from. base.lock is compiled into gpuenv.
system: [sysroot_linux-64=2.34, bash, coreutils, ca-certificates]
