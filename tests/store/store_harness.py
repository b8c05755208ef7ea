from pathlib import Path

import pytest
from kit import conda, redist, wheels
from oracle import Refusal, ask


class Shop:
    """Publishes archives of the package `app`, and fetches them into one store."""

    def __init__(self, server, cache):
        self.server, self.cache = server, cache

    def publish(self, kind, files, **options) -> dict:
        if kind == ".whl":
            built = wheels.wheel("app", "1", files, **options)
            (source := wheels.Index(self.server, "/all")).add(built)
            self.path, folder = source.file_path(built), ""
        elif kind == ".tar.xz":
            built = redist.component("app", "1", files, **options)
            (source := redist.Mirror(self.server, "/all")).add("cuda", "12", built)
            self.path, folder = source.file_path("cuda", built), "cuda/redist/app/linux-x86_64"
        else:
            built = conda.package("app", "1", files, extension=kind, **options)
            (source := conda.Channel(self.server, "/all")).add(built)
            self.path, folder = source.file_path(built), built.record["subdir"]
        size = len(built.content)
        return {"name": "app", "index": folder, "file": built.filename, "sha256": built.sha256, "size": size}

    def publish_tar(self, content) -> dict:
        self.server.put("/all/noarch/app-1-0.tar.bz2", content)
        return {"name": "app", "index": "noarch", "file": "app-1-0.tar.bz2"}

    def fetch_all(self, artifacts, **options):
        return ask("store", url=self.server.url + "/all", cache=self.cache, artifacts=artifacts, **options)

    def fetch(self, artifact, **options):
        return self.fetch_all([artifact], **options)[0]

    def refuses(self, artifact, code):
        with pytest.raises(Refusal) as caught:
            self.fetch(artifact)
        assert (caught.value.code, caught.value.status) == (code, 3)
        assert artifact["file"] in caught.value.message
        left = [path for path in (self.cache / "store").rglob("*") if "locks" not in path.parts[-2:]]
        assert {path.name for path in left} <= {"v1", "partial"}
        return caught.value.message


def stored(entry, ending) -> Path:
    (member,) = (file["member"] for path, file in entry["files"].items() if path.endswith(ending))
    return Path(entry["root"]) / member
