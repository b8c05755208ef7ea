import json
import re

from kit.redist import Mirror, component
from oracle import ask, refusal, shared_data


def test_a_variant_is_chosen_by_cuda_and_the_driver_is_never_offered(server, tmp_path):
    eleven, twelve = (component("cudnn", "9.1", {}, cuda=major) for major in ("11", "12"))
    others = [component("nvidia_driver", "550", {}), component("arm", "1", {}, platform="linux-sbsa")]
    Mirror(server).add("cudnn", "9.1", eleven, twelve, *others)
    file = tmp_path / "manifest.json"
    file.write_bytes(server.files["/compute/cudnn/redist/redistrib_9.1.json"])
    assert ask("manifest", file=file, product="cudnn", label="9.1", cuda=12) == {
        "cudnn": [f"cudnn/redist/{twelve.relative_path}", len(twelve.content), twelve.sha256]
    }
    assert ask("manifest", file=file, product="cudnn", label="9.1", cuda=13) == {}


def archives_for(manifest, product, label, cuda):
    """Goes by the file's name or the label, which say its CUDA even where the manifest has no variants."""
    found = {}
    for name, entry in manifest.items():
        if not isinstance(entry, dict) or name.startswith("nvidia_driver") or name == "cuda_compat":
            continue
        platform = entry.get("linux-x86_64") or entry.get("linux-all") or {}
        for leaf in [platform] if "sha256" in platform else platform.values():
            named = re.search(r"[_+-]cuda(\d+)[^/]*$", leaf["relative_path"] + label)
            if not named or int(named[1]) == cuda:
                found[name] = [f"{product}/redist/{leaf['relative_path']}", int(leaf["size"]), leaf["sha256"]]
    return found


def test_every_real_manifest_gives_its_archives():
    files = sorted(shared_data("redist").glob("*/redistrib_*.json"))
    assert files
    for file in files:
        product, label = file.parent.name, file.stem.removeprefix("redistrib_")
        arguments = {"file": file, "product": product, "label": label}
        if "sha256" not in file.read_text():
            assert refusal("manifest", **arguments, cuda=11).code == "unsupported"
            continue
        for cuda in (11, 12, 13):
            expected = archives_for(json.loads(file.read_text()), product, label, cuda)
            assert ask("manifest", **arguments, cuda=cuda) == expected, (file, cuda)
