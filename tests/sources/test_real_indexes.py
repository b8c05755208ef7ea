"""Indexes as they really behave, and the settings that pip reads for them."""

import os
import ssl
import subprocess

import pytest
from kit import frameworks as fw
from kit import nvidia
from kit.project import GPUENV
from kit.redist import component
from kit.server import Fault, Server
from kit.sources import write_source
from kit.wheels import Index, wheel

TOKEN = "s3cr3t-t0ken"


def requirements(project, text, command="lock", **env):
    (project.folder / "requirements.txt").write_text(text)
    return project.gpuenv(command, "requirements.txt", "--json", env=env)


@pytest.mark.parametrize("key", ["indexes: [{}]", "requirements: ['--extra-index-url {}']"])
def test_a_private_index_that_refuses_is_not_passed_over(project, key):
    project.index.add(wheel("inhouse", "9.0"))
    project.server.faults["/private/inhouse/"] = Fault(status=403)
    project.resolve("packages: [inhouse]\n" + key.format(project.server.url + "/private")).failed(
        3, "403", "/private"
    )


@pytest.mark.parametrize("variable", ["GPUENV_PYTORCH_URL", "GPUENV_MIRRORS"])
def test_pytorchs_index_in_a_recipe_is_mirrored_and_may_say_403_for_absent(stack, variable):
    stack.index.add(wheel("app", "1.0"), wheel("numpy", "1.26.4"))
    with Server() as mirror:
        mirror.absent = 403
        fw.publish_as_pytorch(mirror, "cu121", fw.torch("2.3.1+cu121"))
        # A plain copy in a folder, whose links still start from the root of PyTorch's site.
        mirror.files = {"/copy" + path: content for path, content in mirror.files.items()}
        start = "https://download.pytorch.org/whl=" * (variable == "GPUENV_MIRRORS")
        env = {"GPUENV_PYTORCH_URL": None, variable: f"{start}{mirror.url}/copy/whl"}
        text = "packages: [app, torch]\nindexes: [https://download.pytorch.org/whl/cu121]"
        assert stack.lock(text, env=env).pins["torch"] == "2.3.1+cu121"


@pytest.mark.parametrize(
    "text",
    [
        "--extra-index-url {url}/${{TOKEN}}/simple\nsecret",
        "--index-url=${{WHOLE}}\nsecret",
        '-i\t"${{WHOLE}}"\nsecret',
        "-i${{WHOLE}}\nsecret",
        "secret@${{WHOLE}}/+files/secret-1.0-py3-none-any.whl",
        "-f {url}/${{TOKEN}}/simple/secret/\nsecret",
        "-i {url}/open?token=${{TOKEN}}\nsecret",
        "-i {url}/open?token=" + TOKEN + "\nsecret",
        "secret @ {url}/${{TOKEN}}/simple/+files/secret-1.0-py3-none-any.whl",
        "{url}/${{TOKEN}}/simple/+files/secret-${{RELEASE}}-py3-none-any.whl",
        "${{WHOLE}}/+files/secret-1.0-py3-none-any.whl",
        "{url}/open/+files/secret-1.0-py3-none-any.whl?access_token=" + TOKEN,
    ],
)
def test_a_token_reaches_the_server_and_no_lock_or_prefix(project, text):
    for path in (f"/{TOKEN}/simple", "/open"):
        Index(project.server, path).add(wheel("secret", "1.0"))
    env = {"TOKEN": TOKEN, "WHOLE": f"{project.server.url}/{TOKEN}/simple", "RELEASE": "1.0"}
    result = requirements(project, text.format(url=project.server.url), "build", **env).succeeded()
    assert any(TOKEN in request.target for request in project.server.log)
    written = [
        path for path in project.folder.rglob("*") if path.is_file() and path.name != "requirements.txt"
    ]
    assert not [path for path in written if TOKEN.encode() in path.read_bytes()]
    assert TOKEN not in result.stdout + result.stderr
    env["GPUENV_CACHE_DIR"] = project.root / "other"
    project.gpuenv("build", "requirements.txt", "--locked", "--rebuild", env=env).succeeded()


def test_a_variable_that_names_a_build_is_locked_by_its_value(stack):
    for label, cuda in (("cu118", ("11.8", "8.5.0.96")), ("cu121", ())):
        fw.publish_as_pytorch(stack.server, label, fw.torch("2.3.1+" + label, *cuda))
        text = "--extra-index-url https://download.pytorch.org/whl/${CUDA}\ntorch==2.3.1"
        assert requirements(stack, text, CUDA=label).pins["torch"] == "2.3.1+" + label


