import pytest
from kit import frameworks as fw
from kit.server import Fault
from kit.sources import write_source
from kit.wheels import Index, wheel
from oracle import ROOT

SAMPLES = ROOT.parent / "shared/data/requirements-txt"


def given(project, text, command="resolve", *arguments, env=None, **files):
    for name, content in {"requirements": text, **files}.items():
        (project.folder / f"{name}.txt").write_bytes(
            content if isinstance(content, bytes) else content.encode()
        )
    return project.gpuenv(command, "requirements.txt", "--json", *arguments, env=env)


@pytest.fixture
def listed(project):
    project.index.add(*(wheel(name, version) for name in "abc" for version in ("1.0", "2.0", "3.0rc1")))
    project.index.add(wheel("user", "1.0", requires=["c"]))
    return project


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_pips_format_however_it_is_saved(listed, encoding, ending):
    lines = [
        "# ü",
        "A==1.0 \\",
        "  # why",
        "-rmore.txt",
        "--constraint=limits.txt",
        "absent ; os_name == 'nt'",
        "user  # last",
    ]
    result = given(
        listed,
        ending.join(lines).encode(encoding),
        more="b \\\n <2\n-r requirements.txt",
        limits="c<2\nunused==1",
    )
    assert result.pins == {"a": "1.0", "b": "1.0", "c": "1.0", "user": "1.0", "python": "3.11.9"}
    assert not listed.server.requests("/unused/")


def test_it_builds_as_it_is_and_an_edit_of_an_included_file_makes_the_lock_stale(listed):
    given(listed, "-r more.txt", "build", more="a").succeeded()
    assert (listed.folder / "requirements.gpuenv.lock").exists()
    assert (listed.folder / ".gpuenv/requirements/bin/python").exists()
    given(listed, "-r more.txt", "lock", "--locked", more="a # the same").succeeded()
    given(listed, "-r more.txt", "lock", "--locked", more="a<2").failed(2, code="stale-lock")


def test_a_recipe_takes_files_and_options_beside_its_packages(listed):
    (listed.folder / "dev.txt").write_text("b")
    assert listed.resolve("packages: [a<2]\nrequirements: [dev.txt, --pre]").pins == {
        "a": "1.0",
        "b": "3.0rc1",
        "python": "3.11.9",
    }


def test_a_clash_names_the_lines(listed):
    given(listed, "a\nc==2.0\n-c limits.txt", limits="\nc<2").failed(1, "requirements.txt:2", "limits.txt:2")


@pytest.mark.parametrize("hashes", [True, False], ids=["index with hashes", "index without"])
def test_hashes_choose_the_file_and_refuse_any_other(project, hashes):
    project.index.hashes = hashes
    plain = wheel("a", "1.0")
    project.index.add(plain, *([wheel("a", "1.0", tag="py311-none-any")] if hashes else []))
    given(project, f"a==1.0 --hash=sha256:{'0' * 64}", "lock").failed(
        3, "requirements.txt:1", code="checksum-mismatch"
    )
    result = given(project, f"a==1.0 \\\n --hash sha256:{'0' * 64} \\\n --hash=sha256:{plain.sha256}", "lock")
    assert result.succeeded().json["packages"][0]["file"] == plain.filename


def test_an_extra_index_is_merged_and_pytorchs_goes_through_its_mirror(stack):
    stack.index.add(fw.torch("2.3.1"), wheel("numpy", "2.1.0"))
    fw.publish_as_pytorch(stack.server, "cu121", fw.torch("2.3.1+cu121"), wheel("numpy", "1.26.4"))
    text = "--extra-index-url https://download.pytorch.org/whl/cu121\ntorch==2.3.1\nnumpy"
    pins = given(stack, text, "lock").pins
    assert (pins["torch"], pins["numpy"]) == ("2.3.1+cu121", "2.1.0")


def test_an_index_url_replaces_the_default(listed):
    other = Index(listed.server, "/other")
    other.add(wheel("a", "0.5"))
    assert given(listed, f"-i {other.url}\na").pins["a"] == "0.5"
    given(listed, f"-i {other.url}\nb").failed(1, code="unknown-package")


def test_find_links_takes_a_page_and_a_folder(listed):
    remote, local = wheel("a", "4.0+cu118"), wheel("b", "4.0")
    listed.server.put(f"/files/{remote.filename}", remote.content)
    page = listed.server.put(
        "/files/all.html", f'<a href="{remote.filename.replace("+", "%2B")}">x</a>', "text/html"
    )
    (listed.folder / "my wheels").mkdir()
    (listed.folder / "my wheels" / local.filename).write_bytes(local.content)
    text = f'--no-index\n-f {page}\n--find-links "my wheels"\na==4.0+cu118\nb'
    assert given(listed, text, "build").pins == {"a": "4.0+cu118", "b": "4.0", "python": "3.11.9"}
    given(listed, text, "build", "--locked", env={"GPUENV_CACHE_DIR": listed.root / "fresh"}).succeeded()


