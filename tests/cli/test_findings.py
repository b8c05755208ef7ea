"""The manual's index of findings against the program's own table."""

import re

from oracle import ROOT, ask


def test_the_manual_has_every_code_once_and_no_other():
    rows = re.findall(r"^\| (`[a-z-]+`(?:, `[a-z-]+`)*) \|", (ROOT / "docs/findings.md").read_text(), re.M)
    assert sorted(code for row in rows for code in re.findall("[a-z-]+", row)) == sorted(ask("codes"))


def test_each_code_has_the_status_of_its_kind():
    codes = ask("codes")
    assert [codes[name] for name in ("missing-library", "yanked", "bad-arguments", "stale-lock")] == [
        1,
        1,
        2,
        2,
    ]
    assert [codes[name] for name in ("bad-archive", "too-large")] == [3, 3]
