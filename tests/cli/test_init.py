import pytest
import yaml
from kit import conda
from kit.wheels import wheel


def init(project, name, text):
    (project.folder / name).parent.mkdir(exist_ok=True)
    (project.folder / name).write_text(text)
    result = project.gpuenv("init", name, "--json").succeeded()
    return yaml.safe_load((project.folder / "recipe.yaml").read_text()), "\n".join(result.json["left_out"])


def test_from_nothing_it_writes_comments_and_overwrites_nothing(project):
    project.gpuenv("init").succeeded()
    text = (project.folder / "recipe.yaml").read_text()
    assert yaml.safe_load(text) == {"packages": ["torch"]}
    assert "# cuda:" in text
    project.gpuenv("init").failed(2, "exists already")


def test_a_requirements_file_stays_the_source(project):
    project.index.add(wheel("a", "1.0"))
    (project.folder / "sub").mkdir()
    (project.folder / "sub/.python-version").write_text("3.11.4\n")
    recipe, left_out = init(project, "sub/dev.txt", "a\n--use-feature x")
    assert recipe == {"python": "3.11", "requirements": ["sub/dev.txt"]}
    assert "--use-feature" in left_out
    assert "a" in project.gpuenv("resolve", "recipe.yaml", "--json").pins


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_conda_environment_however_it_is_saved(project, encoding):
    text = "# für\r\ndependencies:\r\n  - Python=3.10\r\n  - pip:\r\n    - Einops==0.3.0"
    (project.folder / "my env.yml").write_bytes(text.encode(encoding))
    project.gpuenv("init", "my env.yml").succeeded()
    recipe = yaml.safe_load((project.folder / "recipe.yaml").read_text())
    assert (recipe["python"], [each.lower() for each in recipe["packages"]]) == ("3.10", ["einops==0.3.0"])


def test_a_conda_environment(project):
    project.index.add(*(wheel(name, "1.0") for name in ("torch", "numpy", "librosa", "ffmpeg")))
    project.channel.add(
        conda.package("ffmpeg", "4.3"),
        *(conda.package(name, "1", depends=["python"]) for name in ("numpy", "librosa", "faiss")),
    )
    (project.folder / "more.txt").write_text("tqdm")
    text = """
name: ldm
channels: [pytorch, conda-forge]
dependencies:
  - python=3.8.5=h7579374_1
  - pip=20.3
  - cudatoolkit=11.3
  - cudnn=8.2.1
  - pytorch::pytorch=1.11.0=py3.8_cuda11.3_cudnn8.2.0_0
  - numpy=1.19
  - librosa >=0.9, <1
  - ffmpeg=4.3
  - faiss
  - libgcc-ng=9.1.0
  - private-thing
  - pip:
      - einops==0.3.0
      - --extra-index-url https://example.invalid/simple
      - -e git+https://example.invalid/clip.git@main#egg=clip
      - -r more.txt
      - -e .
variables: {A: 1}
"""
    recipe, left_out = init(project, "environment.yml", text)
    assert recipe == {
        "name": "ldm",
        "python": "3.8",
        "packages": [
            "torch==1.11.0",
            "numpy==1.19.*",
            "librosa>=0.9,<1",
            "einops==0.3.0",
            "-e git+https://example.invalid/clip.git@main#egg=clip",
            "-e ./",
        ],
        "requirements": ["--extra-index-url https://example.invalid/simple", "more.txt"],
        "system": ["ffmpeg=4.3", "faiss"],
        "cuda": {"version": "11.3", "cudnn": "8.2"},
        "env": {"A": "1"},
    }
    assert all(word in left_out for word in ("libgcc-ng", "private-thing", "channel pytorch"))


def test_a_pyproject_with_uvs_sources(project):
    text = """
[project]
name = "asr"
requires-python = ">=3.9,<3.13"
dependencies = ["torch>=2", "Lib[x]", "jax[cuda12]; sys_platform == 'linux'"]
optional-dependencies.dev = ["pytest"]
[tool.uv.sources]
torch = [{ index = "cpu", marker = "sys_platform == 'darwin'" },
         { index = "gpu", marker = "sys_platform == 'linux'" }]
lib = { git = "https://example.invalid/lib", tag = "v1" }
[[tool.uv.index]]
name = "gpu"
url = "https://example.invalid/cu124"
explicit = true
"""
    recipe, left_out = init(project, "pyproject.toml", text)
    assert recipe == {
        "name": "asr",
        "python": ">=3.9,<3.13",
        "prefer": ["pytest"],
        "packages": [
            "torch>=2",
            "lib[x] @ git+https://example.invalid/lib@v1",
            "jax[cuda12]; sys_platform == 'linux'",
        ],
        "indexes": [{"url": "https://example.invalid/cu124", "packages": ["torch"]}],
    }
    assert not left_out


def test_poetrys_ranges(project):
    text = '[tool.poetry.dependencies]\npython = "~3.10"\na = "^1.2.3"\nb = "^0.2"\nc = "*"\n'
    text += 'd = {version = "1.0", extras = ["x"]}'
    recipe, _ = init(project, "pyproject.toml", text)
    assert recipe == {"python": ">=3.10,<3.11", "packages": ["a>=1.2.3,<2", "b>=0.2,<0.3", "c", "d[x]==1.0"]}


def test_a_cog_file(project):
    project.channel.add(conda.package("ffmpeg", "4.3"))
    text = """
build:
  gpu: true
  cuda: "11.8.0"
  python_version: 3.10
  system_packages: [ffmpeg, libgl1-mesa-glx]
  python_packages: ["torch==2.0.1"]
  run: ["curl -o weights x"]
predict: "predict.py:Predictor"
"""
    recipe, left_out = init(project, "cog.yaml", text)
    assert recipe == {"python": "3.10", "packages": ["torch==2.0.1"], "system": ["ffmpeg"], "cuda": "11.8"}
    assert all(word in left_out for word in ("libgl1-mesa-glx", "curl -o weights", "`predict`"))


def test_a_bad_file_writes_no_recipe(project):
    for name, text, word in (
        ("a.toml", "[project", "a.toml:1"),
        ("b.yaml", "x: 1", "no kind of file"),
        ("c.toml", "project = 1", "wrong type"),
    ):
        (project.folder / name).write_text(text)
        project.gpuenv("init", name).failed(2, word)
    assert not (project.folder / "recipe.yaml").exists()
