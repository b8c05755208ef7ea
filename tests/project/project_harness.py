"""A folder without a recipe, as a clone leaves it."""

import yaml
from kit.wheels import wheel


def module(name, source="", version="1.0", top=None, **options):
    return wheel(name, version, {f"{top or name}.py": source}, **options)


def on(day):
    return {"uploaded": f"{day}T10:00:00Z"}


def write(project, files):
    for name, text in files.items():
        (project.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (project.folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())


def commit(project, day, files):
    write(project, files)
    env = {"GIT_COMMITTER_DATE": f"{day}T12:00:00Z", "GIT_AUTHOR_DATE": f"{day}T12:00:00Z"}
    who = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in ["init", "-q"], ["add", *files], [*who, "commit", "-qm", "Change"]:
        project.execute("git", *command, env=env).succeeded()


def run(project, command, *arguments, **options):
    return project.gpuenv(command, *arguments, "--json", **options)


def message(result, code):
    (finding,) = [each for each in result.json["findings"] if each["code"] == code]
    return finding["message"]


def repairs(project):
    lock = yaml.safe_load((project.folder / "gpuenv.lock").read_text())
    return [next(iter(repair.items())) for repair in lock.get("repairs", [])]
