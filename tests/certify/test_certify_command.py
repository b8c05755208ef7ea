import json

import pytest
from certify_harness import build, codes, module, recipe


def certify(project, *arguments, env=None):
    return project.gpuenv("certify", project.prefix, *arguments, env=env)


def test_it_reaches_the_level_that_this_machine_allows(cuda_project, with_driver):
    build(cuda_project, recipe("app"), "--certify", "linked").succeeded()
    table = certify(cuda_project).succeeded().stdout
    assert ["loaded", "import", "app", "passed"] in [line.split() for line in table.splitlines()]
    assert table.endswith("Certified at level loaded. The GPU was not tried.\n")
    certify(cuda_project, "--certify", "gpu").failed(1, "driver")

    result = certify(cuda_project, "--json", "--certify", "gpu", env=with_driver).succeeded()
    assert result.json["level"] == "gpu"
    assert json.loads((cuda_project.prefix / ".gpuenv/certificate.json").read_text())["level"] == "gpu"


@pytest.mark.parametrize("level", ["linked", "loaded"])
def test_it_reports_what_a_later_install_changed(project, level):
    project.index.add(module("app"), module("other"))
    build(project, recipe("app", "other")).succeeded()
    site = project.site_packages
    (site / "later.py").write_text("")
    (site / "other.py").unlink()
    (site / "other.py").write_text("version = 2")
    (site / "README.txt").unlink()

    result = certify(project, "--json", "--certify", level).succeeded()
    folder = site.relative_to(project.prefix)
    assert (result.json["level"], codes(result, "warning")) == (level, ["files-changed"])
    assert result.json["certificate"]["changes"] == {
        "added": [f"{folder}/later.py"],
        "changed": [f"{folder}/other.py"],
        "removed": [f"{folder}/README.txt"],
    }


@pytest.mark.parametrize(("runpath", "errors"), [("strict", set()), ("overridable", {"host-library"})])
def test_it_sees_a_hosts_library_that_the_build_kept_out(cuda_project, fake_cuda, runpath, errors):
    host = {"LD_LIBRARY_PATH": fake_cuda / "toolkit"}
    build(cuda_project, recipe("app", runpath=runpath), env=host).succeeded()
    result = certify(cuda_project, "--json", env=host)
    assert (result.status, set(codes(result, "error"))) == (1 if errors else 0, errors)


def test_a_prefix_that_cannot_be_checked_is_refused_with_the_cure(project):
    project.gpuenv("certify", project.home, "--json").failed(2, "gpuenv build", code="bad-prefix")
    project.index.add(module("app"))
    build(project, recipe("app"), "--certify", "linked").succeeded()
    certify(project, "--timeout", "soon").failed(2, "seconds")
    (project.prefix / "bin/gpuenv-probe").unlink()
    certify(project, "--json").failed(1, "build the prefix again", code="probe-failed")
    (project.prefix / ".gpuenv/prefix.json").write_text("{")
    certify(project, "--json").failed(2, "damaged", code="bad-prefix")
