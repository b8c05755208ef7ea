"""How recipes and knowledge files are read, and what is said about bad ones."""

import pytest
from kit import nvidia
from kit.wheels import wheel

# A recipe, the place of its mistake, and what the error must say.
MISTAKES = {
    "misspelt key": ("python: 3.11\npakages: [a]", "2:1", "did you mean `packages`"),
    "misspelt inner key": ("packages: a\ntarget:\n  gpu: [T4]", "3:3", "did you mean `gpus`"),
    "underscore for hyphen": ("packages: a\nas_of: 2024-01-01", "2:1", "did you mean `as-of`"),
    "key like no other": ("zzzzzz: 1", "1:1", "packages"),
    "duplicate key": ("packages: a\npython: 3.11\npackages: b", "3:1", "line 1"),
    "duplicate inner key": ("packages: a\nenv: {A: 1, A: 2}", "2:13", "duplicate key `A`"),
    "tab": ("packages:\n\t- a", "2:1", "tab"),
    "code fence": ("```yaml\npackages: a\n```", "1:1", "code fence"),
    "curly quotes": ("packages: a\npython: “3.11”", "2:9", "straight quotes"),
    "non-breaking space": ("packages:\n  - a\u00a0>=1", "2:5", "non-breaking"),
    "no space after colon": ("packages:a", "1:1", "space after the colon"),
    "second document": ("packages: a\n---\npackages: b", "3:1", "---"),
    "comma after JSON": ('{"packages": ["a"]},', "1:20", "comma"),
    "comma first": (", packages: a", "1:1", "comma"),
    "list for a value": ("packages: a\npython: [3.11]", "2:9", "single value"),
    "list at the top": ("- a\n- b", "1:1", "key: value"),
    "nothing asked for": ("name: x", "1:1", "packages"),
    "bad requirement": ("packages:\n  - a\n  - b=1.0", "3:5", "=="),
    "extra inside brackets": ("packages: [a[x]]", "1:13", "quote"),
    "bad match spec": ("system:\n  - ffmpeg >=>1", "2:5", ">=>1"),
    "bad python": ("python: latest", "1:9", "3.11"),
    "bad cuda": ("packages: a\ncuda: 118", "2:7", "dot"),
    "bad source": ("packages: a\ncuda: {source: wheel}", "2:16", "did you mean `wheels`"),
    "bad host": ("packages: a\ntarget: collab", "2:9", "did you mean `colab`"),
    "bad gpu": ("packages: a\ntarget: {gpus: [T4, H1000]}", "2:21", "H100"),
    "cuda for a driver": ("packages: a\ntarget: {driver: 12.4}", "2:18", "nvidia-smi"),
    "bad glibc": ("packages: a\ntarget: {glibc: 2.5}", "2:17", "2.17"),
    "impossible date": ("packages: a\nas-of: 2024-02-31", "2:8", "not a date"),
    "bad runpath": ("packages: a\nrunpath: loose", "2:10", "overridable"),
    "bad variable": ("packages: a\nenv: {A-B: 1}", "2:7", "A-B"),
    "name with a slash": ("packages: a\nname: ../up", "2:7", "../up"),
    "asked for and excluded": ("packages: a\nexclude: [a]", "2:10", "excluded"),
    "version in exclude": ("packages: a\nexclude: [b<2]", "2:11", "name alone"),
    "index without url": ("packages: a\nindexes:\n  - {packages: a}", "3:5", "`url`"),
    "index that is no url": ("packages: a\nindexes: [nowhere]", "2:11", "nowhere"),
    "after a BOM": ("\ufeffpakages: a", "1:1", "`pakages`"),
    "with CRLF": ("packages: a\r\n\r\nrunpath: loose\r\n", "3:10", "`loose`"),
}


