"""Times gpuenv beside its peers, on real packages from a loopback mirror."""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

import yaml
from mirror import Mirror

sys.path.insert(0, str(Path(__file__).parents[1]))
from kit.project import configured

BUILD = Path(os.environ.get("GPUENV_BUILD_DIR", Path(__file__).parents[2] / "build"))
UV = Path(sys.executable).with_name("uv")
STACKS = {
    "torch": ["torch==2.5.1", "faster-whisper==1.1.0", "ctranslate2==4.5.0"],
    "tensorflow": ["tensorflow[and-cuda]"],
}
# Over 800 small packages, each with a page of hundreds of releases.
MANY = ["boto3-stubs[all]", "types-aiobotocore[all]"]
DOCKERFILE = """FROM oci:base
COPY pins.txt /
RUN LD_LIBRARY_PATH=/opt/gpuenv/lib \\
    /uv pip install -q --no-cache --python /opt/gpuenv/bin/python --index-url {} \\
     --require-hashes --no-deps -r /pins.txt
"""


def size_of(*folders) -> int:
    """A file with several links counts once."""
    return int(subprocess.check_output(["du", "-scB1", *folders], text=True).split()[-2])


class Bench:
    def __init__(self, options, stack, mirror):
        self.options, self.stack, self.mirror, self.index = options, stack, mirror, mirror.url + "/simple"
        self.folder = options.folder / "work"
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir()
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.folder),
            "GPUENV_CACHE_DIR": str(self.folder / "cache"),
            "GPUENV_INDEX_URL": self.index,
            "GPUENV_CONDA_URL": mirror.url + "/conda-forge",
            "GPUENV_REDIST_URL": (self.folder / "none").as_uri(),
            "UV_INDEX_URL": self.index,
            "MAMBA_ROOT_PREFIX": str(self.folder / "mamba"),
        }
        self.write("python", [])
        self.run(*self.build("python", "--prefix", "python"))
        self.packages = [*STACKS[stack], "humanize==4.9.0"]
        self.write("app", self.packages)

    def write(self, name, packages):
        (self.folder / f"{name}.yaml").write_text(yaml.safe_dump({"python": "3.11", "packages": packages}))
        self.run(BUILD / "gpuenv", "export", f"{name}.yaml", "-qo", "pins.txt")

    def run(self, *command):
        """Returns the seconds, and the peak of memory in bytes."""
        # Through GNU time, since a child's peak starts from that of the process that started it.
        measured = "/usr/bin/time", "-f", "%M", "-o", "peak", *command
        # gpuenv would take uv's files.
        env = self.env | ({"UV_CACHE_DIR": str(self.folder / "uv-cache")} if command[0] == UV else {})
        started = time.perf_counter()
        subprocess.run(measured, cwd=self.folder, env=env, stdout=subprocess.DEVNULL, check=True)
        return time.perf_counter() - started, int((self.folder / "peak").read_text()) * 1024

    def remove(self, *names):
        subprocess.run(["rm", "-rf", *names], cwd=self.folder, check=True)

    def build(self, name, *arguments):
        return BUILD / "gpuenv", "build", f"{name}.yaml", "-q", "--locked", "--certify", "linked", *arguments

    def compare(self, title, slow=(), **peers):
        """Each peer is what to do before it is timed, and its command. They take turns."""
        results = {name: [] for name in peers}
        for turn in range(self.options.runs):
            for name, (prepare, command) in peers.items():
                if name not in slow or turn < self.options.slow_runs:
                    prepare()
                    os.sync()
                    results[name].append(self.run(*command))
        for name, runs in filter(lambda entry: entry[1], results.items()):
            seconds, peaks = zip(*runs, strict=True)
            spread = f"{min(seconds):.3f} to {max(seconds):.3f}, {len(runs)} runs"
            self.say(title, name, f"{statistics.median(seconds):.3f} s ({spread}), {max(peaks) / 1e6:.0f} MB")

    def say(self, *cells):
        print("|", " | ".join([self.stack, *cells]), "|", flush=True)

    def fresh_venv(self, *also):
        self.remove("venv", *also)
        self.run(UV, "venv", "-q", "--python", "python/bin/python", "venv")

    def uv_install(self):
        return (
            UV,
            "pip",
            "install",
            "-q",
            "--python",
            "venv",
            "--require-hashes",
            "--no-deps",
            "-r",
            "pins.txt",
        )

    def row_cold(self):
        pins = yaml.safe_load((self.folder / "app.lock").read_text())["packages"]
        links = [
            f"{self.mirror.url}/conda-forge/{p['index']}/{p['file']}#{p['sha256']}"
            for p in pins
            if p["source"] == "conda"
        ]
        (self.folder / "conda.txt").write_text("\n".join(["@EXPLICIT", *links]))
        pip = "python/bin/pip --python venv install -q --no-cache-dir --no-compile"
        pip += " --require-hashes --no-deps -r pins.txt -i"
        self.compare(
            "cold prefix",
            slow=["pip"],
            gpuenv=(
                lambda: self.remove("cache/store", "cache/http", "env"),
                self.build("app", "--prefix", "env"),
            ),
            uv=(lambda: self.fresh_venv("uv-cache"), self.uv_install()),
            pip=(self.fresh_venv, [*pip.split(), self.index]),
            micromamba=(
                lambda: self.remove("mamba"),
                ["micromamba", "create", "-qy", "-n", "x", "--no-pyc", "-f", "conda.txt"],
            ),
        )

    def row_link(self):
        size = sum(pin["size"] for pin in yaml.safe_load((self.folder / "app.lock").read_text())["packages"])
        self.say("bytes over the link's speed", f"{size / 1e6:.0f} MB", f"{size / 125e6:.1f} s")
        forget = lambda: self.remove("cache/store", "cache/http", "env")  # noqa: E731
        build = self.build("app", "--prefix", "env")
        self.mirror.delay = 0.03
        for rate in 25, 10:
            self.mirror.rates = rate * 1e6, 125e6
            self.compare(
                f"cold prefix at {rate} MB/s a connection",
                slow=["uv"],
                gpuenv=(forget, build),
                uv=(lambda: self.fresh_venv("uv-cache"), self.uv_install()),
            )
        self.mirror.delay, self.mirror.rates = 0, None

    def row_reuse(self):
        """A venv that pip has made holds the framework with its own dependencies."""
        self.fresh_venv("uv-cache")
        self.run(
            *["python/bin/pip", "--python", "venv", "install", "-q", "--no-cache-dir", "-i"],
            self.index,
            STACKS[self.stack][0],
        )
        build = "env", "GPUENV_REUSE=venv", *self.build("app", "--prefix", "env")
        self.mirror.delay, self.mirror.rates, self.mirror.sent = 0.03, (10e6, 125e6), 0
        self.compare("beside a venv", gpuenv=(lambda: self.remove("cache/store", "cache/http", "env"), build))
        self.say("beside a venv", "downloaded", f"{self.mirror.sent / self.options.runs / 1e6:.0f} MB")
        self.mirror.delay, self.mirror.rates = 0, None

    def row_add(self):
        build = BUILD / "gpuenv", "build", "added.yaml", "-q", "--certify", "loaded"

        def ask_for(*more):
            recipe = {"python": "3.11", "packages": [*self.packages, *more]}
            (self.folder / "added.yaml").write_text(yaml.safe_dump(recipe))

        ask_for("inflection")
        self.run(*build)
        self.compare(
            "add a package",
            rebuild=(ask_for, (*build, "--rebuild")),
            add=(lambda: ask_for("inflection"), build),
        )

    def row_boto(self):
        (self.folder / "boto.yaml").write_text("python: '3.11'\npackages: [boto3, urllib3<1.25.4]")
        (self.folder / "boto.in").write_text("boto3\nurllib3<1.25.4")
        gpuenv = BUILD / "gpuenv", "resolve", "-q", "boto.yaml"
        uv = UV, "pip", "compile", "-q", "--python", "python/bin/python", "--cache-dir", "uv-index", "boto.in"
        self.compare_resolving("boto3", gpuenv, uv)

    def row_pack(self):
        def change_a_pin():
            self.write("app", [*STACKS[self.stack], f"humanize==4.{next(minors)}.0"])

        def forget():
            self.write("app", self.packages)
            self.remove("cache/layers", "cache/bytecode", "pack")

        minors, pack = iter(range(8, 0, -1)), self.build("app", "--pack", "pack")
        self.compare("pack", slow=["scratch"], scratch=(forget, pack), changed=(change_a_pin, pack))
        forget()

    def row_warm(self):
        self.fresh_venv()
        self.run(*self.uv_install())
        build = self.build("app", "--prefix", "env")
        self.compare(
            "warm prefix", gpuenv=(lambda: self.remove("env"), build), uv=(self.fresh_venv, self.uv_install())
        )
        self.compare("nothing changed", gpuenv=(lambda: None, build))
        before = size_of(self.folder / "cache", self.folder / "env")
        self.run(*self.build("app", "--prefix", "second"))
        more = size_of(self.folder / "cache", self.folder / "env", self.folder / "second") - before
        self.say(
            "second environment",
            "gpuenv",
            f"{more / 1e6:.0f} MB, {more / size_of(self.folder / 'env'):.1%} of one",
        )

    def row_resolve(self):
        shutil.copy(self.folder / "app.yaml", self.folder / "open.yaml")
        (self.folder / "open.in").write_text("\n".join(STACKS[self.stack]))
        gpuenv = BUILD / "gpuenv", "resolve", "-q", "open.yaml"
        uv = UV, "pip", "compile", "-q", "--python", "python/bin/python", "--cache-dir", "uv-index", "open.in"
        self.compare_resolving("resolve", gpuenv, uv)

    def compare_resolving(self, title, gpuenv, uv):
        self.run(*gpuenv)
        self.run(*uv)

        def forget_the_index():
            heads = (self.folder / "cache/http/v1/documents").glob("*/head")
            self.remove(
                "cache/http/v1/metadata", *(head.parent for head in heads if "/simple/" in head.read_text())
            )

        self.mirror.delay = 0.03
        self.compare(
            f"cold {title}", gpuenv=(forget_the_index, gpuenv), uv=(lambda: self.remove("uv-index"), uv)
        )
        self.compare(f"warm {title}", gpuenv=(lambda: None, gpuenv), uv=(lambda: None, uv))
        self.mirror.delay = 0

    def row_conda(self):
        (self.folder / "bare.yaml").write_text("python: '3.11'")
        sizes = self.mirror.add_large_channel(250_000_000)
        self.mirror.delay = 0.03
        for suffix, size in sizes.items():
            url = self.env["GPUENV_CONDA_URL"] + suffix
            ours = "env", f"GPUENV_CONDA_URL={url}", BUILD / "gpuenv", "resolve", "-q", "bare.yaml"
            mamba = f"micromamba create -qn x --dry-run --override-channels -c {url} python=3.11".split()
            self.compare(
                f"conda's index of {size / 1e6:.0f} MB",
                gpuenv=(lambda: self.remove("cache/http"), ours),
                micromamba=(lambda: self.remove("mamba"), mamba),
            )
        self.mirror.delay = 0

    def row_scale(self):
        """The stack with ten times the packages."""
        self.write("many", [*STACKS[self.stack], *MANY])
        for name in "app", "many":
            pins = yaml.safe_load((self.folder / f"{name}.lock").read_text())["packages"]
            self.run(*self.build(name, "--prefix", "env"))
            files = len((self.folder / "env/.gpuenv/files.tsv").read_bytes().splitlines())
            self.say(
                name,
                f"{len(pins)} packages, {files} files",
                f"{sum(pin['size'] for pin in pins) / 1e9:.2f} GB",
            )
        build = self.build("many", "--prefix", "env")
        shutil.copy(self.folder / "many.yaml", self.folder / "open.yaml")
        resolve = BUILD / "gpuenv", "resolve", "-q", "open.yaml"
        self.compare(
            "ten times the packages",
            resolve=(lambda: self.remove("cache/http"), resolve),
            cold=(lambda: self.remove("cache/store", "cache/http", "env"), build),
            warm=(lambda: self.remove("env"), build),
        )
        seconds, peak = self.run(*self.build("many", "--image", "image", "--no-bytecode"))
        self.say("ten times the packages", "image", f"{seconds:.1f} s (1 run), {peak / 1e6:.0f} MB")
        self.remove("env", "image", "cache/layers")
        self.write("app", self.packages)

    def row_image(self):
        """After any change of a pin, buildah repeats all of its work. So its one time serves both rows."""
        self.run(*self.build("python", "--image", "context/base", "--no-bytecode"))
        (self.folder / "context/Dockerfile").write_text(DOCKERFILE.format(self.index))
        buildah = f"buildah --root {self.folder}/containers"
        flags = (
            f"--runtime runc --network host --ulimit nofile=1024:1024 --ulimit nproc=4096:4096 -v {UV}:/uv:ro"
        )
        steps = f"{buildah} bud -q --layers {flags} -t app && {buildah} push -q app oci:../peer"
        peer = "sh", "-c", f"cp pins.txt context && cd context && {steps}"
        blobs, old = self.folder / "image/blobs/sha256", set()

        def forget_ours():
            self.write("app", self.packages)
            self.remove("cache/store", "cache/layers", "image")

        def change_a_pin():
            old.update(blobs.iterdir())
            self.write("app", [*STACKS[self.stack], "humanize==4.8.0"])

        def forget_theirs():
            self.run("sh", "-c", f"{buildah} rmi -af && rm -rf peer")

        ours = self.build("app", "--image", "image", "--no-bytecode")
        self.compare(
            "image",
            slow=["buildah"],
            cold=(forget_ours, ours),
            changed=(change_a_pin, ours),
            buildah=(forget_theirs, peer),
        )
        for name, layout in ("gpuenv", "image"), ("buildah", "peer"):
            if (self.folder / layout).exists():
                self.say("image size", name, f"{size_of(self.folder / layout) / 1e6:.0f} MB")
        new = size_of(*set(blobs.iterdir()) - old)
        self.say("new bytes", "gpuenv", f"{new / 1e6:.1f} MB, {new / size_of(self.folder / 'image'):.2%}")
        forget_theirs()

    def row_imports(self):
        """The image and the pack are read-only."""
        self.remove("cache/bytecode", "env")
        image = self.build("app", "--image", "image")
        self.run(*image, "--no-bytecode")
        self.say("adding bytecode to an image", "gpuenv", f"{self.run(*image)[0]:.1f} s")
        self.say(
            "pack, from a warm store", "gpuenv", f"{self.run(*self.build('app', '--pack', 'pack'))[0]:.1f} s"
        )
        unpack = "sh", "pack", "unpacked", "--certify", "linked"
        self.say("unpacking", "gpuenv", f"{self.run(*unpack)[0]:.1f} s")
        self.run(*self.build("app", "--prefix", "env"))
        self.remove("pack")
        self.run("umoci", "raw", "unpack", "--image", "image:latest", "root")
        inside = "--dev", "/dev", "--proc", "/proc", "--setenv", "TMPDIR", "/dev/shm"
        for title, python in {
            "prefix": ["env/bin/python"],
            "image": ["bwrap", "--ro-bind", "root", "/", *inside, "/opt/gpuenv/bin/python"],
            "pack": ["bwrap", "--ro-bind", "/", "/", *inside, "unpacked/bin/python"],
        }.items():
            times = [self.run(*python, "-c", f"import {self.stack}")[0] for _ in range(2)]
            self.say("first and second import", title, "{:.1f} s; {:.1f} s".format(*times))
        self.remove("root", "unpacked")


def main():
    rows = [name.removeprefix("row_") for name in vars(Bench) if name.startswith("row_")]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=lambda text: Path(text).resolve(), help="a place with 40 GB free")
    parser.add_argument("--stack", choices=STACKS)
    parser.add_argument("--rows", nargs="+", choices=rows, default=rows)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--slow-runs", type=int, default=5, help="of what takes minutes")
    options = parser.parse_args()
    with Mirror(
        options.folder / "mirror", configured("GPUENV_INDEX_URL"), configured("GPUENV_CONDA_URL")
    ) as mirror:
        for stack in [options.stack] if options.stack else STACKS:
            bench = Bench(options, stack, mirror)
            for row in options.rows:
                getattr(bench, f"row_{row}")()


main()
