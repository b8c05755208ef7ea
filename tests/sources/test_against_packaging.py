"""Python's `packaging` is the reference, on seeded random input of which some is invalid."""

import random

import packaging
import pytest
from oracle import Refusal, ask
from packaging import markers, tags, utils
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version

pytestmark = pytest.mark.skipif(
    Version(packaging.__version__) < Version("26.4"),
    reason="older `packaging` reads PEP 440 and 508 otherwise",
)

ROUNDS = 3000
OPERATORS = ["==", "!=", "<", "<=", ">", ">=", "~=", "==="]


class Inputs(random.Random):
    def maybe(self, chance, text):
        return text if self.random() < chance else ""

    def space(self):
        return self.choice(["", "", " ", " \t"])

    def number(self):
        return self.choice(["0", "0", "1", "1", "2", "01", "10"])

    def suffix(self, labels):
        before, after = (self.maybe(0.3, self.choice(".-_")) for _ in range(2))
        return before + self.choice(labels) + self.maybe(0.8, after + self.number())

    def version(self):
        return (
            self.maybe(0.05, "v")
            + self.maybe(0.05, self.number() + "!")
            + ".".join(self.number() for _ in range(self.choice([1, 2, 2, 3])))
            + self.maybe(0.3, self.suffix(["a", "b", "rc", "c", "alpha", "Beta", "pre", "preview"]))
            + self.maybe(0.3, self.choice([self.suffix(["post", "rev", "r"]), "-1"]))
            + self.maybe(0.3, self.suffix(["dev"]))
            + self.maybe(0.2, "+" + self.choice(["cu118", "CPU", "1", "01", "1.a", "a-1", "a_10", "a.2"]))
        )

    def relatives(self, version):
        """Versions near one another are where the rules are subtle."""
        base = Version(version).base_version
        endings = ["", ".0", ".1", "a0", "a1", "rc1", ".dev0", ".post0", ".post1.dev1", "a1.post1", "a1.dev1"]
        near = [version, Version(version).public, *(base + ending for ending in endings), self.version()]
        return [str(Version(each)) for each in near + [Version(each).public + "+cu118" for each in near]]

    def clause(self, version):
        wildcard = self.choice([version, Version(version).base_version]) + ".*"
        return self.choice(OPERATORS) + self.space() + (self.maybe(0.15, wildcard) or version)

    def name(self):
        return self.choice(["a", "Foo_Bar", "foo.bar", "foo--bar", "b2", "7z"])

    def comparison(self):
        variable, values = self.choice(
            [
                ("python_version", ["3", "3.9", "3.11", "3.11.0", "3.12", "3.*", "2.7 3.11", "x"]),
                ("python_full_version", ["3.11", "3.11.9", "3.11.10", "3.11.9rc1", "3.11.*"]),
                ("implementation_version", ["3.11.9", "3.8"]),
                ("platform_release", ["5.0", "", "x"]),
                ("platform_version", ["1", ""]),
                ("sys_platform", ["linux", "Linux", "win32", "linux2", "lin"]),
                ("os.name", ["posix", "nt"]),
                ("platform_machine", ["x86_64", "aarch64 x86_64"]),
                ("python_implementation", ["CPython", "PyPy"]),
                ("extra", ["and-cuda", "And_Cuda", "test", ""]),
            ]
        )
        quote = self.choice("'\"")
        sides = [variable, quote + self.choice(values) + quote][:: self.choice([1, 1, -1])]
        operator = self.choice([*OPERATORS, "==", "!=", " in ", " not in "] * 3 + [" not =="])
        return self.space().join([sides[0], operator, sides[1]])

    def marker(self, depth=0):
        if depth > 2 or self.random() < 0.5:
            return self.comparison()
        text = self.marker(depth + 1) + self.choice([" and ", " or "]) + self.marker(depth + 1)
        return self.choice([text, f"({self.space()}{text}{self.space()})"])

    def requirement(self):
        clauses = ",".join(self.clause(self.version()) for _ in range(self.randrange(3)))
        extras = ", ".join(self.name() for _ in range(self.randrange(3)))
        parts = [
            self.name(),
            self.maybe(0.4, f"[{extras}]"),
            self.choice([clauses, clauses, f"({clauses})", "@ https://example.org/a.whl "]),
            self.maybe(0.4, "; " + self.comparison()),
        ]
        return "".join(self.space() + part for part in parts)

    def damaged(self, text):
        if self.random() < 0.7:
            return text
        at = self.randrange(len(text) + 1)
        return text[:at] + self.maybe(0.7, self.choice(" .,;-_+!*=<()[]'a1")) + text[at + self.randrange(2) :]


def reference(function, *arguments):
    try:
        return function(*arguments)
    except ValueError:
        return None


def ours(command, **arguments):
    try:
        return ask(command, **arguments)
    except Refusal as refused:
        assert refused.code == "bad-syntax"
        return None


def test_versions_parse_and_normalise_alike():
    inputs = Inputs(1)
    for _ in range(ROUNDS):
        text = inputs.damaged(inputs.version())
        parsed = reference(Version, text)
        expected = parsed and {"normal": str(parsed), "prerelease": parsed.is_prerelease}
        assert ours("version", text=text) == expected, text


