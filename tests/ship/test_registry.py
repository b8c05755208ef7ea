import json
import time
import urllib.request

import pytest
from certify.certify_harness import TAG, codes, module
from kit import native
from kit.server import Fault
from kit.wheels import wheel
from registries import PAIR, PASSWORD, USER, Front, registry
from ship_harness import TYPE, Layout, digest_of, host_root, on_base, run, write_base


@pytest.fixture
def host(tmp_path):
    with registry(tmp_path / "registry") as address:
        yield address


@pytest.fixture
def front(based, host, server):
    with Front(host, server) as running:
        log_in(based, {"auths": {running.host: {"auth": PAIR}}})
        yield running
        running.shutdown()


@pytest.fixture
def stranger(host, server):
    with Front(host, server) as running:
        yield running
        running.shutdown()


def log_in(project, config):
    (project.home / ".docker").mkdir(exist_ok=True)
    (project.home / ".docker/config.json").write_text(json.dumps(config))


def push(project, host, text=None):
    return project.build(text or on_base("app"), "--image", f"docker://{host}/team/app:1")


def digest_at(host, *options):
    return json.loads(
        run("skopeo", "inspect", "--tls-verify=false", *options, f"docker://{host}/team/app:1")
    )["Digest"]


def upload(folder, name, *options):
    run("skopeo", "copy", "--dest-tls-verify=false", *options, f"oci:{folder}", f"docker://{name}")


def test_a_push_has_the_digest_of_the_layout_and_a_second_sends_only_what_changed(based, host):
    first = push(based, host).succeeded().json["image"]
    assert first["digest"] == digest_at(host) == based.build(None, "--image", "out").json["image"]["digest"]
    assert push(based, host).json["image"]["pushed"] == 0
    based.index.add(module("more"))
    assert 0 < push(based, host, on_base("app", "more")).json["image"]["pushed"] < first["pushed"] / 2


@pytest.mark.parametrize("kept_in", ["file", "helper"])
def test_basic_authentication_for_push_and_pull(based, tmp_path, kept_in):
    with registry(tmp_path / "registry", with_password=True) as host:
        push(based, host).failed(3, f"docker login {host}", code="registry-denied")
        assert based.downloads() == []

        helper = based.home / "docker-credential-test"
        answer = json.dumps({"Username": USER, "Secret": PASSWORD})
        helper.write_text(f"#!/bin/sh\n[ \"$1 $(cat)\" = 'get {host}' ] && echo '{answer}'\n")
        helper.chmod(0o755)
        based.env["PATH"] += f":{based.home}"
        log_in(
            based, {"auths": {host: {"auth": PAIR}}} if kept_in == "file" else {"credHelpers": {host: "test"}}
        )
        upload(based.folder / "base", f"{host}/base:1", "--dest-creds", f"{USER}:{PASSWORD}")
        result = push(based, host, on_base("app", image={"base": f"{host}/base:1"})).succeeded()
        assert result.json["image"]["digest"] == digest_at(host, "--creds", f"{USER}:{PASSWORD}")
        assert PASSWORD not in result.stdout + result.stderr + based.lock_file.read_text()


@pytest.mark.parametrize("entry", [{"auth": PAIR}, {"identitytoken": PASSWORD}])
def test_a_bearer_token_is_renewed_and_failures_are_retried(based, front, host, entry):
    log_in(based, {"auths": {front.host: entry}})
    faults = {"PUT": [503, 400], "POST": [429]}

    def meddle(method, path):
        front.token = "second" if method == "PUT" else front.token
        return faults[method].pop() if faults.get(method) else None

    front.meddle = meddle
    assert push(based, front.host).succeeded().json["image"]["digest"] == digest_at(host)
    assert faults == {"PUT": [], "POST": []}


def test_a_push_that_is_cut_off_leaves_the_old_tag_and_the_next_sends_no_blob(based, front, host):
    old = push(based, front.host).json["image"]["digest"]
    front.meddle = lambda method, path: 403 if "/manifests/" in path else None
    push(based, front.host, on_base("app", env={"A": "1"})).failed(3)
    assert digest_at(host) == old
    front.meddle = lambda method, path: None
    assert push(based, front.host, on_base("app", env={"A": "1"})).json["image"]["pushed"] == 0
    assert digest_at(host) != old


def test_a_redirect_to_storage_carries_no_token_and_its_bytes_are_verified(based, front, host, server):
    upload(based.folder / "base", f"{host}/base:1")
    layer = (
        "/" + max((based.folder / "base/blobs/sha256").iterdir(), key=lambda path: path.stat().st_size).name
    )
    server.faults[layer] = Fault(corrupt=True, times=1)
    based.lock(on_base("app", image={"base": f"{front.host}/base:1"})).failed(3, code="checksum-mismatch")
    based.lock().succeeded()
    assert [request.headers["Authorization"] for request in server.requests(layer)] == [None, None]


def test_a_pinned_base_outlives_its_tag_and_needs_no_network_once_cached(based, host):
    upload(based.folder / "base", f"{host}/base:1", "--format", "v2s2")
    first = based.build(on_base("app", image={"base": f"{host}/base:1"}), "--image", "out").succeeded()
    write_base(based.folder / "base", host_root(), {"more": ""})
    upload(based.folder / "base", f"{host}/base:1")
    fresh = based.build(None, "--image", "out", env={"GPUENV_CACHE_DIR": based.root / "other"})
    assert (
        first.json["image"]
        == fresh.json["image"]
        == based.build(None, "--image", "out", "--offline").json["image"]
    )
    run("umoci", "stat", "--image", f"{based.folder}/out:latest")


