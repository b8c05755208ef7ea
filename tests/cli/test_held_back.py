"""A request is never met by going back to releases that drop what it was for."""

from kit import frameworks as fw
from kit import nvidia
from kit.wheels import wheel


def test_an_extra_is_not_dropped_by_going_back_to_before_it_existed(project):
    project.index.add(wheel("app", "1"), wheel("app", "2", extras={"gpu": ["absent"]}))
    project.resolve("packages: ['app[gpu]']").failed(1, "absent")
    assert project.resolve("packages: ['app[gpu]==1']").succeeded().pins["app"] == "1"


def test_doing_without_a_framework_that_does_not_fit_is_a_warning(project):
    project.index.add(wheel("torch", "2.5.1"), wheel("app", "1"), wheel("app", "2", requires=["torch"]))
    result = project.resolve("packages: app\ntarget: {driver: 470}").succeeded()
    assert [finding["code"] for finding in result.findings("warning")] == ["held-back"]


def test_a_release_passed_over_for_a_library_that_could_be_added_is_a_warning(project):
    project.index.add(
        wheel("novel", "1.0"), fw.native_wheel("novel", "2.0", nvidia.calls(), needs=["libodbc.so.2"])
    )
    warnings = project.lock("packages: novel").succeeded().findings("warning")
    assert [(finding["code"], "`system`" in finding["hint"]) for finding in warnings] == [("ruled-out", True)]


def test_upgrading_a_package_moves_the_pins_that_hold_it(project):
    project.index.add(wheel("lib", "1"), wheel("zed", "1", requires=["lib==1"]))
    project.lock("packages: [lib, zed]").succeeded()
    project.index.add(wheel("lib", "2"), wheel("zed", "2", requires=["lib==2"]))
    assert project.lock(None, "--upgrade", "zed").succeeded().pins["zed"] == "2"


def test_a_project_that_had_only_prereleases_at_the_date_is_usable(project):
    project.index.add(wheel("app", "1b1"), uploaded="2021-01-01T00:00:00Z")
    project.index.add(wheel("app", "1"), uploaded="2023-01-01T00:00:00Z")
    assert project.resolve("packages: app\nas-of: 2022-01-01").succeeded().pins["app"] == "1b1"


def test_the_date_does_not_keep_out_a_library_that_gpuenv_adds(project):
    project.index.add(wheel("ctranslate2", "4.7.0"))
    project.index.add(wheel("nvidia-cublas-cu12", "12.8.4.1"), uploaded="2025-01-01T00:00:00Z")
    assert (
        "nvidia-cublas-cu12" in project.resolve("packages: ctranslate2\nas-of: 2022-01-01").succeeded().pins
    )
