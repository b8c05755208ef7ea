"""What a recipe's keys and the packages' metadata do to the pins."""

import pytest
from kit import conda
from kit import frameworks as fw
from kit.nvidia import all_conda_packages, all_wheels
from kit.wheels import Index, wheel


def python(version):
    return conda.package("python", version, build="h0_0_cpython")


def others(result) -> str:
    return " ".join(f"{name}={version}" for name, version in result.pins.items() if name != "python")


@pytest.mark.parametrize(
    ("marker", "holds"),
    [
        ("python_version < '3.11'", True),
        ("python_full_version == '3.10.16'", True),
        ("python_version >= '3.11'", False),
        ("sys_platform == 'linux' and platform_machine == 'x86_64'", True),
        ("platform_system == 'Windows' or implementation_name == 'pypy'", False),
        ("extra == 'gpu'", False),
    ],
)
def test_markers_are_evaluated_for_the_target(project, marker, holds):
    project.channel.add(python("3.10.16"))
    project.index.add(wheel("a", "1", requires=[f"b; {marker}"]), wheel("b", "1"), wheel("c", "1"))
    result = project.resolve(f"python: 3.10\npackages:\n  - a\n  - c; {marker}")
    assert others(result) == ("a=1 b=1 c=1" if holds else "a=1")


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("packages: a", "a=2 b=2"),
        ("packages: a[Fast_Path]", "a=2 b=2 c=1"),
        ("packages: a\nas-of: 2023-06-01", "a=1 b=1"),
        ("packages: a\noverrides: b<2", "a=2 b=1"),
        ("packages: a\noverrides: c==1", "a=2 b=2"),
        ("packages: a\nexclude: B", "a=2"),
        ("packages: [a, b<2]", "a=1 b=1"),
    ],
)
def test_extras_as_of_overrides_and_exclude_shape_the_pins(project, lines, expected):
    project.index.add(wheel("a", "1", requires=["b"]), wheel("b", "1"), wheel("c", "1"))
    newer = wheel("a", "2", requires=["b>=2"], extras={"fast-path": ["c"]})
    project.index.add(newer, wheel("b", "2"), uploaded="2024-01-01T00:00:00Z")
    assert others(project.resolve(lines)) == expected


def test_an_unknown_extra_is_a_warning_that_names_the_nearest(project):
    project.index.add(wheel("a", "1", extras={"cuda12": []}))
    (warning,) = project.resolve("packages: a[cuda-12]").succeeded().findings("warning")
    assert "cuda12" in warning["hint"]


@pytest.mark.parametrize(
    ("releases", "expected"),
    [
        ([{}], ("3.13.1", "1")),
        ([{"tag": "cp311-cp311-manylinux2014_x86_64"}], ("3.11.9", "1")),
        ([{}, {"tag": "cp312-cp312-manylinux2014_x86_64"}], ("3.12.8", "2")),
        ([{}, {"requires_python": ">=3.15"}], ("3.13.1", "1")),
        ([{}, {"tag": "py3-none-manylinux_2_39_x86_64"}], ("3.13.1", "1")),
    ],
)
def test_an_omitted_python_is_the_newest_that_fits(project, releases, expected):
    project.channel.add(python("3.12.8"), python("3.13.1"), python("3.14.0rc1"))
    project.index.add(*(wheel("a", str(number), **options) for number, options in enumerate(releases, 1)))
    pins = project.resolve("packages: a").pins
    assert (pins["python"], pins["a"]) == expected


@pytest.mark.parametrize(
    ("recipe", "release", "words"),
    [
        ("python: 3.11", wheel("a", "1", requires_python=">=3.12"), [">=3.12", "3.11"]),
        ("python: 3.11", wheel("a", "1", tag="cp38-cp38-manylinux2014_x86_64"), ["3.8", "3.11"]),
        ("python: 3.11", wheel("a", "1", tag="py3-none-manylinux_2_39_x86_64"), ["2.39", "glibc"]),
        ("as-of: 2019-01-01", wheel("a", "1"), ["as-of"]),
        ("python: 3.99", wheel("a", "1"), ["3.99", "3.11"]),
        ("python: 2.7", wheel("a", "1"), ["3.6"]),
    ],
    ids=["requires-python", "abi", "glibc", "as-of", "future python", "old python"],
)
def test_a_refusal_says_why_no_release_fits(project, recipe, release, words):
    project.index.add(release)
    project.resolve(f"packages: a\n{recipe}").failed(1, *words)


@pytest.mark.parametrize(
    ("indexes", "expected"),
    [
        ("[{url}/one]", "a=1 b=1 c=3"),
        ("[{url}/two, {url}/one]", "a=2 b=2 c=3"),
        ("[{url}/one, {{url: {url}/two, packages: [b]}}]", "a=1 b=2 c=3"),
        ("[{{url: {url}/two, packages: [b]}}]", "a=3 b=2 c=3"),
    ],
)
def test_a_package_comes_from_the_index_named_for_it_or_the_first_that_has_it(project, indexes, expected):
    Index(project.server, "/one").add(wheel("a", "1"), wheel("b", "1"))
    Index(project.server, "/two", as_html=True, metadata_files=False).add(wheel("a", "2"), wheel("b", "2"))
    project.index.add(*(wheel(name, "3") for name in "abc"))
    assert (
        others(project.resolve("packages: [a, b, c]\nindexes: " + indexes.format(url=project.server.url)))
        == expected
    )