def test_amd64_is_taken_from_an_index(based, host):
    entries = []
    for name in ("arm64", "amd64"):
        write_base(based.root / name, host_root(), {name: ""}, architecture=name)
        upload(based.root / name, f"{host}/base:{name}")
        raw = run("skopeo", "inspect", "--raw", "--tls-verify=false", f"docker://{host}/base:{name}").encode()
        descriptor = {"mediaType": TYPE + "manifest.v1+json", "digest": digest_of(raw), "size": len(raw)}
        entries.append(descriptor | {"platform": {"os": "linux", "architecture": name}})
    index = json.dumps({"schemaVersion": 2, "manifests": entries}).encode()
    headers = {"Content-Type": TYPE + "index.v1+json"}
    request = urllib.request.Request(f"http://{host}/v2/base/manifests/all", index, headers, method="PUT")
    urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request).close()

    based.build(on_base("app", image={"base": f"{host}/base:all"}), "--image", "out").succeeded()
    assert "amd64" in Layout(based.folder / "out").files
    assert digest_of(index) in based.lock_file.read_text()
    based.lock(on_base("app", image={"base": f"{host}/base:absent"})).failed(
        3, "base:absent", code="not-found"
    )


@pytest.mark.parametrize(
    "challenges",
    [
        ['Basic realm="a, Bearer b", {bearer}'],
        ['Negotiate, {bearer}, Basic realm="c"'],
        ["{bearer}", 'Basic realm="c"'],
    ],
)
def test_the_bearer_challenge_is_found_among_others(based, front, challenges):
    front.challenges = challenges
    push(based, front.host).succeeded()


def test_podmans_login_for_the_nearest_namespace_is_used(based, front):
    log_in(based, {})
    auths = {front.host + path: {"username": "other"} for path in ("", "/team/ap", "/others/app")}
    (based.home / "containers").mkdir()
    (based.home / "containers/auth.json").write_text(
        json.dumps({"auths": auths | {f"{front.host}/team": {"auth": PAIR}}})
    )
    based.env["XDG_CONFIG_HOME"] = based.home
    push(based, front.host).succeeded()


@pytest.mark.parametrize(("method", "status"), [("POST", 202), ("PUT", 307)])
def test_an_upload_that_is_sent_elsewhere_carries_no_credential(based, front, stranger, method, status):
    onward = (status, {"Location": f"http://{stranger.host}/upload"})
    front.meddle = lambda asked, path: onward if asked == method else None
    push(based, front.host).failed(3, code="registry-denied")
    assert (set(stranger.log), stranger.authorizations) == ({("PUT", "/upload")}, {None})


def test_a_token_cannot_add_a_header(based, front):
    front.token_answer = (200, {}, json.dumps({"token": "first\r\nX-More: 1"}).encode())
    push(based, front.host).failed(3, "cannot log in")


def test_a_huge_manifest_or_token_is_refused(based, front):
    huge = (200, {}, b" " * (5 << 20))
    front.meddle = lambda method, path: huge if "/manifests/" in path else None
    based.lock(on_base("app", image={"base": f"{front.host}/base:1"})).failed(3, code="too-large")
    front.token_answer = huge
    based.lock().failed(3, code="too-large")


def test_a_push_of_nvidias_edited_files_is_a_warning(based, host):
    cudart = native.library(soname="libcudart.so.12", runpath="$ORIGIN")
    files = {"nvidia/cuda_runtime/lib/libcudart.so.12": cudart}
    based.index.add(wheel("nvidia-cuda-runtime-cu12", "12.4.127", files, tag=TAG))
    for image, warned in (({}, True), ({"redistributable": True}, False)):
        result = push(based, host, on_base("app", "nvidia-cuda-runtime-cu12", image=image)).succeeded()
        assert ("nvidia-edited" in codes(result, "warning")) == warned


def test_a_spent_quota_is_told_in_the_registrys_words(based, front):
    body = json.dumps({"errors": [{"code": "TOOMANYREQUESTS", "message": "the quota is spent"}]}).encode()
    front.meddle = lambda method, path: (429, {}, body) if method == "POST" else None
    push(based, front.host).failed(3, "429: the quota is spent")


def test_empty_credentials_from_a_helper_are_not_sent(based, stranger):
    helper = based.home / "docker-credential-test"
    helper.write_text("""#!/bin/sh\necho '{"Username": "", "Secret": ""}'\n""")
    helper.chmod(0o755)
    based.env["PATH"] += f":{based.home}"
    log_in(based, {"credsStore": "test"})
    push(based, stranger.host).failed(3, "no credentials were found")
    assert stranger.authorizations == {None}


def test_no_mirror_of_packages_takes_a_push(based, host, server):
    based.env["GPUENV_MIRRORS"] = f"http://{host}={server.url}/elsewhere"
    assert push(based, host).succeeded().json["image"]["digest"] == digest_at(host)


def test_a_registry_may_be_silent_for_over_a_minute_while_it_commits_a_layer(based, front, host):
    pauses = [70]

    def meddle(method, path):
        if method == "PUT" and pauses:
            time.sleep(pauses.pop())

    front.meddle = meddle
    push(based, front.host).succeeded()
    puts = [path for method, path in front.log if method == "PUT"]
    assert len(puts) == len(set(puts))
