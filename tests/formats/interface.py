"""What scripts depend on: each command's flags, its exit statuses and the fields of its JSON."""

import json
import re
from pathlib import Path

from certify.certify_harness import module, recipe
from kit import frameworks as fw
from kit.interpreter import SYSTEM_PYTHON, system_version
from kit.server import Fault
from ship.ship_harness import on_base, write_base

# In the order in which they run.
SCENARIOS = [
    "init -o new.yaml",
    "init -o new.yaml app.yaml",
    "init wanted.txt -o from-file.yaml",
    "resolve app.yaml",
    "resolve app.yaml --platform linux-x86_64",
    "resolve absent.yaml",
    "resolve unknown.yaml",
    "lock app.yaml --locked",
    "lock app.yaml",
    "lock app.yaml --upgrade app",
    "lock corrupt.yaml",
    "why app.yaml app",
    "why app.yaml other",
    "build app.yaml",
    "build app.yaml --locked --offline",
    "build app.yaml --rebuild --prefix env --certify linked",
    "build app.yaml --certify gpu",
    "build app.yaml --prefix base",
    "build app.yaml --no-such-flag",
    "build unlinked.yaml",
    "build broken.yaml",
    "build corrupt.yaml",
    "build image.yaml --image out --layer env.tar.gz --pack env.pack --no-bytecode",
    "certify env",
    "certify env --certify gpu --timeout 60",
    "certify base",
    "run app.yaml --bind base:ro --env A=b --gpus none --no-network --require-sandbox -- false",
    "run env -- no-such-program",
    "run env -- ./app.yaml",
    "run env",
    "shell env",
    "shell unknown.yaml",
    "doctor venv --probe --target colab --write-recipe doctored.yaml",
    "doctor absent",
    "export app.yaml",
    "export app.yaml --format cyclonedx -o sbom.json",
    "export app.yaml -o wanted.txt",
    "cache info",
    "cache verify",
    "cache prune --days 1",
    "cache prune --all",
    "build app.yaml --offline --rebuild",
    "completions bash",
    "manual",
    "schema",
]


def fields_of(value, path="") -> set[str]:
    """The place and type of each value. Null stands for any type."""
    if isinstance(value, dict):
        return {field for key, each in value.items() for field in fields_of(each, f"{path}.{key}")}
    if isinstance(value, list):
        return {field for each in value for field in fields_of(each, f"{path}[]")}
    return set() if value is None else {f"{path}: {type(value).__name__}"}


def _keys_of(schema, path="") -> set[str]:
    children = [(f"{path}.{key}", child) for key, child in schema.get("properties", {}).items()]
    keys = {key for key, _ in children}
    children += [(path, child) for child in schema.get("anyOf", [])]
    if isinstance(schema.get("additionalProperties"), dict):
        children.append((f"{path}.*", schema["additionalProperties"]))
    return keys.union(*(_keys_of(child, key) for key, child in children))


def _prepare(project):
    project.index.add(
        corrupt := module("corrupt"),
        module("broken", "raise ValueError"),
        fw.native_wheel("unlinked", "1.0", needs=["libabsent.so.1"]),
    )
    project.server.faults[project.index.file_path(corrupt)] = Fault(corrupt=True)
    for name in ("app", "unknown", "corrupt", "broken", "unlinked"):
        (project.folder / f"{name}.yaml").write_text(recipe(name))
    (project.folder / "image.yaml").write_text(on_base("app"))
    (project.folder / "wanted.txt").write_text("app\n")
    write_base(project.folder / "base")
    project.execute(SYSTEM_PYTHON, "-m", "venv", "--without-pip", "venv").succeeded()
    record = project.folder / f"venv/lib/python{system_version()}/site-packages/broken-1.0.dist-info"
    record.mkdir()
    (record / "METADATA").write_text("Metadata-Version: 2.1\nName: broken\nVersion: 1.0\n")
    (record / "RECORD").touch()


def observe(project) -> dict[str, list[str]]:
    """Facts by their subject. A later release may add to them."""
    _prepare(project)
    facts = {"recipe keys": _keys_of(json.loads(project.gpuenv("schema").stdout))}
    commands = project.gpuenv("--help").stdout.partition("Subcommands:")[2]
    for name in re.findall(r"^  ([a-z]+) ", commands, re.MULTILINE):
        flags = re.findall(r"^  (-\S+)", project.gpuenv(name, "--help").stdout, re.MULTILINE)
        facts[f"flags of {name}"] = {each for flag in flags for each in flag.split(",")}
    for line in SCENARIOS:
        name, *arguments = line.split()
        result = project.gpuenv(name, "--json", *arguments)
        facts[line] = {f"status {result.status}"}
        if result.stdout:
            facts[line] |= fields_of(result.json)
            facts[line] |= {f"error {finding['code']}" for finding in result.findings("error")}
    return {subject: sorted(each) for subject, each in facts.items()}


def save(facts, file: Path):
    lines = (f"  {json.dumps(subject)}: {json.dumps(each)}" for subject, each in facts.items())
    file.write_text("{\n" + ",\n".join(lines) + "\n}\n")
