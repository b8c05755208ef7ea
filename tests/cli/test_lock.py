"""What a lock holds, when it is reused, and that a failure changes nothing."""

import re

import pytest
import yaml
from kit.project import snapshot
from kit.server import Fault
from kit.wheels import Index, wheel

RECIPE = "packages: [zeta, app]\n"


def release(version):
    return [wheel("app", version, requires=["lib"]), wheel("lib", version), wheel("zeta", version)]


@pytest.fixture
def locked(project):
    """Locked at 1.0, after which 2.0 of everything came out."""
    project.index.add(*release("1.0"))
    project.lock(RECIPE).succeeded()
    project.index.add(*release("2.0"), wheel("extra", "1.0"))
    project.server.log.clear()
    return project


def versions(result):
    return " ".join(result.pins[name] for name in ("app", "lib", "zeta"))


def test_a_lock_is_sorted_and_names_each_archive_and_its_reason(locked):
    lock = yaml.safe_load(locked.lock_file.read_text())
    assert (lock["format"], lock["target"]) == (3, {"glibc": "2.34"})
    assert re.fullmatch("sha256:[0-9a-f]{64}", lock["recipe"])
    assert [each["name"] for each in lock["packages"]] == ["app", "lib", "python", "zeta"]
    lib = wheel("lib", "1.0")
    assert re.fullmatch("[0-9a-f]{64}", lock["packages"][1].pop("files"))
    assert lock["packages"][1] == {
        "name": "lib",
        "version": "1.0",
        "source": "pypi",
        "file": lib.filename,
        "size": len(lib.content),
        "sha256": lib.sha256,
    }
    assert lock["packages"][0]["because"] == [{"asks": "app"}]
    assert lock["packages"][0]["brings"] == [{"pypi": "lib", "needs": "lib"}]


@pytest.mark.parametrize("flags", [[], ["--locked"], ["--offline"]])
def test_a_second_build_reuses_the_lock_with_no_network(locked, flags):
    before = locked.lock_file.read_bytes()
    assert versions(locked.build(None, *flags)) == "1.0 1.0 1.0"
    assert (locked.server.log, locked.lock_file.read_bytes()) == ([], before)


def test_comments_and_layout_do_not_make_a_lock_stale(locked):
    assert (
        versions(locked.lock("# mine\r\npackages:\r\n  - zeta\r\n  - app\r\n", "--locked")) == "1.0 1.0 1.0"
    )


def test_a_lock_works_through_another_mirror(locked):
    other = Index(locked.server, "/other", as_html=True)
    other.add(*release("1.0"))
    env = {"GPUENV_INDEX_URL": other.url, "GPUENV_CACHE_DIR": locked.root / "cold"}
    assert versions(locked.build(None, "--locked", env=env)) == "1.0 1.0 1.0"
    assert not any(request.path.startswith("/simple") for request in locked.server.log)


@pytest.mark.parametrize(
    ("recipe", "flags", "expected"),
    [
        ("packages: [zeta, app, extra]", [], "1.0 1.0 1.0"),
        ("packages: [zeta, app>=2, extra]", [], "2.0 1.0 1.0"),
        (RECIPE, ["--upgrade"], "2.0 2.0 2.0"),
        (RECIPE, ["--upgrade", "LIB"], "1.0 2.0 1.0"),
        (RECIPE, ["--upgrade", "app", "zeta"], "2.0 1.0 2.0"),
    ],
)
def test_pins_move_only_when_they_must_or_are_told_to(locked, recipe, flags, expected):
    assert versions(locked.lock(recipe, *flags)) == expected
    assert versions(locked.lock(None, "--locked")) == expected


def test_an_edited_recipe_keeps_its_python_and_drops_what_is_no_longer_wanted(locked):
    locked.add_pythons("3.11.10", "3.12.8")
    assert locked.lock("packages: [zeta]").pins == {"python": "3.11.9", "zeta": "1.0"}


def test_upgrading_a_package_that_is_not_locked_is_bad_usage(locked):
    locked.lock(None, "--upgrade", "absent").failed(2, "absent")


def test_locked_fails_on_a_stale_or_missing_lock(locked):
    before = locked.lock_file.read_bytes()
    locked.build("packages: [app]", "--locked").failed(2, "stale", "gpuenv lock")
    assert locked.lock_file.read_bytes() == before
    locked.lock_file.unlink()
    locked.build(None, "--locked").failed(2, "no lock")
    assert not locked.lock_file.exists() and not locked.prefix.exists()


def test_locked_never_rewrites_the_lock_even_with_upgrade(locked):
    before = locked.lock_file.read_bytes()
    locked.lock(None, "--locked", "--upgrade").failed(2, "--locked", "--upgrade")
    assert locked.lock_file.read_bytes() == before


def test_offline_with_an_empty_cache_fails_and_touches_no_network(locked):
    locked.build(None, "--offline", env={"GPUENV_CACHE_DIR": locked.root / "cold"}).failed(3, "offline")
    assert locked.server.log == []


