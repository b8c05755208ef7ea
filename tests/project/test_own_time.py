"""What is unpinned prefers the releases of the project's date."""

import datetime

import pytest
from kit.conda import package
from kit.interpreter import interpreter_files
from kit.sources import source_archive
from project_harness import commit, message, module, on, run, write


@pytest.fixture
def years(project):
    for year in range(2020, 2025):
        project.index.add(module("base", "", f"{year}.0"), **on(f"{year}-01-01"))
    return project


@pytest.fixture
def pythons(project):
    for version, year in {"3.8.20": 2019, "3.9.21": 2020, "3.10.4": 2021, "3.11.9": 2022}.items():
        timestamp = int(datetime.datetime(year, 10, 15, tzinfo=datetime.UTC).timestamp() * 1000)
        files = interpreter_files(version)
        project.channel.add(package("python", version, files, build="h0_0_cpython", timestamp=timestamp))
    return project


def test_the_date_is_that_of_the_dependency_files_and_upgrade_asks_for_todays(years):
    commit(years, "2021-06-01", {"requirements.txt": "base"})
    commit(years, "2023-06-01", {"train.py": ""})
    result = run(years, "lock")
    assert result.pins["base"] == "2021.0"
    assert "2021-06-01 (the last commit to requirements.txt)" in message(result, "inferred")
    assert run(years, "lock", "--upgrade").pins["base"] == "2024.0"
    assert run(years, "build", "--locked").pins["base"] == "2024.0"


def test_a_project_of_nightly_builds_has_a_release_of_the_date_too(project):
    for year in 2018, 2021, 2024:
        project.index.add(module("nightly", "", f"1.0a{year}"), **on(f"{year}-01-01"))
    assert project.resolve("packages: [nightly]\naround: 2022-06-01").pins["nightly"] == "1.0a2021"


def test_a_backport_that_stops_at_python_2_is_passed_over(project):
    project.index.add(module("backport"), module("backport", "", "2.0", requires_python=">=2.6, <3"))
    assert project.resolve('python: "3.11"\npackages: [backport]').pins["backport"] == "1.0"


def test_a_shallow_clone_goes_by_its_pins(years):
    years.index.add(module("pinned"), **on("2022-05-01"))
    commit(years, "2024-06-01", {"requirements.txt": "base\npinned==1.0"})
    commit(years, "2024-07-01", {"train.py": ""})
    years.execute("git", "clone", "-q", "--depth=1", years.folder.as_uri(), years.root / "clone").succeeded()
    assert run(years, "resolve", "../clone").pins["base"] == "2022.0"
    assert run(years, "resolve").pins["base"] == "2024.0"


def test_without_git_or_pins_it_is_today(years):
    write(years, {"requirements.txt": "base"})
    assert run(years, "resolve").pins["base"] == "2024.0"


def test_a_package_moves_forward_only_as_far_as_it_must_and_the_build_says_why(years):
    years.index.add(module("app", requires=["base>=2022"]), **on("2020-02-01"))
    result = years.resolve("packages: [app]\naround: 2020-06-01")
    assert result.pins["base"] == "2022.0"
    assert "base 2022.0: 2020.0 will not do, since app needs base>=2022" in message(result, "moved-forward")


def test_a_newer_package_gets_the_dependencies_of_its_own_time(years):
    years.index.add(module("app", requires=["base"]), **on("2023-02-01"))
    assert years.resolve("packages: [app==1.0]\naround: 2020-06-01").pins["base"] == "2023.0"


@pytest.mark.parametrize(
    ("tags", "python"), [((38, 39, 310), "3.10.4"), ((38, 39), "3.9.21"), ((311,), "3.11.9")]
)
def test_python_is_of_that_time_unless_the_wheels_are_for_another(pythons, tags, python):
    for version, day, each in (
        ("1.0", "2021-10-01", tags),
        ("2.0", "2022-11-01", tags[-1:] + (310,) * (len(tags) > 1)),
    ):
        wheels = [module("app", "", version, tag=f"cp{v}-cp{v}-manylinux2014_x86_64") for v in set(each)]
        pythons.index.add(*wheels, **on(day))
    assert pythons.resolve("packages: [app]\naround: 2021-12-01").pins == {"app": "1.0", "python": python}


def test_a_range_of_pythons(pythons):
    assert pythons.resolve('python: ">=3.8,<3.10"').pins == {"python": "3.9.21"}
    pythons.resolve('python: ">=4"').failed(1, "no Python >=4")


def test_a_source_archive_is_built_with_tools_of_its_time(years):
    script = "import importlib.metadata as m; result = m.version('base')"
    years.index.add(source_archive("old", "1.0", build_requires=["base"], script=script), **on("2022-03-01"))
    years.build("packages: [old]").succeeded()
    assert years.python("import old; print(old.built)") == "2022.0"


def test_but_not_with_tools_that_are_too_old_to_be_called(project):
    for year in 2011, 2019, 2024:
        project.index.add(module("tool", "", f"{year}.0"), **on(f"{year}-01-01"))
    script = "import importlib.metadata as m; result = m.version('tool')"
    project.index.add(
        source_archive("old", "1.0", build_requires=["tool"], script=script), **on("2011-03-01")
    )
    project.build("packages: [old]").succeeded()
    assert project.python("import old; print(old.built)") == "2019.0"
