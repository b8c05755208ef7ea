"""`tree`, `outdated` and `why`."""

from kit.wheels import wheel
from project.project_harness import module


def test_a_tree_draws_each_branch_once(shelf):
    shelf.index.add(module("app", requires=["left", "right"]))
    shelf.write("packages: [app, left]\ngroups: {dev: [middle]}")
    assert shelf.gpuenv("tree", "app.yaml").succeeded().stdout.splitlines() == [
        "app 1.0",
        "├── left 1.0",
        "│   └── base 1.0",
        "└── right 1.0",
        "    └── base 1.0",
        "left 1.0 (*)",
        "middle 1.0 [group dev]",
        "python 3.11.9",
        "(*) is drawn above",
    ]
    inverted = shelf.gpuenv("tree", "app.yaml", "--invert", "right").stdout
    assert inverted == "right 1.0\n└── app 1.0 [needs right]\n    └── the recipe [asks for app]\n"
    shelf.gpuenv("tree", "app.yaml", "absent").failed(1, "absent")


def test_libraries_are_edges_and_go_by_their_short_names(stack):
    stack.index.add(wheel("ctranslate2", "4.5.0"))
    (stack.folder / "recipe.yaml").write_text("packages: [ctranslate2]")
    assert "ctranslate2 4.5.0 [opens libcudnn.so.9" in stack.gpuenv("tree", "--invert", "cudnn").stdout
    assert "nvidia-cudnn-cu12" in stack.gpuenv("why", "cudnn").stdout
    packages = {each["name"]: each for each in stack.gpuenv("tree", "--json").json["packages"]}
    assert "nvidia-cudnn-cu12" in [edge["name"] for edge in packages["ctranslate2"]["edges"]]


def test_outdated_says_what_holds_each_package_back(shelf):
    shelf.index.add(module("app", requires=["base<2", "middle", "helper", "tool"]))
    shelf.lock("packages: [app, right==1.0]\npython: '3.11'").succeeded()
    before = shelf.lock_file.read_text()
    shelf.index.add(
        *(module(name, "", "2.0") for name in ("base", "middle", "right")), module("middle", "", "3a1")
    )
    shelf.index.add(
        module("helper", "", "2.0", requires_python=">=3.12"), module("tool", "", "2.0", requires=["base>=2"])
    )
    held = {
        each["name"]: each["held_by"]
        for each in shelf.gpuenv("outdated", "app.yaml", "--json").json["packages"]
    }
    assert "tool 2.0 needs base>=2" in held.pop("tool")[0]
    assert held == {
        "base": ["app needs base<2"],
        "helper": ["helper 2.0 needs Python >=3.12, not 3.11.9"],
        "middle": [],
        "right": ["recipe asks for right==1.0"],
    }
    assert "only the lock: gpuenv lock --upgrade middle" in shelf.gpuenv("outdated", "app.yaml").stdout
    assert shelf.lock_file.read_text() == before
