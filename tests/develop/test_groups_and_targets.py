"""One lock for several uses and several hosts."""

import pytest
import yaml
from develop_harness import says
from kit.wheels import wheel
from project.project_harness import module, run, write
from ship.ship_harness import SITE, Layout, write_base

GROUPS = "packages: [left]\ngroups: {dev: [tool], Docs_Site: [right, base<2]}\n"
TARGETS = "packages: [left, native]\ntargets:\n  new: {glibc: '2.34'}\n  old: {glibc: '2.17'}\n"


def native(version, glibc):
    return wheel("native", version, tag=f"py3-none-manylinux_2_{glibc}_x86_64")


@pytest.mark.parametrize(
    ("flags", "more"),
    [
        ([], {"tool", "helper"}),
        (["--no-group", "dev"], set()),
        (["--group", "docs-site"], {"tool", "helper", "right"}),
    ],
)
def test_groups_are_solved_together_and_installed_on_request(shelf, flags, more):
    shelf.index.add(module("base", "", "2.0"))
    assert len(shelf.lock(GROUPS).pins) == 6
    locked = shelf.lock_file.read_text()
    shelf.lock_file.unlink()
    assert shelf.build(None, *flags).pins == dict.fromkeys({"left", "base", *more}, "1.0") | {
        "python": "3.11.9"
    }
    assert shelf.lock_file.read_text() == locked
    assert {path.stem for path in shelf.site_packages.glob("[a-z]*.py")} == {"left", "base", *more}
    assert not shelf.build(None, *flags, "--locked").json["changed"]


def test_a_groups_extra_brings_its_packages_only_with_the_group(shelf):
    shelf.index.add(wheel("app", "1", extras={"all": ["app[some]"], "some": ["middle"]}))
    assert "middle" in shelf.build("packages: [app]\ngroups: {dev: ['app[all]'], x: [left]}").pins
    assert set(shelf.build(None, "--no-group", "dev", "--locked").pins) == {"app", "python"}


def test_dev_is_not_shipped(shelf):
    write_base(shelf.folder / "base")
    shelf.build(GROUPS + "image: {base: ./base}", "--image", "out", "--prefix", ".gpuenv/app").succeeded()
    files = Layout(shelf.folder / "out").files
    assert (SITE + "left.py" in files, SITE + "tool.py" in files) == (True, False)
    assert (shelf.site_packages / "tool.py").exists()


def test_run_keeps_to_the_groups_of_the_last_build(shelf):
    shelf.build(GROUPS, "--group", "docs-site").succeeded()
    assert "Built" not in shelf.gpuenv("run", "app.yaml", "python", "-c", "import right").succeeded().stderr
    assert shelf.gpuenv("run", "app.yaml", "--no-group", "dev", "python", "-c", "import tool").status == 1


def test_a_repair_keeps_the_pins_of_the_other_groups(shelf):
    shelf.index.add(module("app", "import yaml"), module("pyyaml", top="yaml"))
    shelf.lock("packages: [app]\ngroups: {docs: [right]}").succeeded()
    shelf.index.add(module("right", "", "2.0"))
    assert "pyyaml" in shelf.build(None, "--certify", "loaded").pins
    assert shelf.lock(None, "--locked").pins["right"] == "1.0"


def test_pyproject_has_its_groups_where_the_standard_puts_them(shelf):
    text = (
        "[project]\nname = 'x'\noptional-dependencies.more = ['right']\n[tool.gpuenv]\n[dependency-groups]\n"
    )
    write(shelf, {"pyproject.toml": text + "dev = [{include-group = 'Test'}]\ntest = ['middle', 'x[more]']"})
    assert set(run(shelf, "build").pins) == {"middle", "right", "base", "python"}
    assert says(shelf, "import right; print(1)") == "1"


@pytest.mark.parametrize(
    ("flag", "known"), [("--group", "dev and docs-site"), ("--target", "under `targets`")]
)
def test_an_unknown_name_is_refused(shelf, flag, known):
    shelf.build(GROUPS, flag, "absent").failed(2, "absent", known)


def versions(project):
    lock = yaml.safe_load(project.lock_file.read_text())
    return {
        part["target"]["name"]: " ".join(
            pin["version"] for pin in part["packages"] if pin["source"] == "pypi"
        )
        for part in [lock, *lock["other-targets"]]
    }


def test_targets_share_the_newest_release_that_fits_all(shelf):
    shelf.index.add(native("1", 17), native("2", 28))
    assert shelf.build(TARGETS).json["supports"]["glibc"] == "2.34"
    assert versions(shelf) == {"new": "1.0 1.0 1", "old": "1.0 1.0 1"}
    assert "for the target old: native 2 has no wheel" in shelf.gpuenv("outdated", "app.yaml").stdout
    assert shelf.build(None, "--target", "old", "--locked").json["supports"]["glibc"] == "2.17"
    assert "Built" not in shelf.gpuenv("run", "app.yaml", "true").succeeded().stderr
    shelf.index.add(module("base", "", "2.0"), native("3", 17))
    shelf.lock(None, "--upgrade", "native").succeeded()
    assert versions(shelf) == {"new": "1.0 1.0 3", "old": "1.0 1.0 3"}


def test_targets_differ_only_where_they_must(stack):
    stack.index.add(module("left"), wheel("torch", "2.0.1"), wheel("torch", "2.8.0"))
    stack.lock("packages: [left, torch]\ntargets: {old: {driver: '470'}, new: {gpus: B200}}").succeeded()
    stack.index.add(module("left", "", "2.0"), wheel("torch", "2.9.0"))
    stack.lock(None, "--upgrade", "left").succeeded()
    pins = [stack.resolve(None, "--target", name).pins for name in ("old", "new")]
    assert [(each["left"], each["torch"]) for each in pins] == [("2.0", "2.0.1"), ("2.0", "2.8.0")]


def test_a_change_to_any_target_makes_the_lock_stale_and_a_refusal_names_it(shelf):
    shelf.index.add(native("2", 28))
    shelf.build(TARGETS.replace("2.17", "2.28")).succeeded()
    shelf.build(TARGETS, "--locked").failed(2, "stale")
    shelf.build().failed(1, "for the target old", "glibc")


@pytest.mark.parametrize(
    ("recipe", "status", "words"),
    [
        (
            "packages: [left]\ntarget: {gpus: RTX 5090, driver: '470'}",
            2,
            "the oldest driver for that GPU is 570",
        ),
        ("packages: [left]\ntarget: colab\ntargets: {a: colab}", 2, "not both"),
        ('requirements: ["a\\0b.txt"]', 2, "app.yaml:1:16: this text holds a NUL"),
        ("system: [libgl1]", 1, "conda-forge's is `libgl`"),
    ],
)
def test_a_mistake_is_told_with_its_cure(shelf, recipe, status, words):
    shelf.build(recipe).failed(status, words)
