"""A mirror of NVIDIA's redistributable archives.

mirror = Mirror(server)
mirror.add("cuda", "12.4.1", component("cuda_cudart", "12.4.127", {"lib/libcudart.so.12": library}))
"""

import hashlib
import json
from dataclasses import dataclass

from .files import Files, tar
from .server import Server


@dataclass(frozen=True)
class Component:
    name: str
    version: str
    cuda: str | None
    platform: str
    filename: str
    content: bytes

    @property
    def relative_path(self) -> str:
        return f"{self.name}/{self.platform}/{self.filename}"

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.content).hexdigest()


def component(name, version, files: Files, *, cuda: str | None = None, platform="linux-x86_64") -> Component:
    """`cuda` is the major version of a component that comes in variants, as cuDNN does."""
    stem = f"{name}-{platform}-{version}{f'_cuda{cuda}' if cuda else ''}-archive"
    members = {"LICENSE": f"The licence of {name}.\n", **files}
    content = tar({f"{stem}/{path}": member for path, member in members.items()}, "xz")
    return Component(name, version, cuda, platform, f"{stem}.tar.xz", content)


class Mirror:
    """`url` is the folder above cuda/redist/."""

    def __init__(self, server: Server, path="/compute"):
        self.server, self.path, self.url = server, path, server.url + path
        self._manifests: dict[tuple[str, str], dict] = {}

    def file_path(self, product: str, component: Component) -> str:
        """The key of this file in the server's faults and log."""
        return f"{self.path}/{product}/redist/{component.relative_path}"

    def add(self, product: str, label: str, *components: Component):
        header = {"release_date": "2024-01-01", "release_label": label, "release_product": product}
        manifest = self._manifests.setdefault((product, label), header)
        for item in components:
            self.server.put(self.file_path(product, item), item.content)
            entry = manifest.setdefault(
                item.name, {"name": item.name, "license": "EULA", "version": item.version}
            )
            leaf = {
                "relative_path": item.relative_path,
                "sha256": item.sha256,
                "md5": hashlib.md5(item.content).hexdigest(),
                "size": str(len(item.content)),
            }
            if item.cuda:
                entry["cuda_variant"] = sorted({*entry.get("cuda_variant", []), item.cuda})
                entry.setdefault(item.platform, {})[f"cuda{item.cuda}"] = leaf
            else:
                entry[item.platform] = leaf
        path = f"{self.path}/{product}/redist/redistrib_{label}.json"
        self.server.put(path, json.dumps(manifest), "application/json")