def test_a_new_token_leaves_the_lock_fresh_and_stays_out_of_errors(project):
    Index(project.server, f"/{TOKEN}/simple").add(wheel("secret", "1.0"))
    text = f"packages: [secret]\nindexes:\n  - {project.server.url}/${{TOKEN}}/simple"
    project.lock(text, env={"TOKEN": TOKEN}).succeeded()
    assert "/${TOKEN}/simple" in project.lock_file.read_text()
    project.server.faults["/expired-value/simple/secret/"] = Fault(status=401)
    env = {"TOKEN": "expired-value", "GPUENV_CACHE_DIR": project.root / "other"}
    assert "expired-value" not in project.build(None, "--locked", env=env).failed(3, "${TOKEN}", "401").stderr
    project.build().failed(2, "TOKEN is not set")


@pytest.mark.parametrize("line", ["git+https://git.example/${TOKEN}/tool@${TAG}", "tool @ ${WHOLE}"])
def test_git_and_archive_addresses_go_through_mirrors(project, line):
    write_source(repository := project.root / f"git/{TOKEN}/tool", "tool")
    script = "git init -q; git add .; git -c user.name=a -c user.email=a@example.org commit -qm a; git tag v1"
    subprocess.run(script, shell=True, cwd=repository, check=True)
    made = wheel("lib", "1.0")
    project.server.put("/files/" + made.filename, made.content)
    text = f"{line}\nhttps://files.example/{made.filename}"
    mirrors = f"https://git.example={project.root}/git https://files.example/={project.server.url}/files"
    mirrors += " https://other.example=https://me:YQ==@mirror.example"
    project.env["WHOLE"] = f"git+https://git.example/{TOKEN}/tool@v1"
    assert {"tool", "lib"} <= set(
        requirements(project, text, GPUENV_MIRRORS=mirrors, TOKEN=TOKEN, TAG="v1").pins
    )
    lock = (project.folder / "requirements.gpuenv.lock").read_text()
    assert '@v1"' in lock
    assert TOKEN not in lock
    assert project.server.url not in lock


@pytest.mark.parametrize(
    "value", ["https://a.example", "a=b", "https://a.example=https://b.example,https://c.example=/d"]
)
def test_a_malformed_mirror_is_named(project, value):
    project.resolve("python: '3.11'", env={"GPUENV_MIRRORS": value}).failed(2, "GPUENV_MIRRORS", "FROM=TO")


@pytest.mark.parametrize(("torch", "companion"), [("2.0.1+cu118", "xformers"), ("2.0.1+cu118", "torchaudio")])
def test_a_labelled_torch_may_have_an_unlabelled_companion(stack, torch, companion):
    fw.publish_as_pytorch(stack.server, "cu118", fw.torch(torch, "11.8"))
    stack.index.add(fw.torch_companion(companion, "0.0.20", "2.0.1"), fw.torch("2.0.1"))
    stack.build(f"packages: [torch=={torch}, {companion}==0.0.20]").succeeded()
    assert stack.python(f"import {companion}; print({companion}.value())") == "80500"


def test_the_symbols_refuse_a_companion_that_does_not_fit(stack):
    fw.publish_as_pytorch(stack.server, "cpu", fw.torch("2.0.1+cpu"))
    stack.index.add(fw.torch_companion("xformers", "0.0.20", "2.0.1"))
    stack.lock("packages: [torch==2.0.1+cpu, xformers==0.0.20]").failed(1, "libtorch_cuda.so")


@pytest.mark.parametrize(
    ("release", "target", "label", "kernels"),
    [
        ("2.7.0", "{gpus: [RTX 5090]}", "cu128", ("sm_120",)),
        ("2.8.0", "{gpus: [P100]}", "cu126", ("sm_60",)),
        ("2.5.1", "{driver: '470'}", "cu118", None),
    ],
)
def test_a_target_that_the_default_torch_cannot_serve_gets_pytorchs_build(
    stack, release, target, label, kernels
):
    stack.index.add(fw.torch(release))
    build = fw.torch(
        f"{release}+{label}",
        f"{label[2:4]}.{label[4]}",
        {"cu118": "8.5.0.96", "cu128": "9.10.2.21"}.get(label),
        kernels,
    )
    fw.publish_as_pytorch(stack.server, label, build)
    result = stack.lock(f"packages: [torch=={release}]\ntarget: {target}")
    assert result.pins["torch"] == f"{release}+{label}"
    assert f"torch {release}+{label} comes from https://download.pytorch.org/whl/{label}" in result.stderr


