"""Includes under builder/ point one way."""

import re

from oracle import ROOT

LAYERS = ["support", "archive", "fetch", "platform", "binary", "elf", "pe", "macho"]
LAYERS += ["sources", "recipe", "lock", "project", "store"]
LAYERS += ["resolve", "link", "prefix", "sandbox", "pybuild", "certify", "export", "image", "doctor"]
LAYERS += ["driver", "cli"]


def test_no_file_includes_one_from_a_layer_above_its_own():
    edges = [
        (file.relative_to(ROOT / "builder"), header)
        for file in (ROOT / "builder").rglob("*.[ch]pp")
        for header in re.findall(r'^#include "(.+)"', file.read_text(), re.MULTILINE)
        if (ROOT / "builder" / header).exists() or header.startswith("..")
    ]
    assert edges
    upward = [
        f"{file} includes {header}"
        for file, header in edges
        if LAYERS.index(header.split("/")[0]) > LAYERS.index(file.parts[0])
        or (file.parts[0], header.split("/")[0]) == ("link", "resolve")
    ]
    assert upward == []
