"""The lock as a graph, in its first format and in its newest."""

import hashlib
import json
import re

import pytest
import yaml
from kit import conda
from kit.wheels import wheel


def as_format_1(project):
    """Sentences stand where the edges were, and one digest for the whole recipe."""
    lock = yaml.safe_load(project.lock_file.read_text())
    text = re.sub(
        r"    (because|brings):\n(      - .*\n)+|    (recipe|files): .*\n", "", project.lock_file.read_text()
    )
    head, *pins = re.split(r"  - (?=name: )", re.sub(r"  # .\n|\nend: true\n", "", text))
    wishes = hashlib.sha256(b"glibc 2.34\npackage app[time];\nsystem zone\n").hexdigest()
    text = head.replace("format: 3", "format: 1").replace(lock["recipe"], "sha256:" + wishes)
    for pin, package in zip(pins, project.resolve().json["packages"], strict=True):
        text += (
            f"  - {pin}    because:\n"
            + "".join(f"      - {json.dumps(each)}\n" for each in package["because"])
            + "\n"
        )
    project.lock_file.write_text(f"{text}count: {len(pins)}\n")


@pytest.fixture(params=[1, 3], ids="format {}".format)
def graph(request, project):
    """One package is named `recipe`, and both ecosystems have a `zone`."""
    project.index.add(
        wheel("app", "1", requires=["recipe"], extras={"time": ["zone"]}),
        wheel("recipe", "1", requires=["leaf>=1"]),
        wheel("leaf", "1", {"leaf.py": "raise SystemExit('only what the recipe asks for is imported')"}),
        wheel("zone", "1", requires=["leaf"]),
    )
    project.channel.add(conda.package("zone", "1", depends=["data"]), conda.package("data", "1"))
    project.lock("packages: ['app[time]']\nsystem: [zone]").succeeded()
    if request.param == 1:
        as_format_1(project)
    return project


def test_a_package_named_recipe_is_not_the_root(graph):
    assert graph.why("leaf").json["chain"] == [
        "recipe asks for app[time]",
        "app needs recipe",
        "recipe needs leaf>=1",
    ]
    graph.build(None, "--certify", "loaded", "--locked").healthy()


def test_edges_tell_two_packages_of_one_name_apart(graph):
    sbom = json.loads(graph.gpuenv("export", "app.yaml", "--format", "cyclonedx").succeeded().stdout)
    needs = {
        each["ref"].split("@")[0]: [ref.split("@")[0] for ref in each["dependsOn"]]
        for each in sbom["dependencies"]
    }
    assert (needs["pkg:pypi/zone"], needs["pkg:conda/zone"]) == (["pkg:pypi/leaf"], ["pkg:conda/data"])
    assert needs["recipe"] == ["pkg:conda/python", "pkg:conda/zone", "pkg:pypi/app"]


def test_a_lock_keeps_its_format_until_it_is_resolved_again(graph):
    before = graph.lock_file.read_text()
    graph.build().succeeded()
    assert graph.lock_file.read_text() == (graph.prefix / ".gpuenv/lock").read_text() == before
    graph.lock(None, "--upgrade").succeeded()
    lock = yaml.safe_load(graph.lock_file.read_text())
    assert lock["format"] == 3
    assert lock["packages"][0]["brings"][1] == {"pypi": "zone", "extra": "time", "needs": "zone"}
