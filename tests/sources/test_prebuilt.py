"""Extensions come from their makers' places, in one solve with torch."""

from pathlib import Path

import pytest
import yaml
from kit import frameworks as fw
from kit import makers
from kit.files import tar
from kit.makers import Makers, extension
from kit.server import Fault, Server
from kit.sources import source_archive
from kit.wheels import Distribution, Index, wheel


@pytest.fixture
def places(stack):
    with Server() as server:
        made = Makers(server)
        stack.env["GPUENV_MIRRORS"] = made.mirrors
        stack.index.add(*map(makers.torch, ("2.1.1", "2.3.1", "2.5.1", "2.7.0", "2.8.0")))
        stack.index.add(wheel("numpy", "1.26.4"))
        for name, versions in {
            "flash-attn": ("2.5.8", "2.7.3", "2.8.3"),
            "torch-scatter": ("2.1.2",),
            "mmcv": ("1.7.2", "2.2.0"),
            "llama-cpp-python": ("0.3.4",),
        }.items():
            stack.index.add(*(source_archive(name, version, requires=["torch"]) for version in versions))
        yield made


def recipe(packages, *more):
    return "\n".join([f"python: '3.11'\npackages: [{packages}]", *more])


def scatter(places, release, cuda):
    label = f"2.1.2+pt{release[:3].replace('.', '')}{cuda}"
    places.page(f"data.pyg.org/whl/torch-{release}+{cuda}.html", extension("torch-scatter", label, release))


def mmcv(places, series, cuda):
    page = f"download.openmmlab.com/mmcv/dist/{cuda}/torch{series}.0/index.html"
    places.page(page, extension("mmcv", "2.2.0", series))


def test_an_unpinned_torch_settles_where_every_extension_has_a_wheel(stack, places):
    places.asset("flash-attn", "2.8.3", "2.8", abi=True)
    places.asset("flash-attn", "2.8.3", "2.5")
    wanted = places.asset("flash-attn", "2.7.3", "2.3")
    for release, cuda in (("2.3.1", "cu121"), ("2.5.1", "cu124"), ("2.1.1", "cu121")):
        scatter(places, release, cuda)
    mmcv(places, "2.1", "cu121")
    mmcv(places, "2.3", "cu121")

    result = stack.build(recipe("torch, flash-attn, torch-scatter, mmcv"))
    assert (result.pins["torch"], result.pins["torch-scatter"]) == ("2.3.1", "2.1.2+pt23cu121")
    assert stack.python("import flash_attn as a, mmcv as b; print(a.value() + b.value())") == "14"
    assert "mmcv 2.2.0 comes from https://download.openmmlab.com/mmcv/dist/cu121/torch2.3.0" in result.stderr
    lock = stack.lock_file.read_text()
    assert wanted.sha256 in lock
    assert "://" not in lock
    assert not [name for name in stack.downloads() if name.startswith("torch-2.8")]


def test_the_lock_is_built_through_another_mirror_and_refuses_other_bytes(stack, places, tmp_path):
    places.asset("flash-attn", "2.8.3", "2.5")
    stack.lock(recipe("flash-attn")).succeeded()
    with Server() as server:
        other = Makers(server)
        env = {"GPUENV_MIRRORS": other.mirrors, "GPUENV_CACHE_DIR": tmp_path / "other"}
        other.asset("flash-attn", "2.8.3", "2.5", really=True)
        stack.build(None, "--locked", env=env).failed(3, code="checksum-mismatch")
        other.asset("flash-attn", "2.8.3", "2.5")
        assert "comes from https://github.com/" in stack.build(None, "--locked", env=env).succeeded().stderr


def test_the_symbols_decide_where_the_abi_label_lies(stack, places):
    places.asset("flash-attn", "2.8.3", "2.5", abi=False, really=True)
    places.asset("flash-attn", "2.8.3", "2.5", abi=True, really=False)
    assert stack.build(recipe("torch, flash-attn")).pins["flash-attn"].endswith("torch2.5cxx11abitrue")
    assert stack.python("import flash_attn; print(flash_attn.value())") == "7"
    before = stack.lock_file.read_text()
    assert stack.lock(recipe("torch, flash-attn, numpy")).pins["flash-attn"] in before


