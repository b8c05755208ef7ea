# The compiler that setup.sh builds this folder with, so that the probe needs only glibc 2.17.
system: [gxx_impl_linux-64=14.4.0, sysroot_linux-64=2.17]
target: {glibc: "2.17"}