def test_a_hash_that_the_index_lacks_is_computed_and_guards_later_downloads(project):
    index, app = Index(project.server, hashes=False, sizes=False), wheel("app", "1.0", {"app.py": "1"})
    index.add(app)
    (warning,) = project.lock("packages: app").succeeded().findings("warning")
    assert "computed" in warning["message"] and app.filename in warning["message"]
    entry = yaml.safe_load(project.lock_file.read_text())["packages"][0]
    assert (entry["sha256"], entry["size"]) == (app.sha256, len(app.content))
    index.add(wheel("app", "1.0", {"app.py": "2"}))
    project.build(env={"GPUENV_CACHE_DIR": project.root / "cold"}).failed(3, app.filename)


@pytest.mark.parametrize("in_recipe", [False, True])
def test_no_credentials_are_written_and_only_an_address_from_the_recipe(project, in_recipe):
    index, app = Index(project.server, "/private"), wheel("app", "1.0")
    index.add(app)
    for path in (index.page_path("app"), index.file_path(app)):
        project.server.faults[path] = Fault(auth=("me", "opensesame"))
    url = index.url.replace("//", "//me:opensesame@")
    recipe, env = (f"indexes: {url}", {}) if in_recipe else ("", {"GPUENV_INDEX_URL": url})
    result = project.build(f"packages: app\n{recipe}", "--verbose", env=env).succeeded()
    lock = project.lock_file.read_text()
    assert ("127.0.0.1" in lock, index.url in lock) == (in_recipe, in_recipe)
    assert "opensesame" not in lock + result.stdout + result.stderr
    assert project.execute("grep", "-rl", "opensesame", project.prefix, project.cache).status == 1
    project.build(None, "--locked", env=env | {"GPUENV_CACHE_DIR": project.root / "cold"}).succeeded()


DAMAGE = {
    "newer format": (lambda text: text.replace("format: 3", "format: 4\nnovelty: 1"), "update gpuenv"),
    "cut between entries": (lambda text: text[: text.index('  - name: "zeta"')], "app.lock"),
    "cut in a line": (lambda text: text[: text.index("sha256: ") + 20], "app.lock"),
    "merge conflict": (lambda text: text.replace("packages:", "<<<<<<< ours\npackages:"), "app.lock:"),
    "short hash": (lambda text: re.sub(r'sha256: "\w', 'sha256: "', text), "app.lock:"),
    "file outside": (lambda text: text.replace('file: "app', 'file: "../../app'), "app.lock:"),
    "no relation": (lambda text: text.replace(', needs: "lib"', ""), "app.lock:"),
    "empty": (lambda text: "", "app.lock"),
}


def test_a_lock_that_has_lost_an_entry_is_not_trusted(locked):
    locked.lock_file.write_text(re.sub(r'(?s)  - name: "lib".*?(?=  # m)', "", locked.lock_file.read_text()))
    locked.build(None, "--locked").failed(2, "do not fit together")
    assert versions(locked.build()) == "1.0 2.0 1.0"


@pytest.mark.parametrize(("damage", "words"), DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_or_newer_lock_is_refused_and_left_alone(locked, damage, words):
    locked.lock_file.write_text(damage(locked.lock_file.read_text()))
    before = snapshot(locked.folder)
    assert locked.build().failed(2, words).hints
    assert snapshot(locked.folder) == before


FAILURES = {
    "wrong checksum": ("extra", Fault(corrupt=True), 3, ["extra-1.0-py3-none-any.whl", "SHA-256"]),
    "cut download": ("extra", Fault(cut_after=50, ignore_range=True), 3, ["extra-1.0-py3-none-any.whl"]),
    "404": ("extra", Fault(status=404), 3, ["extra-1.0-py3-none-any.whl", "404"]),
    "unknown package": ("absent", Fault(), 1, ["absent", "app.yaml:1"]),
    "conflicting pins": ("lib==1.0, lib==2.0", Fault(), 1, ["lib==1.0", "lib==2.0"]),
}


@pytest.mark.parametrize(("wanted", "fault", "status", "words"), FAILURES.values(), ids=FAILURES)
def test_a_failure_is_clear_and_changes_nothing(locked, wanted, fault, status, words):
    locked.build().succeeded()
    path = locked.index.file_path(wheel("extra", "1.0"))
    locked.server.faults[path] = fault
    locked.write(f"packages: [app, {wanted}]")
    before = snapshot(locked.folder)
    assert locked.build().failed(status, *words).json["ok"] is False
    assert snapshot(locked.folder) == before
    assert not list(locked.cache.rglob("extra-1.0.dist-info"))
    del locked.server.faults[path]
    assert "extra" in locked.build("packages: [app, extra]").pins
    assert list(locked.cache.rglob("extra-1.0.dist-info"))


@pytest.mark.parametrize("rest", [b"", bytes(300)], ids=["cut", "zeros"])
def test_a_saved_page_that_a_power_cut_spoilt_is_made_again(project, rest):
    project.index.add(wheel("app", "1.0"), wheel("app", "2.0"))
    project.resolve("packages: [app]").succeeded()
    (saved,) = (
        path
        for path in project.cache.glob("http/v1/documents/*/*.*")
        if path.is_file() and b"app-1.0" in path.read_bytes()
    )
    whole = saved.read_bytes()
    saved.write_bytes(whole[: whole.index(b"app-2.0")] + rest)
    assert project.resolve().pins["app"] == "2.0"
    assert saved.read_bytes() == whole
