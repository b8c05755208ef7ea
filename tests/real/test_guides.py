"""The guides print what they show. These share the README's downloads, so CI runs them."""

import shlex
import shutil

import pytest
from guides import Reader


@pytest.mark.parametrize(
    "guide",
    [
        "first-environment.md",
        "failing-environment.md",
        "run-a-repository.md",
        "develop-a-project.md",
        "certify-before-a-job.md",
    ],
)
def test_a_guide_can_be_followed(folder, guide):
    Reader(folder).follow(guide)


def test_the_guides_image_runs(folder, podman):
    # The reader's podman is one with a store of its own and no network.
    own = shlex.join([shutil.which("podman"), *map(str, podman.command[1:])])
    (program := folder / "bin/podman").parent.mkdir()
    run = f'[ "$1" != run ] || {{ shift; set -- run {shlex.join(podman.RUN)} "$@"; }}'
    program.write_text(f'#!/bin/sh\n{run}\nexec {own} "$@"\n')
    program.chmod(0o755)
    Reader(folder).follow("ship-an-image.md")
