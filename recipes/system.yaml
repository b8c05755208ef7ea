sources:
  glibc: the shared objects that glibc installs
  driver: src/nvc_info.c in NVIDIA/libnvidia-container
  nvidia: the names of NVIDIA's packages on the Python index and on conda-forge
  plugins: the unresolved links of the wheels in tests/real
  conda: the file lists of conda-forge's packages

system:
  glibc: [ld-linux-aarch64.so.1, ld-linux-x86-64.so.2, libanl.so.1, libc.so.6, libdl.so.2, libm.so.6, libmvec.so.1,
          libnsl.so.1, libpthread.so.0, libresolv.so.2, librt.so.1, libthread_db.so.1, libutil.so.1]
  driver: [libcuda.so*, libcudadebugger.so*, libnvidia-*, libnvcuvid.so*, libnvoptix.so*, lib*_nvidia.so*,
           libdxcore.so*]
  nvidia: [nvidia-*, cuda-*, cudatoolkit*, cudnn*, libcudnn*, tensorrt*]
  # MPI, RDMA, TensorRT, TBB, media codecs, and other makers' GPUs.
  plugins: [libmpi*, liboshmem*, libpmi*, libopen-*, libibverbs*, librdmacm*, libmlx5*, libefa*, libfabric*, "libuc?.so*",
            libgdrapi*, libnvinfer*, libnvonnxparser*, libnvparsers*, libtbb*, libavcodec*, libavdevice*,
            libavfilter*, libavformat*, libavutil*, libswresample*, libswscale*, libsox*, libamdhip*, libhip*,
            libroc*, libhsa-*, libsycl*, libze_*]
  conda:
    libEGL.so.1: libegl
    libGL.so.1: libgl
    libGLU.so.1: libglu
    libGLX.so.0: libglx
    libICE.so.6: xorg-libice
    libOpenCL.so.1: ocl-icd
    libOpenGL.so.0: libopengl
    libSM.so.6: xorg-libsm
    libX11-xcb.so.1: xorg-libx11
    libX11.so.6: xorg-libx11
    libXcomposite.so.1: xorg-libxcomposite
    libXcursor.so.1: xorg-libxcursor
    libXdamage.so.1: xorg-libxdamage
    libXext.so.6: xorg-libxext
    libXfixes.so.3: xorg-libxfixes
    libXi.so.6: xorg-libxi
    libXrandr.so.2: xorg-libxrandr
    libXrender.so.1: xorg-libxrender
    libXtst.so.6: xorg-libxtst
    libaio.so.1: libaio
    libasound.so.2: alsa-lib
    libatomic.so.1: libgcc-ng
    libbz2.so.1: bzip2
    libbz2.so.1.0: bzip2
    libcrypt.so.1: libxcrypt1
    libdbus-1.so.3: dbus
    libexpat.so.1: libexpat
    libfontconfig.so.1: fontconfig
    libfreetype.so.6: freetype
    libgcc_s.so.1: libgcc-ng
    libgfortran.so.5: libgfortran5
    libgio-2.0.so.0: libglib
    libglib-2.0.so.0: libglib
    libgobject-2.0.so.0: libglib
    libgomp.so.1: libgomp
    libgthread-2.0.so.0: libglib
    liblzma.so.5: xz
    libnspr4.so: nspr
    libnss3.so: nss
    libnssutil3.so: nss
    libnuma.so.1: libnuma
    libplc4.so: nspr
    libplds4.so: nspr
    libsmime3.so: nss
    libsndfile.so.1: libsndfile
    libstdc++.so.6: libstdcxx-ng
    libuuid.so.1: libuuid
    libxcb.so.1: libxcb
    libxkbcommon.so.0: libxkbcommon
    libz.so.1: libzlib
    libzstd.so.1: zstd