def test_a_wheel_that_does_not_link_leaves_the_same_version_on_another_page(stack, places):
    page = "download.openmmlab.com/mmcv/dist/cu124/torch2.5.0/index.html"
    places.page(page, extension("mmcv", "2.2.0", "2.4"))
    mmcv(places, "2.3", "cu121")
    assert stack.lock(recipe("mmcv")).pins["torch"] == "2.3.1"


def test_older_releases_name_a_minor_of_cuda(stack, places):
    places.asset("flash-attn", "2.5.8", "2.1", cuda="122")
    assert stack.lock(recipe("flash-attn, torch==2.1.1")).pins["flash-attn"].startswith("2.5.8+cu122")


def test_with_no_wheel_the_nearest_torch_is_named_before_compiling(stack, places):
    places.asset("flash-attn", "2.8.3", "2.5")
    places.asset("flash-attn", "2.7.3", "2.1")
    result = stack.lock(recipe("torch==2.7.0, flash-attn")).succeeded()
    assert "the nearest torch that has one is 2.5.1" in result.stderr.partition("Building flash-attn")[0]
    assert "Building flash-attn 2.8.3" in result.stderr
    assert "no-prebuilt" in [finding["code"] for finding in result.findings("warning")]
    assert "+cu12torch2.5" in stack.lock(recipe("torch==2.5.1, flash-attn")).pins["flash-attn"]


def test_a_companys_own_build_is_not_replaced_by_the_makers(stack, places):
    Index(stack.server, "/private").add(source_archive("mmcv", "2.2.0"))
    stack.index.add(extension("flash-attn", "2.8.3", "2.5"))
    stack.resolve(recipe("mmcv, flash-attn", f"indexes: [{stack.server.url}/private]")).healthy()
    assert not places.server.log


def test_a_mirror_may_refuse_ranges(stack, places):
    places.asset("flash-attn", "2.8.3", "2.5")
    places.server.faults = {path: Fault(range_status=501) for path in places.server.files}
    assert stack.lock(recipe("flash-attn")).pins["torch"] == "2.5.1"


def test_outdated_names_the_extension_that_holds_torch(stack, places):
    scatter(places, "2.3.1", "cu121")
    stack.lock(recipe("torch, torch-scatter")).succeeded()
    listed = stack.gpuenv("outdated", "app.yaml", "--json").succeeded().json["packages"]
    (reason,) = next(each for each in listed if each["name"] == "torch")["held_by"]
    assert "the makers of torch-scatter have no wheel" in reason


def test_an_extension_without_any_wheel_does_not_free_the_others(stack, places):
    scatter(places, "2.3.1", "cu121")
    for packages in ("flash-attn, torch-scatter", "torch-scatter, flash-attn"):
        pins = stack.resolve(recipe(packages)).pins
        assert (pins["torch"], pins["flash-attn"]) == ("2.3.1", "2.8.3")


def test_a_package_is_not_held_back_to_avoid_its_extension(stack, places):
    stack.index.add(wheel("app", "1.0"), wheel("app", "2.0", requires=["flash-attn"]))
    assert stack.resolve(recipe("app")).pins["app"] == "2.0"


def test_adding_an_extension_keeps_the_locked_torch_where_it_can(stack, places):
    scatter(places, "2.3.1", "cu121")
    scatter(places, "2.5.1", "cu124")
    stack.lock(recipe("torch==2.3.1")).succeeded()
    assert stack.lock(recipe("torch, torch-scatter")).pins["torch"] == "2.3.1"


def test_a_free_python_is_one_with_a_wheel(stack, places):
    places.asset("flash-attn", "2.8.3", "2.5")
    assert stack.resolve("packages: [flash-attn]").pins["python"] == "3.11.9"


def test_the_cuda_of_the_recipe_chooses_both_torch_and_the_page(stack, places):
    fw.publish_as_pytorch(stack.server, "cu118", makers.torch("2.3.1+cu118", "11.8"))
    scatter(places, "2.3.1", "cu121")
    scatter(places, "2.3.1", "cu118")
    pins = stack.resolve(recipe("torch-scatter", "cuda: '11.8'")).pins
    assert (pins["torch"], pins["torch-scatter"]) == ("2.3.1+cu118", "2.1.2+pt23cu118")
    assert stack.resolve(recipe("torch-scatter==2.1.2+pt23cu118")).pins == pins


