"""Level `loaded` goes further than a package's top module."""

import json

import pytest
from certify_harness import TAG, build, codes, module, recipe, repairs, statuses
from kit import native
from kit.wheels import wheel


def knows(project, **use):
    folder = project.root / "knowledge"
    folder.mkdir()
    (folder / "uses.yaml").write_text(json.dumps({"first-use": [{"names": "app", **use}]}))
    project.env["GPUENV_RECIPES"] = str(folder)


def importing(name, other):
    """An extension that imports `other` as it starts."""
    source = f"""
void* PyImport_ImportModule(const char*);
void* PyModule_Create2(void*, int);
static struct {{ long references; void* base[4]; const char* name; void* rest[7]; }}
    self = {{1, {{0}}, "{name}"}};
void* PyInit_{name}(void) {{ return PyImport_ImportModule("{other}") ? PyModule_Create2(&self, 3) : 0; }}
"""
    return native.library(source)


@pytest.fixture
def breaks_late(project):
    """`app` imports, and its function fails beside `base` 2.0."""
    source = "def work():\n    from base import old\n"
    source += "def __getattr__(name):\n    return work() if name == 'Lazy' else 0"
    project.index.add(module("base", "old = 1"), uploaded="2021-01-01T00:00:00Z")
    project.index.add(module("app", source, requires=["base"]), uploaded="2022-01-01T00:00:00Z")
    project.index.add(module("base", "", "2.0"), uploaded="2024-01-01T00:00:00Z")
    return project


@pytest.mark.parametrize(
    ("use", "check"),
    [({"python": "import app; app.work()"}, "use app"), ({"lazy": ["app:Lazy"]}, "lazy names of app")],
)
def test_a_failure_at_first_use_is_repaired(breaks_late, use, check):
    knows(breaks_late, **use)
    result = build(breaks_late, recipe("app"))
    assert (result.pins["base"], statuses(result)[check]) == ("1.0", "passed")
    assert f"`{check}` failed" in breaks_late.lock_file.read_text()


def test_a_first_use_is_only_for_the_releases_that_it_names(breaks_late):
    knows(breaks_late, python="import app; app.work()", versions=">=2")
    assert "use app" not in statuses(build(breaks_late, recipe("app")).healthy())


def test_a_compiled_module_that_the_top_one_leaves_alone_is_imported(project):
    files = {"app/__init__.py": "", "app/_core.so": importing("_core", "numpy")}
    project.index.add(wheel("app", "1.0", files, tag=TAG), module("numpy"))
    knows(project, lazy=["app._core"])
    result = build(project, recipe("app"))
    assert "numpy" in result.pins
    assert statuses(result)["compiled modules of app"] == "passed"


def test_a_package_of_which_no_compiled_module_starts_is_refused(project):
    files = {"app/__init__.py": "", "app/bad.py": "raise ValueError('size changed')"}
    project.index.add(wheel("app", "1.0", files | {"app/_core.so": importing("_core", "app.bad")}, tag=TAG))
    build(project, recipe("app")).failed(1, "compiled modules of app", "size changed")


def test_an_optional_compiled_module_is_only_a_note(project):
    files = {
        "app/__init__.py": "",
        "app/_core.so": native.extension("_core"),
        "app/_qt.so": importing("_qt", "qt"),
    }
    project.index.add(wheel("app", "1.0", files, tag=TAG))
    result = build(project, recipe("app")).healthy()
    assert "part-failed" in codes(result, "note")


@pytest.mark.parametrize(("source", "held"), [("from base import old", "1.0"), ("import base.inside", "2.0")])
def test_one_compiled_module_counts_only_when_it_needs_a_name_that_was_dropped(project, source, held):
    files = {"app/__init__.py": "", "app/_core.so": native.extension("_core"), "app/helper.py": source}
    files["app/_rare.so"] = importing("_rare", "app.helper")
    project.index.add(module("base", "old = 1"), uploaded="2021-01-01T00:00:00Z")
    project.index.add(wheel("app", "1.0", files, requires=["base"], tag=TAG), uploaded="2022-01-01T00:00:00Z")
    project.index.add(module("base", "", "2.0"), uploaded="2024-01-01T00:00:00Z")
    assert build(project, recipe("app")).pins["base"] == held


def test_drift_behind_the_driver_is_found_with_a_stand_in(project):
    driver = native.library("int cuInit(int flags) { return 0; }", soname="libcuda.so.1")
    core = native.extension("_core", "int cuInit(int); int value(void) { return cuInit(0); }", needs=[driver])
    source = "from . import _core\nassert _core.value() == 100\nfrom base import old"
    files = {"app/__init__.py": source, "app/_core.so": core}
    project.index.add(module("base", "old = 1"), uploaded="2021-01-01T00:00:00Z")
    project.index.add(wheel("app", "1.0", files, requires=["base"], tag=TAG), uploaded="2022-01-01T00:00:00Z")
    project.index.add(module("base", "", "2.0"), uploaded="2024-01-01T00:00:00Z")
    if project.execute("/usr/bin/python3", "-c", "import ctypes; ctypes.CDLL('libcuda.so.1')").status == 0:
        pytest.skip("this machine has a driver")

    result = build(project, recipe("app")).succeeded()
    assert repairs(project) == [("hold", "base<=1.0")]
    check = result.json["certificate"]["checks"][0]
    assert (check["name"], check["status"], check["stand_in_driver"]) == ("import app", "passed", True)
    assert "stand-in-driver" in codes(result, "note")
    assert not list(project.prefix.rglob("libcuda.so*"))
