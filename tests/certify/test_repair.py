"""A failed check is cured by the smallest change, which the lock keeps."""

import datetime

import pytest
import yaml
from certify_harness import build, codes, module, recipe, repairs
from kit import native
from kit.conda import package
from kit.files import Executable
from kit.interpreter import interpreter_files
from kit.sources import source_archive


def on(day):
    return {"uploaded": f"{day}T10:00:00Z"}


@pytest.fixture
def drifted(project):
    """`app` does not bound `base`, whose release 2.0 dropped what it imports."""
    project.index.add(module("base", "old = 1"), module("extra"), **on("2021-01-01"))
    project.index.add(module("app", "from base import old", requires=["base", "extra"]), **on("2022-03-04"))
    for minor in range(1, 6):
        project.index.add(module("base", "old = 1", f"1.{minor}"), **on(f"2023-0{minor}-01"))
    for version in "2.0", "2.1", "2.2":
        project.index.add(module("base", "", version), **on("2024-01-01"))
    project.index.add(module("extra", "", "2.0"), module("recent"), **on("2024-01-01"))
    return project


@pytest.fixture
def dated_pythons(project):
    for version, year in {"3.10.4": 2021, "3.11.9": 2022, "3.12.1": 2023, "3.13.1": 2024}.items():
        timestamp = int(datetime.datetime(year, 10, 15, tzinfo=datetime.UTC).timestamp() * 1000)
        files = interpreter_files(version)
        project.channel.add(package("python", version, files, build="h0_0_cpython", timestamp=timestamp))
    return project


@pytest.mark.parametrize("line", ["app", "app==1.0"])
def test_the_package_that_lost_a_name_moves_to_the_nearest_release_that_has_it(drifted, line):
    result = build(drifted, recipe(line))
    assert (result.pins["base"], result.pins["extra"]) == ("1.5", "2.0")
    assert "drift-repaired" in codes(result, "warning")
    assert "kept base<=1.5 for app 1.0" in result.stderr
    (repair,) = yaml.safe_load(drifted.lock_file.read_text())["repairs"]
    assert (repair["hold"], repair["for"], repair["version"]) == ("base<=1.5", "app", "1.0")
    assert "cannot import name 'old'" in repair["reason"]

    again = build(drifted, None, "--locked", "--rebuild").healthy()
    assert again.pins["base"] == "1.5"
    assert "Trying" not in again.stderr


@pytest.mark.parametrize(
    ("source", "later"),
    [
        ("import base; base.old", ""),
        ("import base; base.old", "def __getattr__(name): raise AttributeError('that is gone')"),
        ("import base; base.old()", "def old(required): pass"),
    ],
    ids=["attribute", "module's own message", "no name to go by"],
)
def test_other_forms_of_drift_are_repaired_too(project, source, later):
    project.index.add(module("base", "def old(): pass"), **on("2021-01-01"))
    project.index.add(module("app", source, requires=["base"]), **on("2022-01-01"))
    project.index.add(module("base", later, "2.0"), **on("2024-01-01"))
    assert build(project, recipe("app")).pins["base"] == "1.0"


def test_a_package_that_is_too_new_for_a_pin_moves_back(project):
    project.index.add(module("base"), module("app", "import base", requires=["base"]), **on("2021-01-01"))
    project.index.add(module("base", "new = 1", "2.0"), **on("2023-01-01"))
    project.index.add(module("app", "from base import new", "2.0", requires=["base"]), **on("2024-01-01"))
    pins = build(project, recipe("app", "base==1.0")).pins
    assert (pins["app"], pins["base"]) == ("1.0", "1.0")


def test_a_repair_outlives_an_edit_but_not_an_upgrade_or_its_user(drifted):
    build(drifted, recipe("app")).succeeded()
    assert drifted.lock(recipe("app", "recent")).pins["base"] == "1.5"
    assert repairs(drifted) == [("hold", "base<=1.5")]
    lock = drifted.lock_file.read_text()

    for text, arguments in (None, ["--upgrade"]), (None, ["--upgrade", "base"]), (recipe("base"), []):
        drifted.lock_file.write_text(lock)
        drifted.lock(text, *arguments).succeeded()
        assert repairs(drifted) == []


def test_a_repair_gives_way_to_a_new_line_of_the_recipe(drifted):
    build(drifted, recipe("app")).succeeded()
    assert drifted.lock(recipe("app", "base>=2")).pins["base"] == "2.2"