@pytest.mark.parametrize(("text", "place", "words"), MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_is_reported_with_its_file_line_and_column(project, text, place, words):
    result = project.resolve(text).failed(2, f"app.yaml:{place}: ", words, code="bad-recipe")
    assert result.findings("error")[0]["file"] == "app.yaml"
    assert project.server.log == []


@pytest.mark.parametrize("text", ["packages: [a", 'packages: "a', "", "# nothing\n", b"\x00\xff\xfe\x01"])
def test_a_file_that_holds_no_recipe_is_bad_input(project, text):
    project.resolve(text).failed(2, "app.yaml")


PLAIN = "python: 3.10\npackages:\n  - a<2\n"
SPELLINGS = {
    "unquoted 3.10": PLAIN,
    "BOM": "\ufeff" + PLAIN,
    "CRLF": PLAIN.replace("\n", "\r\n"),
    "UTF-16 LE": ("\ufeff" + PLAIN.replace("\n", "\r\n")).encode("utf-16-le"),
    "UTF-16 BE": ("\ufeff" + PLAIN).encode("utf-16-be"),
    "single value for a list": "python: '3.10'\npackages: a<2",
    "comma inside brackets": "python: 3.10\npackages: [a>=1,<2]",
    "exclusion inside brackets": "python: 3.10\npackages: [a<2,!=0.1]",
    "empty keys and comments": "---\n# mine\nsystem:\ncuda:\ntarget:\nenv:\n" + PLAIN,
    "tab after the colon": "python:\t3.10\npackages:\ta<2",
    "JSON": '{"python": "3.10", "packages": ["A<2"]}',
}


@pytest.mark.parametrize("text", SPELLINGS.values(), ids=SPELLINGS)
def test_a_recipe_reads_as_meant(project, text):
    project.add_pythons("3.10.16")
    project.index.add(wheel("a", "1.0"), wheel("a", "2.0"))
    assert project.resolve(text).pins == {"a": "1.0", "python": "3.10.16"}


def test_an_unquoted_11_0_is_not_any_cuda_11(stack):
    assert stack.resolve("cuda: {version: 11.0, components: cudart}").pins == {"cudatoolkit": "11.0.3"}


GPUS = {
    "sm_86": [
        "RTX 3080",
        "rtx3090",
        "NVIDIA GeForce RTX 3080 Ti",
        "3080",
        "sm_86",
        "8.6",
        "A10G",
        "RTX A6000",
    ],
    "sm_80": ["a100", "NVIDIA A100-SXM4-80GB"],
    "sm_75": ["Tesla T4", "Quadro RTX 6000"],
    "sm_89": ["L40S", "RTX 4090", "RTX 6000 Ada"],
    "sm_90": ["H100 PCIe", "sm_90a"],
    "sm_120": ["RTX 5090", "12.0"],
}


@pytest.mark.parametrize(("name", "arch"), [(name, arch) for arch, names in GPUS.items() for name in names])
def test_a_gpu_is_known_by_the_name_that_people_type(project, name, arch):
    knowledge = add_knowledge(project, "packages: [{names: a, cuda: '12.8', kernels: [sm_50]}]")
    project.index.add(wheel("a", "1.0"))
    project.resolve(f"packages: a\ntarget: {{gpus: [{name}]}}", env=knowledge).failed(1, arch)


def add_knowledge(project, *texts):
    folders = [project.root / f"knowledge{number}" for number in range(len(texts))]
    for folder, text in zip(folders, texts, strict=True):
        folder.mkdir()
        (folder / "mine.yaml").write_text(text)
    return {"GPUENV_RECIPES": ":".join(map(str, folders))}


def test_new_knowledge_adds_to_a_lock_and_moves_no_pin(project):
    project.index.add(*nvidia.all_wheels(), wheel("engine", "1.0"))
    project.lock("packages: engine").succeeded()
    project.index.add(wheel("engine", "2.0"))
    knowledge = add_knowledge(project, "packages: [{names: engine, cuda: '12.4', opens: cublas}]")
    project.lock(None, "--locked", env=knowledge).failed(1, code="missing-library")
    pins = project.lock(env=knowledge).pins
    assert (pins["engine"], pins["nvidia-cublas-cu12"]) == ("1.0", "12.4.5.8")


def test_settings_for_a_package_that_is_not_there_get_a_warning(project):
    project.index.add(wheel("ops", "1.0"))
    (warning,) = project.resolve("packages: ops\nbuild: {opz: {}}").succeeded().findings("warning")
    assert (warning["code"], warning["hint"]) == ("not-in-environment", "did you mean `ops`?")


def test_users_add_packages_gpus_and_hosts_through_several_folders(project):
    project.index.add(*nvidia.all_wheels(), wheel("engine", "1.0"))
    knowledge = add_knowledge(
        project,
        "packages: [{names: engine, cuda: '12.4', opens: cublas}]",
        "gpus: {'8.6': [Office Card]}\nhosts: {office: {gpus: [Office Card], glibc: '2.28'}}",
    )
    assert (
        project.lock("packages: engine\ntarget: office", env=knowledge).pins["nvidia-cublas-cu12"]
        == "12.4.5.8"
    )
    assert "sm_86" in project.lock_file.read_text()


@pytest.mark.parametrize(
    ("text", "place", "words"),
    [
        ("pakages: []", "1:1", "did you mean `packages`"),
        ("packages:\n  - {names: a, open: cublas}", "2:16", "did you mean `opens`"),
        ("packages:\n  - {names: a, opens: cublass}", "2:23", "did you mean `cublas`"),
        ("packages:\n  - {opens: cublas}", "2:5", "`names`"),
        ("packages:\n  - names: a\n    releases: [{cuda: '12'}]", "3:16", "`versions`"),
        ("packages:\n  - {names: a, kernels: [volta]}", "2:26", "volta"),
        ("gpus: {fast: [X1]}", "1:8", "fast"),
    ],
)
def test_a_mistake_in_a_knowledge_file_is_reported_with_its_place(project, text, place, words):
    project.resolve("packages: a", env=add_knowledge(project, text)).failed(2, f"mine.yaml:{place}: ", words)


def test_a_missing_knowledge_folder_is_bad_input(project):
    project.resolve("packages: a", env={"GPUENV_RECIPES": "absent"}).failed(2, "absent", "GPUENV_RECIPES")


@pytest.mark.parametrize(
    ("name", "version", "words"),
    [
        ("tensorflow", "1.12.0", "too old"),
        ("tensorflow-gpu", "2.12.0", "placeholder"),
        ("nvidia-cudnn", "0.0.1", "placeholder"),
    ],
)
def test_what_is_too_old_or_a_placeholder_is_refused_by_name(project, name, version, words):
    project.index.add(wheel(name, version))
    project.resolve(f"packages: {name}=={version}").failed(1, name, words)
