"""Adding plain Python repeats only the checks that it can affect."""

import pytest
from kit import frameworks as fw
from kit.wheels import wheel

LOOKS = {
    "app": "import json, importlib.metadata as m; m.entry_points(group='plugins')",
    "lists": "import os; os.listdir(os.path.dirname(__file__))",
    "globs": "import pathlib; list(pathlib.Path(__file__).parent.glob('plugin_*'))",
    "scans": "import importlib.metadata as m; list(m.distributions())",
    "stubs": "import sys\ntry:\n import extra_part\nexcept ImportError:\n"
    " sys.modules['extra_part'] = type(sys)('stub')",
    "imports": "try:\n import extra_part\nexcept ImportError:\n pass",
    "finds": "import importlib.util; importlib.util.find_spec('extra_part')",
    "asks": "import importlib.metadata as m; list(m.distributions(name='Extra_Package'))",
}


@pytest.fixture
def built(project):
    project.index.add(*(wheel(name, "1", {f"{name}.py": code}) for name, code in LOOKS.items()))
    project.build(f"packages: [{', '.join(LOOKS)}]", "--certify", "loaded").succeeded()
    return project


def carried(project, added, *arguments, env=None) -> set[str]:
    project.index.add(added)
    text = f"packages: [{', '.join(LOOKS)}, {added.name}]"
    checks = (
        project.build(text, "--certify", "loaded", *arguments, env=env)
        .succeeded()
        .json["certificate"]["checks"]
    )
    assert sum(check["status"] == "passed" for check in checks) > len(LOOKS)
    return {check["name"] for check in checks if check["carried"]}


def test_only_what_looked_for_the_new_package_is_checked_again(built):
    assert carried(built, wheel("extra-package", "1", {"extra_part.py": ""})) == {"import app"}


def test_a_package_that_hides_a_vendored_copy_is_found_out(project):
    code = "import sys; sys.path.append(__path__[0] + '/_vendor'); from rival import new"
    project.index.add(
        wheel("user", "1", {"user/__init__.py": code, "user/_vendor/rival/__init__.py": "new = 1"}),
        wheel("rival", "1", {"rival.py": ""}),
    )
    project.build("packages: [user]", "--certify", "loaded").succeeded()
    project.build("packages: [user, rival]", "--certify", "loaded").failed(1, "import user")


def test_a_program_among_a_new_packages_data_counts_as_one_of_its_names(project):
    project.index.add(
        wheel("user", "1", {"user.py": "import shutil; assert not shutil.which('its-tool')"}),
        wheel("rival", "1", {"rival-1.data/scripts/its-tool": "#!/bin/sh"}),
    )
    project.build("packages: [user]", "--certify", "loaded").succeeded()
    project.build("packages: [user, rival]", "--certify", "loaded").failed(1, "import user")


def test_a_warning_stays_until_an_addition_cures_it(built):
    code = "import socket\ntry:\n import data\nexcept ImportError:\n raise socket.gaierror"
    built.index.add(wheel("user", "1", {"user.py": code}), wheel("data", "1", {"data.py": ""}))
    for more, codes in ("", ["needs-network"]), (", finds", ["needs-network"]), (", finds, data", []):
        result = built.build(f"packages: [app, user{more}]", "--certify", "loaded").succeeded()
        assert [finding["code"] for finding in result.findings("warning")] == codes
    assert any(check["carried"] for check in result.json["certificate"]["checks"])


def test_a_new_package_that_breaks_another_is_found_out(built):
    built.index.add(
        wheel("user", "1", {"user.py": "import importlib.util as u; assert not u.find_spec('rival')"})
    )
    built.index.add(wheel("rival", "1", {"rival.py": ""}))
    built.build("packages: [user]", "--certify", "loaded").succeeded()
    built.build("packages: [user, rival]", "--certify", "loaded").failed(1, "import user")


@pytest.mark.parametrize(
    "files",
    [
        {"other.pth": ""},
        {"other-1.dist-info/entry_points.txt": "[plugins]\nother = other:main"},
        {"app/more.py": ""},
        {"other.abi3.so": "native"},
    ],
)
def test_anything_but_plain_python_repeats_every_check(built, files):
    files = {name: fw.extension("other") if text == "native" else text for name, text in files.items()}
    assert carried(built, wheel("other", "1", files | {"other.py": ""}, tag=fw.TAG)) == set()


def test_a_rebuild_or_other_variables_repeat_every_check(built):
    plain = wheel("other", "1", {"other.py": ""})
    assert carried(built, plain, env={"LD_LIBRARY_PATH": "/absent"}) == set()
    built.build(f"packages: [{', '.join(LOOKS)}]", "--certify", "loaded").succeeded()
    assert carried(built, plain, "--rebuild") == set()
