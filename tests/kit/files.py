"""The members of a test archive, and tar archives of them."""

import io
import tarfile
from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Executable:
    content: str | bytes


@dataclass(frozen=True)
class Symlink:
    target: str


@dataclass(frozen=True)
class HardLink:
    target: str


Member = str | bytes | Executable | Symlink | HardLink
Files = Mapping[str, Member]


def content_of(member: Member) -> bytes:
    if isinstance(member, Executable):
        member = member.content
    return member.encode() if isinstance(member, str) else member


def tar(files: Files, compression: str = "") -> bytes:
    """Members keep their order. `compression` is "", "gz", "bz2" or "xz"."""
    buffer = io.BytesIO()
    level = {"": {}, "xz": {"preset": 0}}.get(compression, {"compresslevel": 1})
    with tarfile.open(fileobj=buffer, mode=f"w:{compression}", **level) as archive:
        for path, member in files.items():
            info = tarfile.TarInfo(path)
            if isinstance(member, Symlink | HardLink):
                info.type = tarfile.SYMTYPE if isinstance(member, Symlink) else tarfile.LNKTYPE
                info.linkname = member.target
                archive.addfile(info)
            else:
                content = content_of(member)
                info.size = len(content)
                info.mode = 0o755 if isinstance(member, Executable) else 0o644
                archive.addfile(info, io.BytesIO(content))
    return buffer.getvalue()
