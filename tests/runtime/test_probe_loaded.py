"""Imports, libraries, scripts and commands: the checks that need no GPU."""

import shutil

import pytest
from probe_harness import PARTS, SONAMES, compile_fake

LOADED = ("--certify", "loaded")


def test_a_healthy_prefix_lists_each_mapped_library_with_its_package(prefix):
    prefix.add_module("alpha", "__version__ = '1.2'")
    prefix.add_libraries(*SONAMES)
    answer = prefix.certify(*LOADED)
    assert answer.outcome == (0, "loaded")
    assert answer.check("import alpha")["detail"] == "version 1.2"
    libraries = answer.certificate["libraries"]
    own = {entry["path"]: entry["package"] for entry in libraries if entry["origin"] == "prefix"}
    assert own == {f"lib/{file}": f"nvidia-{name}" for name, file in [*SONAMES.items(), *PARTS.items()]}


@pytest.mark.parametrize(
    ("source", "detail"),
    [
        ("import absent_module", "No module named 'absent_module'"),
        ("raise ImportError('outer') from OSError('inner')", "caused by OSError: inner"),
        ("import os; os.write(2, b'bad \\xff byte'); os.abort()", "signal 6 (Aborted)\nbad \ufffd byte"),
        (
            "import os; os.write(2, b'the cause'); raise OSError('effect')",
            "effect\nits last output:\nthe cause",
        ),
        ("raise SystemExit(0)", "exited before it had finished"),
    ],
)
def test_a_failed_import_says_why_and_stops_nothing_else(prefix, source, detail):
    prefix.add_module("broken", source)
    prefix.add_module("fine")
    answer = prefix.certify()
    assert answer.outcome == (1, "linked")
    assert answer.failures == [("import broken", "import-failed")]
    assert detail in answer.check("import broken")["detail"]
    assert answer.check("import fine")["status"] == "passed"
    assert answer.check("PTX kernel")["status"] == "not run"


def test_a_file_in_the_working_folder_does_not_stand_in_for_a_package(prefix):
    prefix.add_module("alpha", "raise ImportError('the installed one')")
    (prefix.work / "alpha.py").write_text("")
    assert "the installed one" in prefix.certify().check("import alpha")["detail"]


def test_the_order_that_crashes_is_named_with_the_one_that_works(prefix):
    prefix.add_module("first", "import os, sys\nif 'second' in sys.modules: os.abort()", native=True)
    prefix.add_module("second", native=True)
    prefix.add_module("pure")
    answer = prefix.certify()
    assert answer.failures == [("import second, then first", "import-order")]
    assert answer.findings("import-order")[0]["hint"] == "the other order works: import first, then second"
    assert sum(check["kind"] == "import-order" for check in answer.certificate["checks"]) == 2


def test_a_module_that_fails_alone_is_not_blamed_on_the_order(prefix):
    prefix.add_module("first", "raise ImportError", native=True)
    prefix.add_module("second", native=True)
    answer = prefix.certify()
    assert answer.failures == [("import first", "import-failed")]
    assert answer.check("import first, then second")["status"] == "not run"


def test_an_import_that_needs_the_driver_gets_a_stand_in_where_there_is_none(prefix, driverless):
    prefix.add_module("eager", "import ctypes; ctypes.CDLL('libcuda.so.1')")
    answer = prefix.certify()
    assert answer.outcome == (0, "loaded")
    assert answer.check("import eager")["detail"] == "with a stand-in driver"
    assert answer.findings("stand-in-driver")
    prefix.has_driver = True
    answer = prefix.certify(*LOADED)
    assert answer.check("import eager")["status"] == "passed"
    assert not answer.findings("stand-in-driver")


def test_giving_up_for_want_of_a_device_is_no_failure_but_a_missing_module_is(prefix, driverless):
    start = "import ctypes; status = ctypes.CDLL('libcuda.so.1').cuInit(0)\n"
    prefix.add_module("picky", start + "raise RuntimeError(status)")
    prefix.add_module("broken", start + "import absent")
    answer = prefix.certify()
    assert answer.check("import picky")["status"] == "not run"
    assert answer.failures == [("import broken", "import-failed")]
    assert answer.check("import broken")["lacks"][0]["name"] == "absent"