@pytest.mark.parametrize(
    ("name", "version", "page"),
    [
        ("pyg-lib", "0.4.0+pt25cu124", "data.pyg.org/whl/torch-2.5.0+cu124.html"),
        (
            "pytorch3d",
            "0.7.8",
            "dl.fbaipublicfiles.com/pytorch3d/packaging/wheels/py311_cu124_pyt251/download.html",
        ),
        ("detectron2", "0.6+cu124", "dl.fbaipublicfiles.com/detectron2/wheels/cu124/torch2.5/index.html"),
        ("kaolin", "0.17.0", "nvidia-kaolin.s3.us-east-2.amazonaws.com/torch-2.5.1_cu124.html"),
        ("dgl", "2.4.0+cu124", "data.dgl.ai/wheels/torch-2.5/cu124/repo.html"),
        ("flashinfer-jit-cache", "0.5.3+cu124", "flashinfer.ai/whl/cu124/flashinfer-jit-cache/"),
        ("natten", "0.17.5+torch250cu124", "whl.natten.org/"),
    ],
)
def test_each_makers_layout_is_known(stack, places, name, version, page):
    places.page(page, extension(name, version, "2.5"))
    pins = stack.lock(recipe(name)).pins
    assert (pins[name], pins["torch"]) == (version, "2.5.1")


def test_a_refusal_names_the_torch_that_an_extension_without_source_is_built_for(stack, places):
    places.page("data.pyg.org/whl/torch-2.5.1+cu124.html", extension("pyg-lib", "0.4.0+pt25cu124", "2.5"))
    stack.resolve(recipe("pyg-lib, torch==2.8.0")).failed(1, "is built for torch 2.5.1", "use `torch==2.5.1`")


@pytest.mark.parametrize(("more", "cuda"), [("", "124"), ("cuda: '12.1'", "121"), ("cuda: '13'", "130")])
def test_a_wheel_that_needs_no_framework_follows_cuda(stack, places, more, cuda):
    for each in ("121", "124", "130"):
        page = f"abetlen.github.io/llama-cpp-python/whl/cu{each}/llama-cpp-python/"
        places.page(page, wheel("llama-cpp-python", "0.3.4", {"llama_cpp.py": f"cuda = {each}"}))
    stack.build(recipe("llama-cpp-python", more)).succeeded()
    assert stack.python("import llama_cpp; print(llama_cpp.cuda)") == cuda


def test_paddles_own_index_is_asked_only_for_what_the_default_lacks(stack, places):
    stack.index.add(wheel("paddlepaddle-gpu", "2.6.2"))
    places.page(
        "www.paddlepaddle.org.cn/packages/stable/cu126/paddlepaddle-gpu/", wheel("paddlepaddle-gpu", "3.0.0")
    )
    assert stack.resolve(recipe("paddlepaddle-gpu")).pins["paddlepaddle-gpu"] == "2.6.2"
    assert not places.server.log
    assert stack.resolve(recipe("paddlepaddle-gpu>=3")).pins["paddlepaddle-gpu"] == "3.0.0"


@pytest.mark.parametrize(
    ("name", "address"), [("flash-attn", "github.com/Dao-AILab"), ("mmcv", "download.openmmlab")]
)
def test_a_place_that_refuses_is_an_error_that_names_it(stack, places, name, address):
    places.server.absent = 403
    stack.resolve(recipe(name)).failed(3, "https://" + address, "GPUENV_MIRRORS", "always: true")


def test_a_place_that_is_down_is_never_passed_over(stack, places):
    scatter(places, "2.3.1", "cu121")
    places.server.absent = 403
    assert stack.resolve(recipe("torch-scatter")).pins["torch"] == "2.3.1"
    places.server.faults["/data.pyg.org/whl/torch-2.5.1+cu124.html"] = Fault(status=501)
    stack.resolve(recipe("torch-scatter")).failed(3, "https://data.pyg.org/whl/torch-2.5.1+cu124.html")


@pytest.mark.parametrize("text", [recipe("mmcv", "build: {mmcv: {always: true}}"), recipe("mmcv<2")])
def test_no_place_is_asked_when_the_recipe_wants_the_source(stack, places, text):
    stack.resolve(text).healthy()
    assert not places.server.log


