"""Runs libFuzzer on each parser. tests/sanitize.sh builds the program and calls this."""

import argparse
import io
import json
import os
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TESTS = Path(__file__).parents[1]
sys.path.insert(0, str(TESTS))
from kit import foreign, native  # noqa: E402

BUILD = Path(os.environ["GPUENV_BUILD_DIR"])
DIGEST = "0" * 64
WHEEL = "app-1.0-1-cp311-abi3-manylinux_2_17_x86_64.whl"


def elf_files():
    base = native.library("int base(void) { return 1; }", soname="libbase.so.1")
    opens = (
        'void* dlopen(const char*, int); int base(void); int f(void) { return !dlopen("libx.so.2", base()); }'
    )
    return [base, native.library(opens, needs=[base], runpath="$ORIGIN/../lib"), native.program()]


class Pipe(io.BytesIO):
    def seek(self, *_):
        raise OSError("zipfile then writes sizes after the data")


def zip_files():
    for output in io.BytesIO, Pipe:
        for method in zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED:
            for zip64 in False, True:
                with zipfile.ZipFile(buffer := output(), "w", method) as archive:
                    for name in "a", "b/c":
                        with archive.open(name, "w", force_zip64=zip64) as file:
                            file.write(b"some text, some more text")
                yield buffer.getvalue()


def index_pages():
    file = {"filename": WHEEL, "url": "../f?a=b", "hashes": {"sha256": DIGEST}, "size": 1, "yanked": "why"}
    file |= {"upload-time": "2024-01-02T03:04:05.6Z", "core-metadata": True, "requires-python": ">=3.8"}
    record = {
        "version": "1.0",
        "build": "0",
        "depends": ["b >=1"],
        "sha256": DIGEST,
        "size": 1,
        "timestamp": 1,
    }
    return [
        json.dumps({"meta": {"api-version": "1.1"}, "files": [file]}),
        json.dumps({"info": {}, "packages.conda": {"a-1.0-0.conda": record}}),
        f'<base href="/x/"><!-- c --><a href="{WHEEL}#sha256={DIGEST}" data-requires-python="&gt;=3&#46;8"'
        f" data-yanked data-core-metadata='sha256={DIGEST}'>a</a><a href=app-1%2Bcu.tar.gz>",
    ]


SEEDS = {
    "elf": elf_files,
    "pe": lambda: [foreign.pyd("app", architectures=["sm_75"]), foreign.opener("a.dll", "b.dll")],
    "macho": lambda: [
        foreign.dylib("x86_64", "10.9", old_command=True),
        foreign.universal(arm64="11", x86_64="12"),
    ],
    "fatbin": lambda: [native.fatbin(["sm_75", "sm_90a", "sm_100f", "compute_80"]) * 2],
    "zip": zip_files,
    "versions": lambda: ["1!2.0rc1.post2.dev3+cu118.1\n2.0\n1.1_a1", "~=1.4.2,!=1.5.*,<2,===x\n1.5.0.post1"],
    "markers": lambda: ["python_version >= '3.8' and (extra == \"gpu\" or 'linux' not in sys_platform)"],
    "match-specs": lambda: [
        "conda-forge::a >=1,<2|(3.*,!=3.1) h*_0\n1.5",
        "a[version='~=1.2',build=x]\n1.2",
        "a=1.2=h1_0\n1.2",
    ],
    "requirements": lambda: [
        "a[x,y] (>=1,<2) ; os_name == 'posix'",
        "a @ git+https://u:p@localhost/a@v1#subdirectory=b",
        f"-i http://127.0.0.1/${{TOKEN}}\n-e ./a[x]\nb==1 \\\n --hash=sha256:{DIGEST} # c\n--no-binary b",
        "Name: a\nRequires-Python: >=3.6.*\nRequires-Dist: b>=1\n ; extra=='x'\nProvides-Extra: x\n",
    ],
    "index-pages": index_pages,
    "lock": lambda: [path.read_bytes() for path in TESTS.glob("formats/*/*.lock")],
}


def fuzz(target, seconds):
    """Returns whether it ran to the end without a finding."""
    corpus = BUILD / "corpus" / target
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(SEEDS[target]()):
        (corpus / f"seed-{number}").write_bytes(seed.encode() if isinstance(seed, str) else seed)
    limits = [f"-max_total_time={seconds}", "-timeout=10", "-malloc_limit_mb=300", "-print_final_stats=1"]
    with (log := corpus.with_suffix(".log")).open("w") as output:
        status = subprocess.call(
            [BUILD / "gpuenv-fuzz", corpus, *limits, f"-artifact_prefix={corpus}-"],
            env=os.environ | {"GPUENV_FUZZ_TARGET": target},
            stderr=output,
        )
    lines = log.read_text(errors="replace").splitlines()
    print(
        target,
        *(line for line in lines if line.startswith(("Done", "SUMMARY", "artifact_prefix"))),
        flush=True,
    )
    return status == 0


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("targets", nargs="*", default=list(SEEDS), help=", ".join(SEEDS))
parser.add_argument("--seconds", type=int, default=600)
parser.add_argument("--jobs", type=int, default=os.cpu_count())
options = parser.parse_args()
with ThreadPoolExecutor(options.jobs) as pool:
    if not all(list(pool.map(lambda target: fuzz(target, options.seconds), options.targets))):
        sys.exit("Mend each fault, and keep its input in tests/fuzz/found/TARGET/")