def test_one_check_alone_certifies_nothing(prefix):
    prefix.add_module("good")
    prefix.add_module("bad", "raise ValueError")
    answer = prefix.certify("--only", "import good")
    assert [(check["name"], check["status"]) for check in answer.certificate["checks"]] == [
        ("import good", "passed")
    ]
    assert answer.outcome == (0, "linked")
    assert not (prefix.path / ".gpuenv/certificate.json").exists()
    assert prefix.certify("--only", "import bad").status == 1
    assert prefix.certify("--only", "import absent").status == 2


def test_a_library_that_aborts_for_want_of_the_driver_is_not_run(prefix, driverless):
    message = "libcuda.so.1: cannot open shared object file"
    prefix.add_module("abrupt", f"import os; os.write(2, b'{message}'); os.abort()")
    assert prefix.certify().check("import abrupt")["status"] == "not run"


def test_a_tolerated_missing_driver_does_not_excuse_another_failure(prefix):
    source = "import ctypes\ntry: ctypes.CDLL('libnvidia-none.so')\nexcept OSError: ctypes.CDLL('libnone.so')"
    prefix.add_module("broken", source)
    assert prefix.certify().failures == [("import broken", "import-failed")]


@pytest.mark.parametrize("python", ["bin/python", None])
@pytest.mark.parametrize("name", PARTS)
def test_a_lazily_loaded_part_must_be_there_and_be_the_prefixs_own(prefix, name, python):
    prefix.plan["python"] = python
    prefix.add_libraries(name)
    check = f"open {SONAMES[name]}"
    assert prefix.certify(*LOADED).check(check)["status"] == "passed"

    (prefix.path / "lib" / PARTS[name]).unlink()
    assert prefix.certify().failures == [(check, "library-failed")]

    shutil.copy(prefix.fakes / PARTS[name], prefix.host)
    answer = prefix.certify()
    assert answer.failures == [(check, "host-library")]
    assert answer.findings("host-library")[0]["file"] == str(prefix.host / PARTS[name])


@pytest.mark.parametrize("python", ["bin/python", None])
def test_cudnns_engines_are_asked_for_by_their_longest_name_first(prefix, python):
    soname = "libcudnn_engines_fake.so.9"
    prefix.plan |= {"python": python, "provided": [soname]}
    prefix.add_libraries("cudnn")
    assert prefix.certify().failures == [("open libcudnn.so.9", "library-failed")]

    own = compile_fake("plain", prefix.path / "lib" / soname)
    assert prefix.certify(*LOADED).status == 0

    folders = f"{own.parent}:{prefix.host}"
    shutil.copy(own, prefix.host / f"{soname}.1.0")
    assert prefix.certify(LD_LIBRARY_PATH=folders).failures == [("open libcudnn.so.9", "host-library")]

    own.with_name(f"{soname}.1.0").symlink_to(soname)
    assert prefix.certify(*LOADED, LD_LIBRARY_PATH=folders).status == 0


def test_a_library_is_opened_by_soname_and_a_vendored_one_by_path(prefix):
    prefix.add_libraries("cudnn")
    soname = "libcudnn-74a4c495.so.9.1.0"
    compile_fake("cudnn", prefix.path / "lib/wheel.libs" / soname)
    prefix.plan["libraries"].append({"name": "cudnn", "soname": soname, "path": f"lib/wheel.libs/{soname}"})
    shutil.copy(prefix.fakes / "libcudnn.so.9", prefix.host)
    answer = prefix.certify()
    assert answer.failures == [("open libcudnn.so.9", "host-library")]
    assert answer.check(f"open {soname}")["status"] == "passed"


def test_a_hosts_library_is_named_even_when_it_aborts_the_check(prefix):
    prefix.add_libraries("cudnn")
    shutil.copy(prefix.fakes / PARTS["cudnn"], prefix.host)
    check = prefix.certify(FAKE_FAULT="descriptor:abort").check("open libcudnn.so.9")
    assert check["code"] == "host-library"
    assert str(prefix.host / PARTS["cudnn"]) in check["detail"]
    assert "the fake library gave up" in check["detail"]


def test_a_hosts_library_is_named_when_it_lacks_a_symbol(prefix):
    own = compile_fake("plain", prefix.path / "lib/libnvlinker.so.12")
    compile_fake("plain_user", prefix.path / "lib/libuser.so", own)
    prefix.add_module("user", "import ctypes; ctypes.CDLL('libuser.so')")
    assert prefix.certify(*LOADED).status == 0
    older = compile_fake("cudart", prefix.host / own.name)
    (finding,) = prefix.certify().findings("host-library")
    assert finding["file"] == str(older)
    assert "undefined symbol: plain" in finding["message"]


