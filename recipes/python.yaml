sources:
  modules: the top-level names in each project's wheels; setuptools 81 deprecates pkg_resources for removal
  removed: the "Removed" sections of "What's New In Python", and PEP 594
  libraries, programs: the file lists of conda-forge's packages

# Only names are here. Whether a package needs one of them is learnt from the checks.
python:
  modules:
    Cython: cython
    PIL: pillow
    attr: attrs
    audioop: audioop-lts
    cffi: cffi
    cgi: legacy-cgi
    click: click
    cv2: opencv-python-headless
    dateutil: python-dateutil
    decorator: decorator
    distutils: setuptools
    einops: einops
    filelock: filelock
    future: future
    google.protobuf: protobuf
    h5py: h5py
    importlib_metadata: importlib-metadata
    importlib_resources: importlib-resources
    jinja2: jinja2
    joblib: joblib
    matplotlib: matplotlib
    networkx: networkx
    numpy: numpy
    packaging: packaging
    pandas: pandas
    past: future
    pkg_resources: setuptools<81
    psutil: psutil
    pytz: pytz
    regex: regex
    requests: requests
    scipy: scipy
    setuptools: setuptools
    six: six
    skimage: scikit-image
    sklearn: scikit-learn
    toml: toml
    tqdm: tqdm
    typing_extensions: typing-extensions
    urllib3: urllib3
    wheel: wheel
    yaml: pyyaml
  removed:
    "3.8": [macpath]
    "3.9": [_dummy_thread, dummy_threading]
    "3.10": [formatter, parser, symbol]
    "3.11": [binhex]
    "3.12": [asynchat, asyncore, distutils, imp, smtpd]
    "3.13": [aifc, audioop, cgi, cgitb, chunk, crypt, imghdr, lib2to3, mailcap, nis, nntplib, ossaudiodev, pipes,
             sndhdr, spwd, sunau, telnetlib, uu, xdrlib]
  libraries:
    MagickWand: imagemagick
    avutil.so.56: ffmpeg 4.*
    avutil.so.57: ffmpeg 5.*
    avutil.so.58: ffmpeg 6.*
    avutil.so.59: ffmpeg 7.*
    avutil.so.60: ffmpeg 8.*
    avutil.so.61: ffmpeg 9.*
    OSMesa: mesalib<25.1
    cairo: cairo
    fluidsynth: fluidsynth
    geos_c: geos
    glfw: glfw
    magic: libmagic
    mediainfo: libmediainfo
    openslide: openslide
    opus: libopus
    pango-1: pango
    portaudio: portaudio
    sndfile: libsndfile
    sodium: libsodium
    spatialindex_c: libspatialindex
    turbojpeg: libjpeg-turbo
    usb-1: libusb
    vips: libvips
    zbar: zbar
  programs:
    ffmpeg: ffmpeg
    ffprobe: ffmpeg
    pdftoppm: poppler
    sox: sox
    tesseract: tesseract