def test_the_date_of_an_older_lock_is_kept_until_it_stands_in_the_way(drifted):
    drifted.lock(recipe("app", **{"as-of": "2022-03-04"})).succeeded()
    text = drifted.lock_file.read_text().replace("target:", 'repaired-as-of: "2022-03-04"\ntarget:')
    drifted.lock_file.write_text(text)
    assert drifted.lock(recipe("app")).pins["base"] == "1.0"
    assert "repaired-as-of" in drifted.lock_file.read_text()
    assert drifted.lock(recipe("app", "recent")).pins["base"] == "1.0"
    assert "repaired-as-of" not in drifted.lock_file.read_text()


def test_a_lock_is_repaired_unless_the_build_is_locked(drifted):
    drifted.lock(recipe("app")).succeeded()
    before = drifted.lock_file.read_text()
    refused = build(drifted, None, "--locked").failed(1, "--locked forbids a repair", code="import-failed")
    assert refused.hints.startswith("a guess")
    assert drifted.lock_file.read_text() == before
    assert build(drifted).pins["base"] == "1.5"


@pytest.mark.parametrize(
    "text", [recipe("app", "base>=2"), recipe("app", "base==2.2"), recipe("app", overrides=["base==2.2"])]
)
def test_a_pin_never_moves_and_the_hint_has_been_tried(drifted, text):
    result = build(drifted, text).failed(1, "is pinned, so it was not moved", code="import-failed")
    assert result.hints.startswith("with `base==1.5` in place of `base")
    assert result.hints.endswith("this check passed")
    assert list(drifted.folder.iterdir()) == [drifted.recipe]
    build(drifted, recipe("app", "base==1.5")).healthy()


def test_what_nothing_cures_is_reported_with_what_was_tried(drifted):
    drifted.index.add(module("hopeless", "from base import never", requires=["base"]), **on("2022-01-01"))
    result = build(drifted, recipe("hopeless")).failed(1, "never", "trying base did not help")
    assert result.hints.startswith("a guess")
    assert list(drifted.folder.iterdir()) == [drifted.recipe]


def test_a_command_of_the_recipe_is_not_repaired(drifted):
    text = recipe("base", check={"run": ["python -c 'from base import old'"]})
    assert "Trying" not in build(drifted, text).failed(1, code="check-failed").stderr


@pytest.mark.parametrize(("count", "status"), [(8, 0), (9, 1)])
def test_repairs_follow_each_other_for_eight_rounds(project, count, status):
    names = [f"base{number}" for number in range(count)]
    source = "\n".join(f"from {name} import old" for name in names)
    project.index.add(*(module(name, "old = 1") for name in names), **on("2021-01-01"))
    project.index.add(module("app", source, requires=names), **on("2022-01-01"))
    project.index.add(*(module(name, "", "2.0") for name in names), **on("2024-01-01"))
    result = build(project, recipe("app"))
    assert (result.status, "stops after 8 rounds" in result.stderr) == (status, bool(status))


def test_a_well_known_module_is_added_at_a_release_that_has_it(project):
    project.index.add(
        module("app", "import pkg_resources"),
        module("setuptools", version="80.9", files={"pkg_resources.py": ""}),
        module("setuptools", version="82.0"),
    )
    result = build(project, recipe("app"))
    assert result.pins["setuptools"] == "80.9"
    assert "undeclared-added" in codes(result, "warning")
    assert repairs(project) == [("add", "setuptools<81")]
    assert "app imports setuptools<81" in project.gpuenv("why", "app.yaml", "setuptools").stdout


@pytest.mark.parametrize(("said", "is_added"), [("error", True), ("'another fault'", False)])
def test_a_suppressed_cause_counts_only_if_its_message_is_passed_on(project, said, is_added):
    source = f"try:\n    import six\nexcept ImportError as error:\n    raise RuntimeError({said}) from None"
    project.index.add(module("app", source), module("six"))
    project.build(recipe("app"), "--certify", "loaded")
    assert any(name.startswith("six") for name in project.downloads()) == is_added


def test_a_package_is_not_guessed_from_a_modules_name_nor_added_against_exclude(project):
    project.index.add(
        module("one", "import obscure"), module("two", "import six"), *map(module, ["obscure", "six"])
    )
    for text in recipe("one"), recipe("two", exclude=["six"]):
        assert (
            build(project, text).failed(1, code="import-failed").hints.startswith("a guess: add the package")
        )
    assert not [name for name in project.downloads() if name.startswith(("obscure", "six"))]


# Every label holds one interpreter, and none has the module.
NEEDS_OLD_PYTHON = "if 'python3.13' in __file__: import imghdr"


