"""Conda packages, and a channel that serves them.

channel = Channel(server, "/conda-forge")
channel.add(python_package("3.11.9"), package("zlib", "1.3", {"lib/libz.so.1": library}))
"""

import functools
import hashlib
import io
import json
import zipfile
from dataclasses import dataclass

import zstandard

from .files import Files, Symlink, content_of, tar
from .interpreter import interpreter_files
from .server import Server

# What conda-build uses: a path padded to 255 bytes.
PLACEHOLDER = ("/build/_h_env" + "_placehold" * 25)[:255]


@dataclass(frozen=True)
class Package:
    filename: str
    content: bytes
    record: dict  # its entry in repodata.json

    @property
    def sha256(self) -> str:
        return self.record["sha256"]


def _path_entry(path, member, placeholders):
    if isinstance(member, Symlink):
        return {"_path": path, "path_type": "softlink", "size_in_bytes": 0}
    content = content_of(member)
    entry = {
        "_path": path,
        "path_type": "hardlink",
        "sha256": hashlib.sha256(content).hexdigest(),
        "size_in_bytes": len(content),
    }
    if path in placeholders:
        entry |= {"file_mode": placeholders[path], "prefix_placeholder": PLACEHOLDER}
    return entry


def _conda_archive(stem, info, files) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(zipfile.ZipInfo("metadata.json"), '{"conda_pkg_format_version": 2}')
        for part, members in {"pkg": files, "info": info}.items():
            archive.writestr(zipfile.ZipInfo(f"{part}-{stem}.tar.zst"), zstandard.compress(tar(members), 1))
    return buffer.getvalue()


def package(
    name: str,
    version: str,
    files: Files | None = None,
    *,
    build="h0_0",
    build_number=0,
    depends=(),
    constrains=(),
    track_features="",
    placeholders: dict[str, str] | None = None,
    noarch: str | None = None,
    entry_points=(),
    timestamp=1_600_000_000_000,
    extension=".conda",
    subdir="linux-64",
) -> Package:
    """`placeholders` maps each file that holds PLACEHOLDER to "text" or "binary".

    `noarch` is "python" (files go under site-packages/; an entry point is "command = module:function")
    or "generic". `extension` is ".conda" or ".tar.bz2".
    """
    files = files or {}
    record = {
        "name": name,
        "version": version,
        "build": build,
        "build_number": build_number,
        "depends": list(depends),
        "subdir": "noarch" if noarch else subdir,
        "timestamp": timestamp,
    }
    optional = {"constrains": list(constrains), "track_features": track_features, "noarch": noarch}
    record |= {key: value for key, value in optional.items() if value}
    paths = [_path_entry(path, member, placeholders or {}) for path, member in files.items()]
    info = {
        "info/index.json": json.dumps(record),
        "info/paths.json": json.dumps({"paths": paths, "paths_version": 1}),
        "info/files": "".join(f"{path}\n" for path in files),
    }
    if noarch:
        link = {"noarch": {"type": noarch, "entry_points": list(entry_points)}, "package_metadata_version": 1}
        info["info/link.json"] = json.dumps(link)
    stem = f"{name}-{version}-{build}"
    content = _conda_archive(stem, info, files) if extension == ".conda" else tar({**info, **files}, "bz2")
    record |= {"sha256": hashlib.sha256(content).hexdigest(), "size": len(content)}
    return Package(stem + extension, content, record)


@functools.cache
def python_package(version="3.11.9") -> Package:
    """A `python` package that runs. Whatever its label, it holds the system's interpreter."""
    return package("python", version, interpreter_files(version), build="h0_0_cpython")


class Channel:
    """Serves every platform; `zst=False` leaves out repodata.json.zst, as some mirrors do."""

    def __init__(self, server: Server, path="/conda-forge", *, zst=True):
        self.server, self.path, self.url = server, path, server.url + path
        self._packages: dict[str, Package] = {}
        for subdir in ("linux-64", "linux-aarch64", "win-64", "osx-64", "osx-arm64", "noarch"):
            plain = functools.partial(self._repodata, subdir)
            server.put(f"{path}/{subdir}/repodata.json", plain, "application/json")
            if zst:
                server.put(
                    f"{path}/{subdir}/repodata.json.zst", lambda plain=plain: zstandard.compress(plain())
                )

    def file_path(self, package: Package) -> str:
        """The key of this file in the server's faults and log."""
        return f"{self.path}/{package.record['subdir']}/{package.filename}"

    def add(self, *packages: Package):
        for package in packages:
            self._packages[self.file_path(package)] = package
            self.server.put(self.file_path(package), package.content)

    def _repodata(self, subdir) -> bytes:
        document = {"info": {"subdir": subdir}, "packages": {}, "packages.conda": {}, "repodata_version": 1}
        for _, package in sorted(self._packages.items()):
            filename = package.filename
            if package.record["subdir"] == subdir:
                document["packages.conda" if filename.endswith(".conda") else "packages"][filename] = (
                    package.record
                )
        return json.dumps(document).encode()
