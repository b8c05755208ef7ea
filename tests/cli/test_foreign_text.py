"""What an index or an archive says stays text, and names nothing outside the prefix."""

import re

import pytest
from kit.wheels import wheel

COMMANDS = "\x1b]0;title\x07 \x9b2J \r \x08 é"


def test_no_control_character_reaches_the_terminal_and_json_keeps_them(project):
    project.index.add(wheel("app", "1.0"), yanked=COMMANDS)
    assert COMMANDS in project.resolve("packages: [app==1.0]").findings("warning")[0]["message"]
    shown = project.gpuenv("resolve", "app.yaml").succeeded().stderr
    assert "?]0;title? ?2J ? ? é" in shown
    assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f]", shown)


def test_json_is_valid_when_the_input_is_not_utf_8(project):
    assert "caf\ufffd" in project.resolve(b"caf\xe9: 1").failed(2).findings("error")[0]["message"]


@pytest.mark.parametrize(
    "scripts",
    [{"../../outside": "app:main"}, {"/outside": "app:main"}, {"run": "os; os.abort() #:main"}],
    ids=str,
)
def test_an_entry_point_is_neither_a_path_nor_code(project, scripts):
    project.index.add(wheel("app", "1.0", scripts=scripts))
    project.build("packages: [app]").failed(3, code="bad-archive")
    assert not list(project.root.rglob("outside"))


def test_a_record_cannot_make_pip_remove_a_file_outside(project):
    (victim := project.home / "victim").touch()
    record = f"{victim},,\n../../../../../../home/victim,,\napp.py,,\n"
    project.index.add(wheel("app", "1.0", {"app.py": "", "app-1.0.dist-info/RECORD": record}))
    project.build("packages: [app]").succeeded()
    rows = (project.site_packages / "app-1.0.dist-info/RECORD").read_text()
    assert "app.py" in rows
    assert "victim" not in rows
