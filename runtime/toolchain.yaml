# The compilers that setup.sh builds this folder with, for both architectures, so that the probe needs only glibc 2.17.
system: [gxx_impl_linux-64=14.4.0, sysroot_linux-64=2.17, gxx_impl_linux-aarch64=14.3.0, sysroot_linux-aarch64=2.17]
target: {glibc: "2.17"}