def test_wheels_by_address_and_path_serve_dependents_and_a_changed_file_is_noticed(listed):
    remote, local = wheel("c", "9.0", requires=["a"]), wheel("mine", "1.0")
    (listed.folder / local.filename).write_bytes(local.content)
    text = f"user\n{listed.server.put('/' + remote.filename, remote.content)}\n./{local.filename}"
    assert given(listed, text, "build").pins.items() >= {"c": "9.0", "a": "2.0", "mine": "1.0"}.items()
    (listed.folder / local.filename).write_bytes(wheel("mine", "1.0", {"new.py": ""}).content)
    given(listed, text, "build", "--locked").failed(2, code="stale-lock")


def test_credentials_reach_no_lock_message_export_or_layer(project):
    private, direct = Index(project.server, "/private"), wheel("b", "1.0")
    private.add(wheel("a", "1.0"))
    project.server.put("/" + direct.filename, direct.content)
    for path in private.page_path("a"), "/" + direct.filename:
        project.server.faults[path] = Fault(auth=("me", "hunter2"))
    host = project.server.url.replace("//", "//me:${TOKEN}@")
    text, env = f"--extra-index-url {host}/private\na\nb @ {host}/{direct.filename}", {"TOKEN": "hunter2"}
    results = [given(project, text, "build", "-v", "--layer", "env.tar", env=env).succeeded()]
    results += [
        given(project, text, "export", "--format", name, env=env).succeeded()
        for name in ("requirements", "pylock", "cyclonedx")
    ]
    for bad in (
        f"c @ {host}/c-1-py3-none-any.whl",
        f"git+{host}/absent",
        f"c @ {host}/x y",
        f"-i {host}/absent\nc",
        f"{host}/x",
    ):
        results.append(given(project, bad, "lock", env=env))
        assert results[-1].status != 0
    assert not [result.stderr for result in results if "hunter2" in result.stdout + result.stderr]
    assert not [
        name
        for name in ("requirements.gpuenv.lock", "env.tar")
        if b"hunter2" in (project.folder / name).read_bytes()
    ]
    given(project, text).failed(2, "TOKEN is not set")


def test_netrc_and_a_proxy_are_used(project):
    project.index.add(wheel("a", "1.0"))
    project.server.faults[project.index.page_path("a")] = Fault(auth=("me", "hunter2"))
    given(project, "a").failed(3, "netrc")
    (project.root / "netrc").write_text("machine 127.0.0.1 login me password hunter2")
    given(project, "a", env={"NETRC": project.root / "netrc"}).succeeded()
    (project.root / "netrc").rename(project.home / ".netrc")
    # Nothing listens at that address, so only the proxy can answer.
    given(project, "a", env={"no_proxy": None, "GPUENV_INDEX_URL": "http://127.0.0.1:1/simple"}).succeeded()


def test_an_editable_may_have_extras_a_marker_and_a_comment(project):
    write_source(project.folder / "my code", "mine")
    result = given(project, "-e ./my code[dev] ; os_name == 'posix' # why", "lock")
    assert "mine" in result.pins


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a\n--index-ulr x", ["requirements.txt:2", "--index-url"]),
        ("-r absent.txt", ["absent.txt", "included from requirements.txt:1"]),
        ("\n\na=1.0", ["requirements.txt:3", "a==1.0"]),
        ("a; os_name == “posix”", ["requirements.txt:1", "curly quotes", "straight quotes"]),
        ("-r “more.txt”", ["requirements.txt:1", "curly quotes"]),
        ("\u2013r more.txt", ["requirements.txt:1", "dash", "hyphens"]),
        ("a\u00a0>=1", ["requirements.txt:1", "non-breaking space"]),
        ("a\n\ufeffb", ["requirements.txt:2", "invisible character"]),
        ("a\n-f .\0b", ["requirements.txt:2", "NUL byte"]),
        ("-r", ["needs a value"]),
        ("# nothing", ["asks for nothing"]),
        ("a==1 --hash=sha256:xyz", ["requirements.txt:1"]),
    ],
)
def test_a_mistake_is_placed(project, text, words):
    given(project, text).failed(2, *words)


@pytest.mark.skipif(not SAMPLES.exists(), reason="the samples are not beside the project")
def test_every_sample_is_read(project):
    for sample in sorted(SAMPLES.glob("*.txt")):
        result = project.gpuenv("init", sample, "-o", f"{sample.stem}.yaml")
        assert (result.status == 0) == (sample.name != "empty.txt"), result.stderr
