"""Wheels, and a Python package index that serves them.

index = Index(server, "/simple")
index.add(wheel("app", "1.0", {"app.py": ""}, requires=["lib>=2"]))
"""

import base64
import hashlib
import html
import io
import json
import re
import zipfile
from dataclasses import dataclass
from urllib.parse import quote

from .files import Executable, Files, content_of
from .server import Server


@dataclass(frozen=True)
class Distribution:
    name: str
    version: str
    filename: str
    content: bytes
    metadata: bytes
    requires_python: str | None = None

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.content).hexdigest()


def normalize(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _stem(name, version):
    return f"{normalize(name).replace('-', '_')}-{version}"


def _metadata(name, version, requires, extras, requires_python) -> bytes:
    lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    if requires_python:
        lines.append(f"Requires-Python: {requires_python}")
    lines += [f"Requires-Dist: {requirement}" for requirement in requires]
    for extra, requirements in extras.items():
        lines.append(f"Provides-Extra: {extra}")
        for requirement in requirements:
            plain, _, marker = requirement.partition(";")
            condition = f"({marker.strip()}) and " if marker else ""
            lines.append(f'Requires-Dist: {plain}; {condition}extra == "{extra}"')
    return "\n".join([*lines, "", "A package for tests.", ""]).encode()


def _record_line(path, content):
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
    field = f'"{path}"' if "," in path else path
    return f"{field},sha256={digest},{len(content)}\n"


def wheel(
    name: str,
    version: str,
    files: Files | None = None,
    *,
    requires=(),
    extras: dict[str, list[str]] | None = None,
    requires_python: str | None = None,
    tag: str = "py3-none-any",
    build: str | None = None,
    scripts: dict[str, str] | None = None,
    gui_scripts: dict[str, str] | None = None,
) -> Distribution:
    """`scripts` maps a command to "module:function". Wrap a file in `Executable` to set its mode."""
    stem = _stem(name, version)
    info = f"{stem}.dist-info"
    metadata = _metadata(name, version, requires, extras or {}, requires_python)
    purelib = "true" if tag.endswith("-any") else "false"
    members = dict(files or {})
    members[f"{info}/METADATA"] = metadata
    members[f"{info}/WHEEL"] = f"Wheel-Version: 1.0\nGenerator: kit\nRoot-Is-Purelib: {purelib}\nTag: {tag}\n"
    entry_points = "".join(
        f"[{group}]\n" + "".join(f"{command} = {target}\n" for command, target in entries.items())
        for group, entries in {"console_scripts": scripts, "gui_scripts": gui_scripts}.items()
        if entries
    )
    if entry_points:
        members[f"{info}/entry_points.txt"] = entry_points
    record = "".join(_record_line(path, content_of(member)) for path, member in members.items())
    members.setdefault(f"{info}/RECORD", f"{record}{info}/RECORD,,\n")

    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, member in members.items():
            entry = zipfile.ZipInfo(path)
            entry.external_attr = (0o100755 if isinstance(member, Executable) else 0o100644) << 16
            archive.writestr(entry, content_of(member), zipfile.ZIP_DEFLATED)
    filename = "-".join(filter(None, [stem, build, tag])) + ".whl"
    return Distribution(name, version, filename, buffer.getvalue(), metadata, requires_python)


class Index:
    """Pages are PEP 691 JSON, or PEP 503 HTML with `as_html`; the other switches leave fields out."""

    def __init__(
        self, server: Server, path="/simple", *, as_html=False, hashes=True, sizes=True, metadata_files=True
    ):
        self.server, self.path, self.url = server, path, server.url + path
        self.as_html, self.hashes, self.sizes, self.metadata_files = as_html, hashes, sizes, metadata_files
        self._projects: dict[str, dict[str, dict]] = {}

    def file_path(self, distribution: Distribution) -> str:
        """The key of this file in the server's faults and log."""
        return f"{self.path}/+files/{distribution.filename}"

    def page_path(self, name: str) -> str:
        return f"{self.path}/{normalize(name)}/"

    def add(self, *distributions: Distribution, uploaded="2020-01-01T00:00:00Z", yanked: bool | str = False):
        """`uploaded=None` leaves the time out; `yanked` may be a reason."""
        for distribution in distributions:
            path = self.file_path(distribution)
            self.server.put(path, distribution.content)
            entry = {
                "filename": distribution.filename,
                "url": f"../+files/{quote(distribution.filename)}",
                "hashes": {"sha256": distribution.sha256} if self.hashes else {},
                "requires-python": distribution.requires_python,
                "yanked": yanked,
            }
            if self.sizes:
                entry["size"] = len(distribution.content)
            if uploaded:
                entry["upload-time"] = uploaded
            if self.metadata_files and path.endswith(".whl"):
                self.server.put(f"{path}.metadata", distribution.metadata)
                entry["core-metadata"] = {"sha256": hashlib.sha256(distribution.metadata).hexdigest()}
            name = normalize(distribution.name)
            self._projects.setdefault(name, {})[distribution.filename] = entry
            self._publish(name)

    def _publish(self, name):
        entries = list(self._projects[name].values())
        if self.as_html:
            page = f"<!DOCTYPE html>\n<html><body>\n{''.join(map(_anchor, entries))}</body></html>\n"
            self.server.put(self.page_path(name), page, "text/html")
        else:
            page = json.dumps({"meta": {"api-version": "1.1"}, "name": name, "files": entries})
            self.server.put(self.page_path(name), page, "application/vnd.pypi.simple.v1+json")


def _anchor(entry) -> str:
    fragment = "".join(f"#sha256={digest}" for digest in entry["hashes"].values())
    attributes = {"href": entry["url"] + fragment}
    if entry["requires-python"]:
        attributes["data-requires-python"] = entry["requires-python"]
    if entry["yanked"]:
        attributes["data-yanked"] = "" if entry["yanked"] is True else entry["yanked"]
    if "upload-time" in entry:
        attributes["data-upload-time"] = entry["upload-time"]
    if "core-metadata" in entry:
        attributes["data-core-metadata"] = "sha256=" + entry["core-metadata"]["sha256"]
    text = " ".join(f'{name}="{html.escape(value)}"' for name, value in attributes.items())
    return f"<a {text}>{entry['filename']}</a><br/>\n"