def test_metadata_is_that_of_the_chosen_wheel(project):
    project.index.add(wheel("a", "1", requires=["absent"], tag="cp311-cp311-win_amd64"))
    project.index.add(
        wheel("a", "1", requires=["b"], tag="cp311-cp311-manylinux2014_x86_64"), wheel("b", "1")
    )
    assert others(project.resolve("packages: a")) == "a=1 b=1"


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("system: bound", "bound=1"),
        ("system: [bound, lib]", "bound=1 lib=1.9"),
        ("system: lib", "lib=1.10"),
        ("system: lib=1.9", "lib=1.9"),
        ("system: featured", "featured=1"),
        ("system: featured>=2", "featured=2"),
        ("system: modern", "modern=2"),
        ("system: modern\ntarget: {glibc: 2.17}", "modern=1"),
        ("system: modern\ntarget: {glibc: 2.39}", "modern=3"),
        ("system: gpu\ntarget: {driver: 470}", "gpu=1"),
        ("system: gpu\ntarget: {driver: 550}", "gpu=2"),
    ],
)
def test_constrains_track_features_and_virtual_packages_shape_condas_pins(project, lines, expected):
    project.channel.add(
        conda.package("bound", "1", constrains=["lib <1.10"]),
        conda.package("lib", "1.9"),
        conda.package("lib", "1.10"),
        conda.package("featured", "1"),
        conda.package("featured", "2", track_features="debug"),
        conda.package("modern", "1", depends=["__linux", "__unix"]),
        conda.package("modern", "2", depends=["__glibc >=2.28,<3.0.a0"]),
        conda.package("modern", "3", depends=["__glibc >=2.39"]),
        conda.package("modern", "4", depends=["__win"]),
        conda.package("gpu", "1", depends=["__cuda >=11"]),
        conda.package("gpu", "2", depends=["__cuda >=12"]),
    )
    result = project.resolve(lines)
    assert others(result) == expected
    assert "python" not in result.pins


def test_a_python_project_never_comes_from_both_ecosystems(project):
    files = {"site-packages/numpy/__init__.py": "", "site-packages/numpy-1.26.4.dist-info/METADATA": ""}
    project.channel.add(conda.package("numpy", "1.26.4", files, noarch="python", depends=["python"]))
    project.channel.add(conda.package("viewer", "1", depends=["numpy"]))
    project.index.add(wheel("numpy", "2.1.0"))
    project.resolve("packages: numpy\nsystem: viewer").failed(1, "numpy", "viewer", "conda")


def test_a_c_library_and_a_python_project_may_share_a_name(project):
    project.channel.add(conda.package("zstd", "1.5.7"))
    project.index.add(wheel("zstd", "1.5.6"))
    packages = project.resolve("packages: zstd\nsystem: zstd").succeeded().json["packages"]
    assert {each["source"] for each in packages if each["name"] == "zstd"} == {"conda", "pypi"}


def test_a_refusal_over_cuda_reads_as_cause_then_cure(project):
    project.channel.add(*all_conda_packages())
    project.index.add(fw.tensorflow("2.4.0"), *all_wheels())
    assert project.resolve('name: app\npython: 3.11\npackages: [tensorflow==2.4.0]\ncuda: "11.1"').stderr == (
        "error: tensorflow 2.4.0 cannot run on CUDA 11.1 (app.yaml:4)\n"
        "  it opens libcusolver.so.10, and CUDA 11.1 provides libcusolver.so.11\n"
        "  the recipe asks for tensorflow==2.4.0 (app.yaml:3)\n"
        'hint: use `cuda: "11.0"`, or remove `cuda` to let gpuenv choose\n'
    )


def test_a_refusal_over_pins_shows_the_chain_and_the_nearest_pins_that_resolve(project):
    project.index.add(wheel("a", "1", requires=["c<2"]), wheel("a", "2", requires=["c>=2"]))
    project.index.add(wheel("b", "1", requires=["c>=2"]), wheel("c", "1"), wheel("c", "2"))
    assert project.resolve("packages:\n  - a==1\n  - b").stderr == (
        "error: a==1 and b cannot be installed together\n"
        "  the recipe asks for a==1 (app.yaml:2)\n"
        "  a 1 needs c<2\n"
        "  the recipe asks for b (app.yaml:3)\n"
        "  b 1 needs c>=2\n"
        "hint: use `a==2`\n"
    )


def test_a_long_walk_fetches_ahead_what_the_walked_package_pins(project):
    for minor in range(100):
        limit = "transport>=2" if minor > 60 else "transport"
        project.index.add(wheel("core", f"1.{minor}", requires=[limit]))
        project.index.add(wheel("client", f"1.{minor}", requires=[f"core==1.{minor}"]))
    project.index.add(wheel("transport", "1"), wheel("transport", "2"))
    result = project.resolve("packages: [client, transport<2]").succeeded()
    assert others(result) == "client=1.60 core=1.60 transport=1"
    fetched = {request.path for request in project.server.requests(".metadata") if "/core-" in request.path}
    # The solver reads 40 of them. Fetching ahead may cost as much again, and no more.
    assert 40 < len(fetched) <= 80


@pytest.mark.parametrize(
    ("wanted", "expected"),
    [
        ("<2", "1.5+local"),
        ("<=1.5", "1.5+local"),
        (">1,<1.5", "1.1"),
        (">=1,<1.1", "1.post1"),
        (">=1,<=1", "1"),
        ("<3,!=2,!=1.5", "1.1"),
    ],
)
def test_bounds_cut_a_list_of_releases_where_pep_440_has_it(project, wanted, expected):
    project.index.add(*(wheel("a", v) for v in ("0.9", "1", "1.post1", "1.1", "1.5+local", "2rc1", "2", "3")))
    assert others(project.resolve(f"packages: ['a{wanted}']").succeeded()) == f"a={expected}"
