"""Turns what this host has installed back into packages, so that gpuenv can build with no network."""

import hashlib
import io
import json
import re
import subprocess
import sys
import sysconfig
import tarfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata
from pathlib import Path

PYTHON = "{}.{}".format(*sys.version_info)
GLIBC = re.compile(r"lib(c|m|dl|rt|util|pthread)\.so")
# conda-forge's names for what wheels take from the system.
RUNTIMES = {
    "libstdcxx-ng": "libstdc++.so.6",
    "libgcc-ng": "libgcc_s.so.1",
    "libgomp": "libgomp.so.1",
    "libzlib": "libz.so.1",
}


def normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def installed() -> dict[str, metadata.Distribution]:
    return {normal(each.name): each for each in metadata.distributions()}


def with_dependencies(names) -> list[metadata.Distribution]:
    known, wanted = installed(), list(names)
    for name in wanted:
        needs = (
            normal(re.match(r"[\w.-]+", line)[0])
            for line in known[name].requires or []
            if "extra ==" not in line
        )
        wanted += [need for need in dict.fromkeys(needs) if need in known and need not in wanted]
    return [known[name] for name in wanted]


def write_wheel(folder: Path, name: str, version: str, files: dict[str, Path], text: str | None = None):
    """Members are stored, since compressing gigabytes would take most of the time."""
    stem = f"{name.replace('-', '_')}-{version}"
    info = {
        "METADATA": text or f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
        "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: py3-none-any\n",
        "RECORD": "",
    }
    with zipfile.ZipFile(folder / f"{stem}-py3-none-any.whl", "w", strict_timestamps=False) as archive:
        for path, source in files.items():
            archive.write(source, path.replace("{info}", f"{stem}.dist-info"))
        for path, content in info.items():
            archive.writestr(f"{stem}.dist-info/{path}", content)


def repack(distribution: metadata.Distribution, folder: Path):
    files = {}
    for file in distribution.files:
        if file.parts[0].endswith(".dist-info"):
            files |= {"{info}/entry_points.txt": file.locate()} if file.name == "entry_points.txt" else {}
        elif file.parts[0] != ".." and file.suffix != ".pyc" and file.locate().is_file():
            files[str(file)] = file.locate()
    write_wheel(
        folder, normal(distribution.name), distribution.version, files, distribution.read_text("METADATA")
    )


def repack_ptxas(toolkit: Path, folder: Path):
    """XLA's tools, for a host that has them only in its toolkit."""
    said = subprocess.check_output([toolkit / "bin/ptxas", "--version"], text=True)
    version = re.search(r"V(\d+\.\d+\.\d+)", said)[1]
    major = int(version.partition(".")[0])
    name, home = (
        ("nvidia-cuda-nvcc", f"cu{major}") if major >= 13 else (f"nvidia-cuda-nvcc-cu{major}", "cuda_nvcc")
    )
    if name not in installed():
        tools = ("bin/ptxas", "bin/nvlink", "nvvm/libdevice/libdevice.10.bc")
        write_wheel(folder, name, version, {f"nvidia/{home}/{tool}": toolkit / tool for tool in tools})


def make_wheels(frameworks: list[str], toolkit: Path, folder: Path):
    folder.mkdir()
    beside = [name for name in installed() if name.startswith("nvidia-") or name in ("setuptools", "numpy")]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda each: repack(each, folder), with_dependencies({*frameworks, *beside})))
    repack_ptxas(toolkit, folder)


def libraries_of(binaries) -> dict[str, Path]:
    listing = subprocess.run(["ldd", *binaries], capture_output=True, text=True).stdout
    return {
        name: Path(path) for name, path in re.findall(r"(\S+) => (/\S+)", listing) if not GLIBC.match(name)
    }


def interpreter_files() -> dict[str, Path | bytes]:
    program, home = Path(sys.executable).resolve(), f"lib/python{PYTHON}"
    files = {f"bin/python{ending}": program for ending in ("", "3", PYTHON)}
    for top, place in (("stdlib", home), ("include", f"include/python{PYTHON}")):
        root = Path(sysconfig.get_path(top, "posix_prefix", {"installed_base": sys.base_prefix}))
        for file in root.rglob("*"):
            parts = file.relative_to(root).parts
            if (
                file.is_file()
                and not {"site-packages", "dist-packages", "test", "__pycache__"} & set(parts)
                and not (parts[0].startswith("config-") or file.name.startswith("_tkinter"))
            ):
                files[f"{place}/{'/'.join(parts)}"] = file
    modules = [file for name, file in files.items() if name.endswith(".so")]
    files |= {
        f"lib/{name}": file
        for name, file in libraries_of([program, *modules]).items()
        if name not in RUNTIMES.values()
    }
    # Debian's `site` looks for dist-packages only.
    files[f"{home}/sitecustomize.py"] = (
        f"import site, sys\nsite.addsitedir(sys.prefix + '/{home}/site-packages')\n".encode()
    )
    return files


def write_conda_package(folder: Path, name: str, version: str, files: dict, depends=()) -> dict:
    record = {
        "name": name,
        "version": version,
        "build": "host_cpython",
        "build_number": 0,
        "depends": list(depends),
    }
    paths = {"paths": [{"_path": path, "path_type": "hardlink"} for path in files], "paths_version": 1}
    members = {
        "info/index.json": json.dumps(record).encode(),
        "info/paths.json": json.dumps(paths).encode(),
    } | files
    archive = folder / f"{name}-{version}-{record['build']}.tar.bz2"
    with tarfile.open(archive, "w:bz2", compresslevel=1) as tar:
        for path, source in members.items():
            content = source if isinstance(source, bytes) else source.read_bytes()
            member = tarfile.TarInfo(path)
            member.size, member.mode = len(content), 0o755 if content.startswith(b"\x7fELF") else 0o644
            tar.addfile(member, io.BytesIO(content))
    return {
        archive.name: record
        | {"sha256": hashlib.sha256(archive.read_bytes()).hexdigest(), "size": archive.stat().st_size}
    }


def make_channel(folder: Path):
    for subdir in ("linux-64", "noarch"):
        (folder / subdir).mkdir(parents=True)
    version = "{}.{}.{}".format(*sys.version_info)
    packages = write_conda_package(folder / "linux-64", "python", version, interpreter_files(), RUNTIMES)
    cache = subprocess.check_output(["/sbin/ldconfig", "-p"], text=True)
    for name, soname in RUNTIMES.items():
        file = Path(re.search(rf"{re.escape(soname)} \(libc6,x86-64.*=> (.*)", cache)[1])
        packages |= write_conda_package(folder / "linux-64", name, "99", {f"lib/{soname}": file})
    for subdir, listed in (("linux-64", packages), ("noarch", {})):
        (folder / subdir / "repodata.json").write_text(json.dumps({"packages": listed, "packages.conda": {}}))
