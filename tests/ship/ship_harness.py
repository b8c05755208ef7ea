"""Reading images, making bases, and starting the real tools."""

import functools
import gzip
import hashlib
import io
import json
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest
import zstandard
from certify.certify_harness import recipe
from kit.files import Executable, Symlink, tar

TYPE = "application/vnd.oci.image."
TAG_KEY = "org.opencontainers.image.ref.name"
SITE = "opt/gpuenv/lib/python3.11/site-packages/"


def on_base(*packages, image=(), **keys) -> str:
    return recipe(*packages, image={"base": "./base", **dict(image)}, **keys)


def run(*command, **options) -> str:
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


class Layout:
    def __init__(self, folder: Path, tag=None):
        self.folder = folder
        self.index = json.loads((folder / "index.json").read_text())
        (self.entry,) = [e for e in self.index["manifests"] if tag in (None, e["annotations"][TAG_KEY])]
        self.manifest = json.loads(self.blob(self.entry))
        self.config = json.loads(self.blob(self.manifest["config"]))
        self.env = dict(pair.split("=", 1) for pair in self.config["config"]["Env"])
        self.layers = self.manifest["layers"]

    def blob(self, descriptor) -> bytes:
        content = (self.folder / "blobs" / descriptor["digest"].replace(":", "/")).read_bytes()
        assert (digest_of(content), len(content)) == (descriptor["digest"], descriptor["size"])
        return content

    def plain(self, layer) -> bytes:
        content = self.blob(layer)
        if layer["mediaType"].endswith("zstd"):
            return zstandard.ZstdDecompressor().stream_reader(content, read_across_frames=True).read()
        return gzip.decompress(content) if layer["mediaType"].endswith("gzip") else content

    def members(self, layer) -> dict[str, tarfile.TarInfo]:
        return {member.name: member for member in tarfile.open(fileobj=io.BytesIO(self.plain(layer)))}

    @functools.cached_property
    def files(self) -> dict[str, bytes]:
        archives = [tarfile.open(fileobj=io.BytesIO(self.plain(layer))) for layer in self.layers]  # noqa: SIM115
        return {m.name: a.extractfile(m).read() for a in archives for m in a if m.isfile()}

    def layer_of(self, path) -> str:
        return [layer["digest"] for layer in self.layers if path in self.members(layer)][-1]


def digest_of(content: bytes) -> str:
    return "sha256:" + hashlib.sha256(content).hexdigest()


@functools.cache
def host_root() -> dict:
    """This machine's glibc and a few tools, with /bin and /lib as links, as Debian has them."""
    names = "sh cat chmod cksum head ls mkdir mktemp rm tail uname".split()  # noqa: SIM905
    programs = {f"usr/bin/{name}": shutil.which(name) for name in names}
    found = dict(re.findall(r"(\S+) => (/\S+)", run("ldd", *programs.values())))
    for name in ("libm.so.6", "libdl.so.2", "libpthread.so.0", "librt.so.1", "libutil.so.1"):
        found[name] = Path(found["libc.so.6"]).with_name(name)
    paths = programs | {f"usr/lib/x86_64-linux-gnu/{name}": path for name, path in found.items()}
    paths["lib64/ld-linux-x86-64.so.2"] = "/lib64/ld-linux-x86-64.so.2"
    files = {name: Executable(Path(path).read_bytes()) for name, path in paths.items()}
    return files | {
        "bin": Symlink("usr/bin"),
        "lib": Symlink("usr/lib"),
        "etc/passwd": "root:x:0:0::/:/bin/sh\n",
    }


def write_base(folder: Path, *layers, config=(), architecture="amd64") -> str:
    """A layout with one image. A layer is a mapping of files, or a tar file's bytes. Returns its digest."""
    (folder / "blobs/sha256").mkdir(parents=True, exist_ok=True)

    def add(kind, content):
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        (folder / "blobs" / digest_of(content).replace(":", "/")).write_bytes(content)
        return {"mediaType": TYPE + kind, "digest": digest_of(content), "size": len(content)}

    plain = [layer if isinstance(layer, bytes) else tar(layer) for layer in layers or [host_root()]]
    rootfs = {"type": "layers", "diff_ids": [digest_of(layer) for layer in plain]}
    settings = {"architecture": architecture, "os": "linux", "config": dict(config), "rootfs": rootfs}
    manifest = {
        "schemaVersion": 2,
        "mediaType": TYPE + "manifest.v1+json",
        "config": add("config.v1+json", settings),
        "layers": [add("layer.v1.tar+gzip", gzip.compress(layer, 1, mtime=0)) for layer in plain],
    }
    entry = add("manifest.v1+json", manifest) | {"annotations": {TAG_KEY: "latest"}}
    (folder / "index.json").write_text(json.dumps({"schemaVersion": 2, "manifests": [entry]}))
    (folder / "oci-layout").write_text('{"imageLayoutVersion": "1.0.0"}')
    return entry["digest"]


class Podman:
    """With a store of its own, so that the user's images are left alone."""

    RUN = (
        "--rm",
        "--network=none",
        "--ulimit",
        "nofile=1024:1024",
        "--ulimit",
        "nproc=4096:4096",
        "--pull=never",
    )

    def __init__(self, folder: Path):
        self.command = ["podman", "--runtime", "runc", "--root", folder / "root", "--runroot", folder / "run"]
        if subprocess.run([*self.command, "info"], capture_output=True).returncode != 0:
            pytest.skip("podman cannot run on this machine")

    def __call__(self, *arguments) -> str:
        return run(*self.command, *arguments)

    def load(self, archive: Path) -> str:
        return self("load", "-q", "-i", archive).split()[-1]

    def run(self, image, *command, options=()) -> str:
        return self("run", *self.RUN, *options, image, *command)

    def close(self):
        self("rmi", "--all", "--force")