def test_a_module_that_left_python_takes_an_older_one_unless_python_is_pinned(dated_pythons):
    project = dated_pythons
    project.index.add(module("app", NEEDS_OLD_PYTHON), **on("2025-01-01"))
    refused = build(project, recipe("app", python="3.13")).failed(1, '`python: "3.13"`', "is pinned")
    assert refused.hints.startswith('with `python: "3.12"` in place of')
    assert build(project, recipe("app")).pins["python"] == "3.12.1"
    assert repairs(project) == [("python", "3.12")]


def test_python_is_no_newer_than_a_packages_own_time(dated_pythons):
    project = dated_pythons
    project.index.add(module("old"), **on("2023-01-01"))
    project.index.add(module("new"), module("picky", requires_python=">=3.12"), **on("2025-01-01"))
    assert project.resolve(recipe("new")).pins["python"] == "3.13.1"
    assert project.resolve(recipe("new", "old")).pins["python"] == "3.11.9"
    assert project.resolve(recipe("picky", "old")).pins["python"] == "3.12.1"
    assert project.resolve(recipe("old", python="3.13")).pins["python"] == "3.13.1"


def test_a_source_package_that_fails_on_a_new_python_gets_an_older_one(dated_pythons):
    project = dated_pythons
    script = "import sys\nassert 'python3.13' not in str(sys.path), 'too new'"
    project.index.add(source_archive("app", "1.0", script=script), **on("2025-01-01"))
    project.index.add(source_archive("never", "1.0", script="raise SystemExit('broken')"), **on("2025-01-01"))
    build(project, recipe("app", python="3.13")).failed(1, "too new", code="build-failed")
    build(project, recipe("never")).failed(1, "broken", "an older Python did not help")
    assert build(project, recipe("app")).pins["python"] == "3.12.1"
    assert repairs(project) == [("python", "3.12")]


@pytest.fixture
def with_portaudio(project):
    library = native.for_any_glibc(native.library(soname="libportaudio.so.2"))
    project.channel.add(package("portaudio", "19.7", {"lib/libportaudio.so.2": library}))
    return project


@pytest.mark.parametrize(
    "source",
    [
        "import ctypes.util\nif not ctypes.util.find_library('portaudio'): raise OSError('not found')",
        "import ctypes\nctypes.CDLL('libportaudio.so.2')",
        "from ctypes.util import find_library\nfound = find_library('portaudio')",
    ],
    ids=["find_library", "CDLL", "does without"],
)
def test_a_library_that_python_code_looks_for_is_brought(with_portaudio, source):
    project = with_portaudio
    project.index.add(module("app", source))
    assert build(project, recipe("app")).pins["portaudio"] == "19.7"
    assert repairs(project) == [("bring", "portaudio")]
    found = project.python("import ctypes.util as util; print(util.find_library('portaudio'))")
    assert found == str(project.prefix / "lib/libportaudio.so.2")


def test_find_library_still_finds_what_only_the_host_has(project):
    project.index.add(module("app"))
    project.build(recipe("app")).succeeded()
    script = "from ctypes.util import find_library as find; print(find('m'), find('absent'))"
    assert project.python(script) == "libm.so.6 None"


def test_a_program_that_python_code_looks_for_is_brought_unless_it_is_excluded(project):
    project.channel.add(package("ffmpeg", "7.1", {"bin/ffmpeg": Executable("#!/bin/sh\n")}))
    source = "import os\nfound = any(os.path.isfile(f'{each}/ffmpeg') for each in os.get_exec_path())"
    project.index.add(module("app", source))
    assert "ffmpeg" not in build(project, recipe("app", exclude=["ffmpeg"])).pins
    assert build(project, recipe("app")).pins["ffmpeg"] == "7.1"
    assert "looks for the program ffmpeg" in project.lock_file.read_text()


def test_a_companion_that_was_uploaded_just_after_its_user_is_tried_first(project):
    """The error names nothing, and is the same for a release that is too old."""
    source = "import base\nif base.number != 2:\n    raise RuntimeError('another release')"
    project.index.add(module("base", "number = 1"), **on("2022-01-01"))
    project.index.add(module("app", source, requires=["base"]), **on("2022-03-04"))
    project.index.add(module("base", "number = 2", "2.0"), uploaded="2022-03-04T10:05:00Z")
    project.index.add(module("base", "number = 3", "3.0"), **on("2024-01-01"))
    assert build(project, recipe("app==1.0")).pins["base"] == "2.0"
