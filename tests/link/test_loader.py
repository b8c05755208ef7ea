"""The model of the loader against the real ld.so, on random graphs of libraries."""

import functools
import json
import random
import subprocess

import pytest
from kit import native
from oracle import ask

FOLDERS = ["a", "b", "c", "d/e"]
NAMES = [f"lib{letter}.so" for letter in "pqrst"]

# Every object can call dlopen as itself. Storing the result keeps the call from being a jump.
OPENER = """
#define _GNU_SOURCE
#include <dlfcn.h>
void* volatile opened;
int open_from_here(const char* name) { opened = dlopen(name, RTLD_NOW); return opened != 0; }
"""
# Takes pairs of a caller, counted back from the newest object, and a name. Prints the objects at each step.
PROGRAM = """
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
int main(int count, char** words) {
    for (int i = 1;; i += 2) {
        struct link_map* objects[64];
        int n = 0;
        for (struct link_map* map = dlopen(0, RTLD_NOW); map; map = map->l_next)
            if (n == 0 || strstr(map->l_name, "/tree/")) printf("%s\\t", (objects[n++] = map)->l_name);
        puts("");
        if (i >= count) return 0;
        int caller = n - 1 - atoi(words[i]) % n;
        int (*call)(const char*) = open_from_here;
        if (caller) call = dlsym(dlopen(objects[caller]->l_name, RTLD_NOW | RTLD_NOLOAD), "open_from_here");
        if (!call(words[i + 1])) return 1;
    }
}
"""
# Compiling each graph would take seconds, so run paths and names are written over these stand-ins.
BLANK_PATH, BLANK_NAMES = "P" * 200, ["libX.so", "libY.so"]


@functools.cache
def template(program, tag, needed, named) -> bytes:
    options = {"needs": BLANK_NAMES[:needed], "soname": "libS.so" if named else None} | (
        {tag: BLANK_PATH} if tag else {}
    )
    return native.program(OPENER + PROGRAM, **options) if program else native.library(OPENER, **options)


def random_object(rng, folder, name=None) -> bytes:
    needed = rng.sample([other for other in NAMES if other != name], rng.choice([0, 1, 1, 2]))
    content = template(
        not name,
        rng.choice(["rpath", "rpath", "runpath", None]),
        len(needed),
        bool(name) and rng.random() < 0.8,
    )
    up = "/.." * len(folder.split("/"))
    entries = [
        f"{rng.choice(['$ORIGIN', '${ORIGIN}'])}{up}/{target}" for target in [*FOLDERS, "alias", "absent"]
    ]
    path = ":".join(rng.sample([*entries, "$ORIGIN", "$ORIGIN/"], rng.randint(2, 5)))
    blanks = {BLANK_PATH: path, "libS.so": name or ""} | dict(zip(BLANK_NAMES, needed, strict=False))
    for blank, text in blanks.items():
        content = content.replace(blank.encode(), text.encode().ljust(len(blank), b"\0"))
    return content


def plant(rng, root, aliased):
    """Same-named libraries in several folders, links to some of them, and a link to a folder."""
    for folder in [*FOLDERS, "bin"]:
        (root / folder).mkdir(parents=True)
    (root / "alias").symlink_to(aliased)
    for name in NAMES:
        first, *others = rng.sample(FOLDERS, rng.randint(2, 4))
        (root / first / name).write_bytes(random_object(rng, first, name))
        for folder in others:
            if rng.random() < 0.3:
                (root / folder / name).symlink_to("../" * len(folder.split("/")) + f"{first}/{name}")
            else:
                (root / folder / name).write_bytes(random_object(rng, folder, name))
    (root / "bin/main").write_bytes(random_object(rng, "bin"))
    (root / "bin/main").chmod(0o755)
    (root / "main").symlink_to("bin/main")


def really_loaded(root, program, library_path, opens):
    env = {"LD_LIBRARY_PATH": ":".join(str(root / folder) for folder in library_path)} if library_path else {}
    arguments = [str(word) for call in opens for word in call]
    done = subprocess.run([root / program, *arguments], env=env, capture_output=True, text=True)
    assert done.returncode in (0, 1, 127), done.stderr
    steps = [
        [str((root / (name or program)).resolve().relative_to(root)) for name in line.split("\t")[:-1]]
        for line in done.stdout.splitlines()
    ]
    return steps + [None] * (done.returncode != 0)


# Through a link to d/e, `$ORIGIN/..` is d, and not the folder that holds the link.
@pytest.mark.parametrize(("batch", "aliased"), list(enumerate(FOLDERS)))
def test_the_model_loads_the_same_files_in_the_same_order_as_ld_so(tmp_path, batch, aliased):
    differences, outcomes = [], set()
    for seed in range(100 * batch, 100 * batch + 100):
        rng, root = random.Random(seed), tmp_path.resolve() / str(seed) / "tree"
        plant(rng, root, aliased)
        case = {
            "program": rng.choice(["main", "bin/main"]),
            "library_path": rng.sample(FOLDERS, rng.choice([0, 1, 2])),
            "opens": [[rng.choice([0, 0, 1, 2, 3]), name] for name in rng.sample(NAMES, 4)],
        }
        real, model = really_loaded(root, **case), ask("load", root=root, **case)
        outcomes.add(real[-1] is None)
        if model != real:
            differences.append(json.dumps({"seed": seed, **case, "real": real, "model": model}))
    assert not differences, f"{len(differences)} differ, such as {differences[0]}"
    assert outcomes == {True, False}
