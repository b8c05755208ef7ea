# As ../portable.yaml, for ARM. ISA-L, CLI11 and toml++ come from Debian.
system:
  - bzip2
  - fmt
  - libarchive # this build links LZO, which is under the GPL; docs/install.md says what follows
  - libcurl
  - liblzma-devel
  - nlohmann_json
  - openssl
  - simdjson
  - yaml-cpp
  - zstd
target: {glibc: "2.17"}