def test_nvcc_is_whole_where_a_component_has_been_renamed(project):
    parts = ("cuda_nvcc", "cccl", "cuda_crt", "cuda_culibos", "libnvvm", "cuda_cudart")
    project.mirror.add("cuda", "13.3.1", *(component(name, "13.3.1", {}) for name in parts))
    assert set(project.resolve("cuda: {version: '13.3', components: [nvcc]}").pins) == set(parts)


@pytest.mark.parametrize(("label", "is_listed"), [("12.4.0", False), ("12.4.3", False), ("12.4.17", True)])
def test_another_patch_release_serves_for_a_label_that_is_not_there(project, label, is_listed):
    project.mirror.add("cuda", label, *nvidia.toolkit_archives("12.4"))
    if is_listed:
        links = "".join(f"<a href='redistrib_{each}.json'>a</a>" for each in (label, "12.5.0", "12.4.2"))
        project.server.put("/compute/cuda/redist/", links, "text/html")
    assert "cuda_cudart" in project.resolve("cuda: {version: '12.4', components: [cudart]}").pins
    project.resolve("cuda: {version: '12.4.1', components: [cudart]}").failed(1, "12.4.1")


@pytest.fixture
def bare(project):
    """A wheel too large for one range, on an index with neither sizes nor files of metadata."""
    index = Index(project.server, "/bare", as_html=True, metadata_files=False)
    made = wheel("big", "1.0+cu12", {"big.bin": os.urandom(1_000_000)})
    index.add(made)
    project.env["GPUENV_INDEX_URL"] = index.url
    return index.file_path(made)


def test_no_range_counts_from_the_end(project, bare):
    project.resolve("packages: [big]").succeeded()
    requests = project.server.requests(".whl")
    assert all(request.headers["Range"][6].isdigit() for request in requests)
    assert sum(request.sent for request in requests) < 200_000


@pytest.mark.parametrize(
    "fault", [Fault(ignore_range=True), *(Fault(range_status=each) for each in (400, 404, 416, 501))]
)
def test_a_server_without_ranges_sends_the_wheel_once(project, bare, fault):
    project.server.faults[bare] = fault
    project.lock("packages: [big]").succeeded()
    assert 1_000_000 < sum(request.sent for request in project.server.requests(".whl")) < 1_100_000
    assert not list(project.cache.glob("http/**/*.whl"))


def test_a_raw_plus_in_a_link_is_sent_as_pip_sends_it(project, bare):
    project.server.put("/bare/big/", f'<a href="{bare}">big</a>', "text/html")
    project.lock("packages: [big]").succeeded()
    assert {request.target for request in project.server.requests(".whl")} == {bare.replace("+", "%2B")}


def configure_pip(project, text):
    (project.home / ".pip").mkdir(exist_ok=True)
    (project.home / ".pip/pip.conf").write_text("[global]\n" + text)


def test_pips_extra_indexes_are_pooled_with_the_default_and_stay_out_of_the_lock(project):
    first, second = Index(project.server, "/first"), Index(project.server, "/second")
    project.index.add(wheel("a", "1.0"), wheel("b", "2.0"))
    first.add(wheel("a", "2.0"), wheel("b", "1.0"))
    second.add(wheel("c", "1.0"))
    configure_pip(project, f"extra-index-url =\n    {first.url}\n    {second.url}\n")
    pins = project.lock("packages: [a, b, c]").pins
    assert [pins[name] for name in "abc"] == ["2.0", "2.0", "1.0"]
    assert "://" not in project.lock_file.read_text()
    project.build(None, "--locked", env={"GPUENV_CACHE_DIR": project.root / "other"}).succeeded()
    requirements(project, f"-i {first.url}\nc").failed(1, code="unknown-package")
    project.server.faults["/second/d/"] = Fault(status=403)
    project.resolve("packages: [d]").failed(3, "extra-index-url", "pip.conf")