def test_versions_order_alike():
    inputs = Inputs(2)
    for _ in range(ROUNDS):
        left = inputs.version()
        right = inputs.choice([inputs.version(), *inputs.relatives(left)])
        expected = (Version(left) > Version(right)) - (Version(left) < Version(right))
        assert ask("compare", left=left, right=right) == expected, (left, right)


def test_specifiers_select_alike():
    inputs = Inputs(3)
    for _ in range(ROUNDS):
        version = inputs.version()
        candidates = inputs.relatives(version)
        text = inputs.damaged(
            inputs.clause(version) + inputs.maybe(0.2, "," + inputs.clause(inputs.version()))
        )
        parsed = reference(SpecifierSet, text)
        expected = None if parsed is None else [each for each in candidates if parsed.contains(each, True)]
        assert ours("specifiers", text=text, versions=candidates) == expected, text


def evaluate(text, extra):
    environment = {
        "extra": extra,
        "implementation_name": "cpython",
        "implementation_version": "3.11.9",
        "os_name": "posix",
        "platform_machine": "x86_64",
        "platform_python_implementation": "CPython",
        "platform_release": "",
        "platform_system": "Linux",
        "platform_version": "",
        "python_full_version": "3.11.9",
        "python_version": "3.11",
        "sys_platform": "linux",
    }
    return markers.Marker(text).evaluate(environment)


def test_markers_parse_evaluate_and_print_alike():
    inputs = Inputs(4)
    evaluated = 0
    for _ in range(ROUNDS):
        text, extra = inputs.damaged(inputs.marker()), inputs.choice(["", "and_cuda", "test"])
        answer = ours("marker", text=text, python="3.11.9", extra=extra)
        assert (answer is None) == (reference(markers.Marker, text) is None), text
        # `packaging` leaves some comparisons undefined, such as ~= between words.
        if (expected := reference(evaluate, text, extra)) is not None:
            assert answer["holds"] == expected == evaluate(answer["text"], extra), (text, extra)
            evaluated += 1
    assert evaluated > ROUNDS // 2


def test_requirements_parse_alike():
    inputs = Inputs(5)
    for _ in range(ROUNDS):
        text = inputs.damaged(inputs.requirement())
        answer, expected = ours("requirement", text=text), reference(Requirement, text)
        if expected and any(name.endswith("_") for name in [expected.name, *expected.extras]):
            expected = None  # PEP 508 forbids these, and `packaging` lets them through
        assert (answer is None) == (expected is None), text
        if expected:
            assert answer["name"] == utils.canonicalize_name(expected.name), text
            assert answer["extras"] == sorted({utils.canonicalize_name(each) for each in expected.extras}), (
                text
            )
            assert SpecifierSet(answer["specifiers"]) == expected.specifier, text
            assert answer["url"] == (expected.url or ""), text
            assert (markers.Marker(answer["marker"]) if answer["marker"] else None) == expected.marker, text


def test_wheel_names_parse_alike():
    inputs = Inputs(6)
    for _ in range(ROUNDS):
        build = inputs.maybe(0.3, inputs.choice(["-1", "-02x", "-x"]))
        tag = inputs.choice(["py2.py3-none-any", "cp39-abi3-manylinux1_x86_64.linux_x86_64", "py3-none"])
        file = f"Foo_Bar-{inputs.damaged(inputs.version())}{build}-{tag}.whl"
        answer = ask("file-name", file=file, project="foo-bar")
        expected = reference(utils.parse_wheel_filename, file)
        assert (answer is None) == (expected is None), file
        if expected:
            _, version, number, accepted = expected
            assert (answer["version"], tuple(answer["build"])) == (str(version), number or (-1, "")), file
            assert set(answer["tags"]) == set(map(str, accepted)), file


@pytest.mark.parametrize("minor", [7, 8, 11, 14])
@pytest.mark.parametrize("glibc", [17, 28, 39])
def test_tags_come_in_the_same_order(minor, glibc, monkeypatch):
    monkeypatch.setattr(
        tags._manylinux, "_get_glibc_version", lambda: tags._manylinux._GLibCVersion(2, glibc)
    )
    platforms = [*tags._manylinux.platform_tags(["x86_64"]), "linux_x86_64"]
    abi = f"cp3{minor}{'m' if minor < 8 else ''}"
    expected = [
        *tags.cpython_tags((3, minor), [abi], platforms),
        *tags.compatible_tags((3, minor), f"cp3{minor}", platforms),
    ]
    assert ask("tags", python=f"3.{minor}", glibc=f"2.{glibc}") == list(map(str, expected))


@pytest.mark.parametrize(
    ("machine", "release"),
    [("x86_64", (10, 14)), ("x86_64", (13, 2)), ("arm64", (11, 0)), ("arm64", (26, 0))],
)
def test_a_macs_tags_come_in_the_same_order(machine, release):
    platforms = list(tags.mac_platforms(release, machine))
    expected = [
        *tags.cpython_tags((3, 11), ["cp311"], platforms),
        *tags.compatible_tags((3, 11), "cp311", platforms),
    ]
    ours = ask("tags", python="3.11", glibc="{}.{}".format(*release), platform=f"macos-{machine}")
    assert ours == list(map(str, expected))