def test_the_recipes_own_links_take_the_place_of_the_makers(stack, places):
    own = extension("mmcv", "2.2.0", "2.5")
    (stack.folder / own.filename).write_bytes(own.content)
    stack.lock(recipe("mmcv, torch==2.5.1", "requirements: ['-f .']")).succeeded()
    assert not places.server.log


def test_a_resolution_is_repeated_offline_and_exported_for_pip(stack, places):
    made = places.asset("flash-attn", "2.8.3", "2.5")
    pins = stack.resolve(recipe("flash-attn")).pins
    assert stack.resolve(None, "--offline").pins == pins
    exported = stack.gpuenv("export", "app.yaml").succeeded().stdout
    assert f"/v2.8.3/{made.filename.replace('+', '%2B')} \\\n    --hash=sha256:{made.sha256}" in exported


def stub(name, version, kind, index="https://pypi.nvidia.com"):
    stem = f"{name.replace('-', '_')}-{version}"
    files = {"PKG-INFO": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"}
    if kind == "fetches":
        files["pyproject.toml"] = (
            "[build-system]\nrequires = ['wheel-stub']\nbuild-backend = 'wheel_stub.buildapi'\n"
            f"[tool.wheel_stub]\nindex_url = '{index}/'\n"
        )
    elif kind == "first":
        files["pyproject.toml"] = "[build-system]\nrequires = []\nbuild-backend = 'nvidia_stub.buildapi'\n"
    else:
        files |= {"setup.py": "raise SystemExit(1)", "PACKAGE_NAME": name}
        files["ERROR.txt"] = f"$ pip install --extra-index-url {index} {name}\n"
    content = tar({f"{stem}/{path}": text for path, text in files.items()}, "gz")
    return Distribution(name, version, stem + ".tar.gz", content, b"")


@pytest.mark.parametrize("kind", ["fetches", "first", "fails"])
def test_a_stub_resolves_to_the_wheel_that_it_stands_for(stack, places, kind):
    stack.index.add(stub("engine-libs", "2.0", kind), wheel("engine", "2.0", requires=["engine-libs==2.0"]))
    stack.lock(recipe("engine")).failed(1, "only a stub", "https://pypi.nvidia.com")
    places.page("pypi.nvidia.com/engine-libs/", wheel("engine-libs", "2.0", requires=["numpy"]))
    assert "numpy" in stack.lock().pins
    pins = {pin["name"]: pin for pin in yaml.safe_load(stack.lock_file.read_text())["packages"]}
    assert (pins["engine-libs"]["index"], pins["engine-libs"]["file"][-4:]) == ("nvidia", ".whl")


def test_a_stub_does_not_lead_to_an_unknown_index(stack, places):
    stack.index.add(stub("engine", "2.0", "fetches", places.server.url))
    stack.resolve(recipe("engine")).failed(1, f"indexes: [{places.server.url}")
    assert not places.server.log


def test_a_site_can_add_a_place(stack, places, tmp_path):
    (tmp_path / "facts").mkdir()
    place = "prebuilt: [{names: novel, for: torch, page: 'lab/{series}-{label}.html'}]\n"
    (tmp_path / "facts/lab.yaml").write_text(f"indexes: {{lab: '{places.server.url}/lab'}}\n{place}")
    places.page("lab/2.3-cu121.html", extension("novel", "1.0", "2.3"))
    env = {"GPUENV_RECIPES": tmp_path / "facts"}
    assert stack.resolve(recipe("novel"), env=env).pins["torch"] == "2.3.1"
    (tmp_path / "facts/lab.yaml").write_text("indexes: {lab: /lab}\n" + place.replace("series", "torch"))
    stack.resolve(env=env).failed(2, "lab.yaml:2", "unknown placeholder")


def test_the_guide_can_be_followed(stack, places, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "real")
    from guides import Reader

    places.asset("flash-attn", "2.8.3", "2.5")
    scatter(places, "2.5.1", "cu124")
    (folder := stack.root / "reader").mkdir()
    reader = Reader(folder)
    reader.env = stack.env | {"PATH": reader.env["PATH"]}
    reader.follow("gpu-extensions.md")
