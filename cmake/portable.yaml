# gpuenv's libraries as conda-forge builds them for glibc 2.17. release.sh uses it.
system:
  - bzip2
  - cli11
  - fmt
  - isa-l
  - libarchive * lgpl_* # the other build links LZO, which is under the GPL
  - libcurl
  - liblzma-devel
  - nlohmann_json
  - openssl
  - simdjson
  - tomlplusplus
  - yaml-cpp
  - zstd
target: {glibc: "2.17"}
