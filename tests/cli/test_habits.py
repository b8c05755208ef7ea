import json
import re
import shutil

import jsonschema
import pytest
import yaml
from kit.project import GPUENV
from oracle import ROOT


def commands(project):
    return re.findall(
        r"^  ([a-z]+) ", project.gpuenv("--help").stdout.partition("Subcommands:")[2], re.MULTILINE
    )


def test_the_man_page_is_sound_and_has_every_command_with_its_example(project):
    (project.folder / "gpuenv.1").write_text(project.gpuenv("manual").stdout)
    project.execute("mandoc", "-Tlint", "-Werror", "gpuenv.1").succeeded()
    page = re.sub(".\b", "", project.execute("mandoc", "-Owidth=200", "gpuenv.1").stdout)
    assert len(commands(project)) > 10
    for name in commands(project):
        assert project.gpuenv(name, "--help").stdout.partition("Example: ")[2].strip() in page


@pytest.mark.parametrize(
    ("line", "offered"),
    [("do", "doctor"), ("build --im", "--image"), ("build --certify g", "gpu"), ("cache v", "verify")],
)
def test_bash_and_fish_complete(project, line, offered):
    bash = f'source <("$0" completions bash); COMP_WORDS=(gpuenv {line}); '
    bash += f"COMP_CWORD={len(line.split())}; _gpuenv; echo $COMPREPLY"
    assert project.execute("bash", "-c", bash, GPUENV).stdout.split() == [offered]
    fish = f"$argv[1] completions fish | source; complete -C 'gpuenv {line}'"
    assert (
        project.execute("fish", "-c", fish, GPUENV, env={"PATH": f"{GPUENV.parent}:/usr/bin"}).stdout.split()[
            0
        ]
        == offered
    )


def test_zsh_takes_its_completions(project):
    script = 'autoload compinit; compinit -u -D; source <("$0" completions zsh); echo $_comps[gpuenv]'
    result = project.execute("zsh", "-c", script, GPUENV)
    assert (result.stdout, result.stderr) == ("_gpuenv\n", "")


def maps_of(schema, definitions, path=()):
    """The path and the keys of each map that the schema closes."""
    schema = definitions[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema
    if "properties" in schema:
        yield path, set(schema["properties"])
    for key, child in schema.get("properties", {}).items():
        yield from maps_of(child, definitions, (*path, key))
    for child in schema.get("anyOf", []):
        yield from maps_of(child, definitions, path)
    if isinstance(schema.get("additionalProperties"), dict):
        yield from maps_of(schema["additionalProperties"], definitions, (*path, "name"))


def test_the_schema_has_the_parsers_keys_and_accepts_every_example(project):
    schema = json.loads(project.gpuenv("schema").stdout)
    jsonschema.Draft202012Validator.check_schema(schema)
    validator = jsonschema.Draft202012Validator(schema)
    maps = dict(maps_of(schema, schema["properties"] | schema["$defs"]))
    assert len(maps) == 11
    for path, keys in maps.items():
        recipe = {"zzzzzzzzzzzz": 1}
        for key in reversed(path):
            recipe = {key: recipe}
        assert not validator.is_valid(recipe)
        hint = project.resolve(json.dumps(recipe)).failed(2, "unknown key").hints
        assert set(hint.removeprefix("the keys here are ").split(", ")) == keys
    for example in (ROOT / "examples").glob("*.yaml"):
        validator.validate(yaml.safe_load(example.read_text()))


def test_an_installed_copy_finds_what_it_ships(project):
    project.execute(shutil.which("cmake"), "--install", GPUENV.parent, "--prefix", "usr").succeeded()
    project.write("python: '3.11'")
    project.execute("usr/bin/gpuenv", "build", "app.yaml", "--pack", "pack").succeeded()
    assert (project.folder / "usr/share/man/man1/gpuenv.1").read_text() == project.gpuenv("manual").stdout
