import pytest
from certify_harness import build, codes, module, recipe


@pytest.fixture
def drifted(project):
    """`app` does not bound `base`, whose later release removed what it imports."""
    project.index.add(module("base", "old = 1"), module("extra"), uploaded="2021-01-01T00:00:00Z")
    project.index.add(
        module("app", "from base import old", requires=["base"]), uploaded="2022-03-04T10:00:00Z"
    )
    project.index.add(module("base", "old = 1", "1.1"), uploaded="2022-03-04T18:00:00Z")
    project.index.add(module("base", "", "2.0"), module("recent"), uploaded="2024-01-01T00:00:00Z")
    return project


def test_a_failed_import_is_repaired_as_of_the_newest_pin(drifted):
    result = build(drifted, recipe("app==1.0", "extra==1.0"))
    assert result.pins["base"] == "1.1"
    assert "drift-repaired" in codes(result, "warning")
    assert "base 2.0 -> 1.1" in result.stderr
    assert 'repaired-as-of: "2022-03-04"' in drifted.lock_file.read_text()
    assert build(drifted, None, "--locked").pins["base"] == "1.1"


def test_the_date_outlives_an_edit_but_not_an_upgrade(drifted):
    build(drifted, recipe("app==1.0")).succeeded()
    drifted.lock(recipe("app==1.0", "extra")).succeeded()
    assert "repaired-as-of" in drifted.lock_file.read_text()
    assert drifted.lock(None, "--upgrade").pins["base"] == "2.0"
    assert "repaired-as-of" not in drifted.lock_file.read_text()


def test_the_date_gives_way_to_a_package_that_came_later(drifted):
    build(drifted, recipe("app==1.0")).succeeded()
    pins = build(drifted, recipe("app==1.0", "recent")).pins
    assert (pins["base"], pins["recent"]) == ("1.1", "1.0")


def test_a_lock_is_repaired_unless_the_build_is_locked(drifted):
    drifted.lock(recipe("app==1.0")).succeeded()
    before = drifted.lock_file.read_text()
    build(drifted, None, "--locked").failed(1, code="import-failed")
    assert drifted.lock_file.read_text() == before
    assert build(drifted).pins["base"] == "1.1"


@pytest.mark.parametrize("text", [recipe("app==1.0", **{"as-of": "2024-06-01"}), recipe("app")])
def test_there_is_no_repair_with_as_of_or_without_a_pin(drifted, text):
    result = build(drifted, text).failed(1, code="import-failed")
    assert "resolving again" not in result.stderr
    assert not drifted.lock_file.exists()


def test_a_repair_that_does_not_help_reports_the_first_failure(drifted):
    hopeless = module("hopeless", "from base import never", requires=["base"])
    drifted.index.add(hopeless, uploaded="2022-01-01T00:00:00Z")
    build(drifted, recipe("hopeless==1.0")).failed(1, "never", "older dependencies did not help")
    assert list(drifted.folder.iterdir()) == [drifted.recipe]
