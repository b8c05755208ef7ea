"""CUDA from a mirror of NVIDIA's redistributable archives."""

import json

import pytest
from certify.certify_harness import statuses
from kit import conda, native, nvidia, redist
from kit import frameworks as fw
from kit.files import Executable, Symlink
from kit.server import Fault
from oracle import shared_data

TOOLKIT = 'cuda: {version: "12.4", components: [nvcc, cudart, cublas]}'


@pytest.fixture
def mirrored(project):
    project.mirror.add("cuda", "12.4.1", *nvidia.toolkit_archives("12.4"))
    return project


def test_a_toolkit_has_only_the_needed_components_with_their_licences(mirrored):
    pins = mirrored.build(TOOLKIT).healthy().pins
    assert set(pins) == {"cuda_nvcc", "cuda_cccl", "cuda_cudart", "libcublas"}
    assert len(mirrored.downloads()) == len(pins)
    for name in pins:
        assert (
            mirrored.prefix / "share/licenses" / name / "LICENSE"
        ).read_text() == f"The licence of {name}.\n"
    for path in ("include/cublas.h", "lib64/libcublas.so", "lib/stubs/libcuda.so", nvidia.LIBDEVICE):
        assert (mirrored.prefix / path).is_file()
    activated = mirrored.execute("sh", "-c", '. "$0/bin/activate"; nvcc; echo "$CUDA_HOME"', mirrored.prefix)
    assert activated.stdout == f"12.4.127\n{mirrored.prefix}\n"


def test_static_libraries_are_left_out_unless_asked_for(mirrored):
    for static in (False, True, False):
        mirrored.build(TOOLKIT.replace("}", f", static: {static}}}")).succeeded()
        assert (mirrored.prefix / "lib/libcublas_static.a").exists() == static
        assert (mirrored.prefix / "lib/libcudart_static.a").exists()  # nvcc links it by default


def test_a_component_brings_those_that_it_links(mirrored):
    pins = mirrored.lock('cuda: {version: "12.4", components: cusparse}').healthy().pins
    assert set(pins) == {"libcusparse", "libnvjitlink"}


def test_the_driver_is_never_installed(mirrored):
    result = mirrored.build('cuda: {version: "12.4", components: [nvidia_driver]}')
    assert result.status in (1, 2)
    assert "host" in result.stderr, result.stderr
    assert mirrored.downloads() == []


def test_a_misspelt_component_gets_the_nearest(mirrored):
    mirrored.resolve(TOOLKIT.replace("cublas", "cublass")).failed(1, "cublass", "did you mean")


@pytest.mark.parametrize("label", ["12.4.0", "13.9.0", "14.0.1"])
def test_a_label_that_the_tables_lack_is_fetched_by_name(project, label):
    project.mirror.add("cuda", label, *nvidia.toolkit_archives(label[:4]))
    pins = project.build(f'cuda: {{version: "{label}", components: [cudart, cublas]}}').healthy().pins
    assert pins == dict.fromkeys(["cuda_cudart", "libcublas"], f"{label[:4]}.127")


def test_a_release_that_the_mirror_lacks_is_named(mirrored):
    mirrored.resolve(TOOLKIT.replace("12.4", "12.4.9")).failed(1, "12.4.9")


@pytest.mark.parametrize(
    ("product", "label", "name", "soname"),
    [
        ("cudnn", "9.1.0", "cudnn", "libcudnn.so.9"),
        ("cudnn", "9.99.0", "cudnn", "libcudnn.so.9"),
        ("cutensor", "2.3.1", "libcutensor", "libcutensor.so.2"),
        ("cusparselt", "0.8.1", "libcusparse_lt", "libcusparseLt.so.0"),
        ("nccl", "2.32.3-cuda12.9", "nccl", "libnccl.so.2"),
    ],
)
def test_a_library_with_a_manifest_of_its_own_comes_in_the_variant_for_the_cuda(
    project, product, label, name, soname
):
    project.mirror.add("cuda", "12.9.1", *nvidia.toolkit_archives("12.9"))
    for cuda in ("11", "12", "13"):
        files = {soname: nvidia.binary(f'const char cuda[] = "for CUDA {cuda}";', soname=soname)}
        project.mirror.add(product, label, nvidia.library_archive(name, label.partition("-")[0], files, cuda))
    cudnn = f", cudnn: {label}" if product == "cudnn" else ""
    assert name in project.build(f'cuda: {{version: "12.9", components: [{product}]{cudnn}}}').healthy().pins
    assert b"for CUDA 12" in (project.prefix / "lib" / soname).read_bytes()


def test_a_framework_can_take_all_its_cuda_from_the_archives(stack):
    stack.mirror.add("cuda", "12.3.2", *nvidia.toolkit_archives("12.3"))
    stack.mirror.add(
        "cudnn", "8.9.7", nvidia.library_archive("cudnn", "8.9.7.29", nvidia.cudnn_files("8.9.7"))
    )
    nccl = {"libnccl.so.2": nvidia.binary(soname="libnccl.so.2")}
    stack.mirror.add("nccl", "2.32.3-cuda12.9", nvidia.library_archive("nccl", "2.32.3", nccl))
    stack.index.add(fw.tensorflow("2.16.1"))
    pins = stack.build("packages: tensorflow\ncuda: {source: redist}").healthy().pins
    assert stack.python("import tensorflow; print(tensorflow.value())") == "80907"
    mapped = nvidia.cuda_files(stack.mapped("import tensorflow; tensorflow.value()"))
    assert {path.parent for path in mapped} == {stack.prefix / "lib"}
    assert (stack.prefix / "libexec/cuda" / nvidia.LIBDEVICE).is_file()
    assert [name for name in pins if name.startswith("nvidia")] == []