def test_a_provided_library_is_known_by_its_soname(prefix):
    real = compile_fake("plain", prefix.host / "libextra.so.6.0.30", soname="libextra.so.6")
    real.with_name("libextra.so.6").symlink_to(real.name)
    prefix.add_module("user", "import ctypes; ctypes.CDLL('libextra.so.6')")
    answer = prefix.certify(*LOADED)
    assert answer.status == 0
    assert {"path": str(real), "package": "", "origin": "host"} in answer.certificate["libraries"]
    prefix.plan["provided"] = ["libextra.so.6"]
    assert prefix.certify().failures == [("import user", "host-library")]


def test_preloads_name_services_and_jit_caches_are_notes(prefix):
    preload = compile_fake("plain", prefix.host / "libcushim.so")
    others = [compile_fake("plain", prefix.host / name) for name in ("libnss_fake.so.2", ".cache/jit.so")]
    prefix.add_module("user", "import ctypes\n" + "".join(f"ctypes.CDLL('{file}')\n" for file in others))
    answer = prefix.certify(*LOADED, LD_PRELOAD=preload)
    assert answer.status == 0
    for code, file in zip(("preload", "nss-module", "jit-cache"), (preload, *others), strict=True):
        assert ("note", str(file)) in [(note["severity"], note["file"]) for note in answer.findings(code)]


def test_commands_run_in_the_callers_folder_with_the_prefixs_path_and_variables(prefix):
    (prefix.work / "smoke.py").write_text("import alpha, os\nprint('noise')\nprint(os.environ['WORD'])")
    prefix.add_module("alpha")
    prefix.plan |= {"env": {"WORD": "planned"}, "run": ["python smoke.py", "echo sorry >&2; exit 3"]}
    answer = prefix.certify(WORD="inherited")
    assert answer.check("python smoke.py")["detail"] == "planned"
    assert answer.failures == [("echo sorry >&2; exit 3", "check-failed")]
    assert "status 3\nsorry" in answer.findings("check-failed")[0]["message"]
    assert not list(prefix.path.rglob("__pycache__"))


def test_a_script_sees_the_callers_own_path(prefix):
    prefix.plan["loaded_checks"] = [{"package": "tools", "python": "import os; print(os.environ['PATH'])"}]
    assert prefix.certify(PATH="/host/bin:/bin").check("check tools")["detail"] == "/host/bin:/bin"


def test_a_command_that_loads_the_hosts_cuda_fails(prefix):
    shutil.copy(prefix.fakes / "libcublas.so.12", prefix.host)
    command = "python -c \"import ctypes; ctypes.CDLL('libcublas.so.12')\" && true"
    prefix.plan["run"] = [command]
    assert prefix.certify().failures == [(command, "host-library")]


def test_only_programs_that_use_the_prefix_must_use_its_copy_of_a_plain_library(prefix):
    prefix.add_libraries("cublas")
    compile_fake("plain", prefix.host / "libextra.so.6")
    (prefix.work / "load.py").write_text(
        "import ctypes, os, sys\n"
        "for name in sys.argv[1].split(): ctypes.CDLL(name)\n"
        "if sys.argv[2:]: os.execvp('python', ['python', 'load.py', *sys.argv[2:]])"
    )
    apart, together = (
        "python load.py libextra.so.6 libcublas.so.12",
        "python load.py 'libextra.so.6 libcublas.so.12'",
    )
    prefix.plan |= {"provided": ["libextra.so.6"], "run": [apart, together]}
    assert prefix.certify().failures == [(together, "host-library")]


def test_a_script_passes_by_its_status_and_can_read_its_own_source(prefix):
    good = "import inspect, sys\ndef kernel(): pass\nprint(inspect.getsource(kernel))\nsys.exit(0)"
    prefix.plan["loaded_checks"] = [
        {"package": "good", "python": good},
        {"package": "bad", "python": "raise SystemExit('no libdevice')"},
    ]
    answer = prefix.certify()
    assert answer.check("check good")["detail"] == "def kernel(): pass"
    assert answer.failures == [("check bad", "check-failed")]
    assert "no libdevice" in answer.check("check bad")["detail"]
