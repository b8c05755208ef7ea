"""What a notebook asks of a build: the host's own releases, added packages, and a lock with no recipe."""

import pytest
from kit.wheels import wheel


@pytest.fixture
def shop(project):
    project.add_pythons("3.12.8", "3.13.1", "3.14.0")
    project.index.add(*(wheel("numpy", version) for version in ("2.0.0", "2.1.3", "2.5.0")))
    project.index.add(
        wheel("app", "1.0", requires=["numpy"], extras={"more": ["other"]}),
        wheel("other", "1.0"),
        wheel("extra", "1.0"),
    )
    return project


def chosen(result):
    return result.pins["numpy"], result.pins["python"]


@pytest.mark.parametrize("host", ["colab", "kaggle"])
def test_a_named_host_prefers_its_own_releases_unless_something_else_decides(shop, host):
    assert chosen(shop.resolve(f"packages: app\ntarget: {host}").healthy()) == ("2.1.3", "3.13.1")
    assert chosen(shop.resolve("packages: app")) == ("2.5.0", "3.14.0")
    assert chosen(shop.resolve(f"packages: [app, numpy>=2.2]\npython: '3.12'\ntarget: {host}")) == (
        "2.5.0",
        "3.12.8",
    )
    assert shop.resolve(f"packages: app\nprefer: numpy==2.0.0\ntarget: {host}").pins["numpy"] == "2.0.0"
    shop.lock(f"packages: app\ntarget: {host}").succeeded()
    assert shop.lock(None, "--upgrade", "numpy").pins["numpy"] == "2.5.0"


@pytest.mark.parametrize("target", ["colab", "host"])
def test_on_a_host_what_it_really_has_wins(shop, target):
    (shop.home / "numpy-2.0.0.dist-info").mkdir()
    there = {"PYTHONPATH": shop.home, "COLAB_RELEASE_TAG": "release"}
    assert shop.resolve(f"packages: app\ntarget: {target}", env=there).pins["numpy"] == "2.0.0"
    assert shop.resolve(None, env={"PYTHONPATH": shop.home}).pins["numpy"] != "2.0.0"


def test_with_adds_to_a_prefix_and_leaves_the_recipe_and_its_lock_alone(shop):
    shop.lock("packages: [app, numpy<2.1]").succeeded()
    lock = shop.lock_file.read_text()
    shop.index.add(wheel("app", "2.0", requires=["numpy"]))
    arguments = ("--with", "extra", "--prefix", "env", "--target", "host")
    pins = shop.build(None, *arguments).pins
    assert (pins["app"], pins["extra"], shop.lock_file.read_text()) == ("1.0", "1.0", lock)
    assert shop.build(None, *arguments).json["changed"] is False


def test_without_a_lock_what_a_prefix_has_stays_when_more_is_added(shop):
    shop.build("python: '3'", "--with", "app", "--prefix", "env").succeeded()
    shop.index.add(wheel("app", "2.0"))
    assert shop.build(None, "--with", "app", "--with", "extra", "--prefix", "env").pins["app"] == "1.0"
    assert not shop.lock_file.exists()


def test_a_lock_is_built_as_it_is_and_can_be_added_to(shop):
    pins = shop.lock("packages: ['app[more]']\noverrides: numpy==2.0.0").pins
    lock = shop.lock_file.rename(shop.folder / "alone.lock")
    text = lock.read_text()
    assert shop.build("pins: alone.lock").pins == pins
    assert shop.build().json["changed"] is False
    assert shop.build(None, "--with", "extra").pins == pins | {"extra": "1.0"}
    assert shop.build(None, "--with", "numpy==2.5.0").pins == pins | {"numpy": "2.5.0"}
    shop.lock(None, "--upgrade").failed(2, "as they are")
    shop.gpuenv("add", "extra", "--recipe", "app.yaml").failed(2, "packages")
    shop.build("pins: absent.lock").failed(2, "absent.lock")
    assert (lock.read_text(), shop.lock_file.exists()) == (text, False)