def test_a_program_in_a_toolkit_finds_its_libraries_and_never_the_stub_of_the_driver(mirrored):
    source = nvidia.calls("cudart") + "int main(void) { return value() + 6; }"
    program = native.for_any_glibc(native.program(source, needs=[nvidia.library("libcudart.so.12")]))
    mirrored.mirror.add(
        "cuda", "12.4.1", redist.component("cuda_demo", "12.4.1", {"bin/demo": Executable(program)})
    )
    mirrored.build('cuda: {version: "12.4", components: [demo, cudart]}').healthy()
    result = mirrored.execute(mirrored.prefix / "bin/demo", env={"LD_DEBUG": "libs"})
    assert result.status == 7
    assert f"calling init: {mirrored.prefix}" in result.stderr and "stubs" not in result.stderr


@pytest.mark.parametrize("wrong", ["sha256", "size"])
def test_an_archive_that_disagrees_with_its_manifest_is_refused(mirrored, wrong):
    (cublas,) = (each for each in nvidia.toolkit_archives("12.4") if each.name == "libcublas")
    if wrong == "sha256":
        mirrored.server.faults[mirrored.mirror.file_path("cuda", cublas)] = Fault(corrupt=True)
    else:
        path = "/compute/cuda/redist/redistrib_12.4.1.json"
        manifest = json.loads(mirrored.server.files[path])
        manifest["libcublas"]["linux-x86_64"]["size"] = str(len(cublas.content) + 1)
        mirrored.server.put(path, json.dumps(manifest))
    mirrored.build(TOOLKIT).failed(3, cublas.filename)
    assert not mirrored.prefix.exists() and not mirrored.lock_file.exists()


def real_manifests():
    try:
        files = sorted(shared_data("redist").glob("*/redistrib_*.json"))
    except pytest.skip.Exception as absent:
        return [pytest.param(None, marks=pytest.mark.skip(reason=absent.msg))]
    # The recipe has no key for the release of the others, so only their newest can be asked for.
    older = ("cutensor/redistrib_1.7.0.json", "cusparselt/redistrib_0.6.2.json")
    return [file for file in files if not str(file).endswith(older)]


@pytest.mark.parametrize(
    "file", real_manifests(), ids=lambda file: file and f"{file.parent.name}-{file.stem[10:]}"
)
def test_each_real_manifest_resolves_to_its_own_archives(project, file):
    for each in file.parents[1].glob("*/*.json"):
        project.server.put(f"/compute/{each.parent.name}/redist/{each.name}", each.read_bytes)
    product, label, text = file.parent.name, file.stem.removeprefix("redistrib_"), file.read_text()
    cuda = {
        "cuda": f'version: "{label}", components: [nvcc, cudart, cublas]',
        "cudnn": f'cudnn: "{label}", components: [cudnn]',
    }.get(product, f'version: "12.9", components: [{product}]')
    target = "target: {driver: 580}"  # the manifests end at CUDA 13.0
    result = project.resolve(f"cuda: {{source: redist, {cuda}}}\n{target}")
    if label == "11.2.2":  # an older schema, without checksums
        result.failed(1, "11.2")
        return
    files = [each["file"].rpartition("/")[2] for each in result.succeeded().json["packages"]]
    own = [name for name in files if f'/{name}"' in text]
    assert (len(own) >= 4 and own == files) if product == "cuda" else len(own) == 1, files
    assert all("linux-x86_64" in name and "driver" not in name for name in files)


def test_an_archive_of_nvidias_gets_the_system_libraries_that_it_links(project):
    library = native.library(soname="libcurand.so.10", needs=["libnuma.so.1"])
    project.mirror.add(
        "cuda", "12.4.1", redist.component("libcurand", "10.3.5.147", {"lib/libcurand.so.10": library})
    )
    project.channel.add(
        conda.package("libnuma", "2.0", {"lib/libnuma.so.1": native.library(soname="libnuma.so.1")})
    )
    assert set(project.lock('cuda: {version: "12.4", components: curand}').healthy().pins) == {
        "libcurand",
        "libnuma",
    }


def test_a_component_whose_file_is_in_another_conda_package_is_tried(project):
    real = "targets/x86_64-linux/lib/libcudart.so.12"
    project.channel.add(
        conda.package("cuda-version", "12.4"),
        conda.package("cuda-cudart-dev", "12.4.127"),
        conda.package("cuda-cudart_linux-64", "12.4.127", {real: nvidia.library("libcudart.so.12")}),
        conda.package(
            "cuda-cudart",
            "12.4.127",
            {"lib/libcudart.so.12": Symlink(f"../{real}")},
            depends=["cuda-cudart_linux-64"],
        ),
    )
    result = project.build(
        'cuda: {version: "12.4", source: conda, components: cudart}', "--certify", "loaded"
    )
    assert statuses(result.succeeded())["open libcudart.so.12"] == "passed"


def test_wheels_without_a_python_say_that_they_need_one(stack):
    result = stack.resolve('cuda: {version: "12.4", source: wheels, components: cudart}').failed(1)
    assert "add `python`" in result.hints