def test_a_broken_extra_index_stops_only_what_needs_it(project):
    project.index.add(wheel("a", "1.0"))
    project.lock("packages: [a]").succeeded()
    env = {"PIP_EXTRA_INDEX_URL": "wheels/simple", "GPUENV_CACHE_DIR": project.root / "other"}
    project.build(None, "--locked", env=env).succeeded()
    project.lock(None, "--upgrade", env=env).failed(2, "PIP_EXTRA_INDEX_URL")


def test_a_plain_http_index_serves_only_when_it_is_trusted(project):
    """The test's server is the proxy, so the name is never looked up."""
    project.index.add(wheel("a", "1.0"))
    project.env["GPUENV_INDEX_URL"] = "http://mirror.example:81/simple"
    project.gpuenv("cache", "info").succeeded()
    project.lock("packages: [a]").failed(2, "not an https address", "PIP_TRUSTED_HOST=mirror.example")
    project.lock(env={"PIP_TRUSTED_HOST": "mirror.example:82"}).failed(2, "not an https address")
    requirements(project, "--trusted-host mirror.example:81\na", "resolve").healthy()
    project.lock(env={"PIP_TRUSTED_HOST": "other.example mirror.example"}).succeeded()
    project.build(None, "--offline").succeeded()


def secure_server(folder, name) -> Server:
    key, certificate = folder / f"{name}.key", folder / f"{name}.pem"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    command += " -addext subjectAltName=IP:127.0.0.1"
    files = ["-subj", f"/CN={name}", "-keyout", key, "-out", certificate]
    subprocess.run([*command.split(), *files], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return Server(context)


def test_pips_certificate_counts_beside_the_systems_and_a_trusted_host_needs_none(project):
    with secure_server(project.root, "public") as public, secure_server(project.root, "company") as company:
        Index(public).add(wheel("a", "1.0"))
        Index(company).add(wheel("b", "1.0"))
        project.env |= {
            "SSL_CERT_FILE": project.root / "public.pem",
            "GPUENV_INDEX_URL": public.url + "/simple",
        }
        project.resolve(f"packages: [a, b]\nindexes: [{company.url}/simple]").failed(3, "certificate")
        project.resolve(env={"PIP_TRUSTED_HOST": company.url.removeprefix("https://")}).succeeded()
        project.resolve(env={"PIP_CERT": "/absent.pem"}).failed(2, "/absent.pem")
        configure_pip(project, f"cert = {project.root}/company.pem\n")
        project.lock().succeeded()


def test_the_bundle_is_read_once_for_all_connections(project):
    with secure_server(project.root, "one") as one, secure_server(project.root, "two") as two:
        Index(one).add(wheel("a", "1.0"))
        Index(two).add(wheel("b", "1.0"))
        bundle, log = project.root / "bundle.pem", project.root / "calls"
        bundle.write_text("".join((project.root / f"{name}.pem").read_text() for name in ("one", "two")))
        project.env["PIP_CONFIG_FILE"] = os.devnull
        project.env |= {"SSL_CERT_FILE": bundle, "GPUENV_INDEX_URL": one.url + "/simple"}
        project.write(f"packages: [a, b]\nindexes: [{two.url}/simple]")
        tracer = "strace", "-f", "-o", log, "-e", "trace=openat", "-E", "ASAN_OPTIONS=detect_leaks=0"
        project.execute(*tracer, GPUENV, "lock", "app.yaml").succeeded()
        assert log.read_text().count("bundle.pem") == 1


def test_a_folder_of_authorities_counts_and_a_bad_bundle_or_another_name_is_refused(project):
    with secure_server(project.root, "one") as one, secure_server(project.root, "two"):
        Index(one).add(wheel("a", "1.0"))
        project.env["PIP_CONFIG_FILE"] = os.devnull
        project.env |= {"SSL_CERT_FILE": project.root / "two.pem", "GPUENV_INDEX_URL": one.url + "/simple"}
        project.resolve("packages: [a]").failed(3, "certificate")
        (project.root / "empty.pem").touch()
        project.resolve(env={"SSL_CERT_FILE": project.root / "empty.pem"}).failed(3, "empty.pem")
        subprocess.run(["openssl", "rehash", project.root], check=True, capture_output=True)
        project.env["SSL_CERT_DIR"] = project.root
        by_name = one.url.replace("127.0.0.1", "localhost") + "/simple"
        refused = project.resolve(env={"GPUENV_INDEX_URL": by_name, "no_proxy": "127.0.0.1,localhost"})
        refused.failed(3, "localhost", "certificate")
        project.resolve().succeeded()
