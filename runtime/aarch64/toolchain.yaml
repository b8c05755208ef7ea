# The compiler that setup.sh builds the runtime with on an ARM machine.
system: [gxx_impl_linux-aarch64=15.2.0, sysroot_linux-aarch64=2.17]
target: {glibc: "2.17"}
