"""`%gpuenv` in a real kernel, with today's ipykernel and with Colab's. These are small, so CI runs them."""

import shutil
import time
from pathlib import Path

import pytest
from harness import gpuenv
from notebook import Page, host_python, lay_out_package

FIRST_CELL = "%pip install -q gpuenv\n%load_ext gpuenv\n%gpuenv python==3.12 six==1.16.0 matplotlib tqdm"


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    return lay_out_package(tmp_path_factory.mktemp("package"))


@pytest.fixture(scope="module", params=["old", "new"])
def page(request, tmp_path_factory, package):
    folder = tmp_path_factory.mktemp(request.param)
    # The host's configuration, like Colab's, names what only the host has.
    (folder / "profile_default").mkdir()
    (folder / "profile_default/ipython_config.py").write_text(
        "c.IPKernelApp.kernel_class = 'hosts_own.Kernel'"
    )
    (package / "hosts_own.py").write_text("from ipykernel.ipkernel import IPythonKernel as Kernel")
    opened = Page(host_python(request.param, folder / "host"), folder, PYTHONPATH=package, IPYTHONDIR=folder)
    opened.first = opened.run(FIRST_CELL.partition("\n")[2]).succeeded()
    prefix = Path(opened.value("sys.prefix"))
    yield opened
    opened.close()
    shutil.rmtree(prefix.parent)


def test_later_cells_run_in_the_certified_environment_and_host_cells_outside(page):
    assert "certified: level loaded" in page.first.text
    assert page.value("[sys.version_info[1], __import__('six').__version__]") == [12, "1.16.0"]
    missing = page.run("import hosts_own")
    assert (missing.reply["ename"], "%%host" in missing.text) == ("ModuleNotFoundError", True)
    page.run("%%host\nimport hosts_own, os\nos.environ['SECRET'] = 'it\\'s \"é\"'").succeeded()
    assert page.value("os.environ['SECRET']") == 'it\'s "é"'


def test_cells_are_numbered_in_one_sequence(page):
    answers = [page.run(code) for code in ("1", "%%host\n2", "3")]
    first = answers[0].reply["execution_count"]
    assert [answer.of_kind("execute_result")[0]["execution_count"] - first for answer in answers] == [0, 1, 2]
    assert page.value(f"Out[{first + 2}]") == 3


def test_text_comes_as_it_is_printed_and_an_interrupt_keeps_the_variables(page):
    asked = page.client.execute("import time\nkept = 5\nprint('started', flush=True)\ntime.sleep(600)")
    assert (
        next(each for each in page.messages(asked) if each["msg_type"] == "stream")["content"]["text"]
        == "started\n"
    )
    page.manager.interrupt_kernel()
    assert page.answer(asked).reply["ename"] == "KeyboardInterrupt"
    time.sleep(0.3)
    assert page.value("kept") == 5


def test_plots_and_rich_output_arrive(page):
    plot = page.run("import matplotlib.pyplot as plt\nplt.plot([1, 2]);").succeeded()
    assert "image/png" in plot.of_kind("display_data")[0]["data"]
    code = "from IPython.display import *\ndisplay(HTML('1'), display_id=True).update(HTML('2'))"
    assert page.run(code).of_kind("update_display_data")[0]["data"]["text/html"] == "2"


def test_an_error_has_its_traceback_and_stops_run_all(page):
    failing, queued = (
        page.client.execute("import time; time.sleep(0.5); {}['key']"),
        page.client.execute("ran = True"),
    )
    failed = page.answer(failing)
    assert (failed.reply["ename"], "{}['key']" in failed.text.replace('"', "'")) == ("KeyError", True)
    assert page.answer(queued).reply["status"] == "aborted"
    time.sleep(0.3)
    assert page.value("'ran' in dir()") is False


def test_input_is_asked_of_the_page_and_can_be_interrupted(page):
    asked = page.client.execute("import getpass; print(input('name? '), getpass.getpass('secret? '))")
    for prompt, is_hidden in (("name? ", False), ("secret? ", True)):
        assert page.client.get_stdin_msg(timeout=60)["content"] == {"prompt": prompt, "password": is_hidden}
        page.client.input(prompt[0])
    assert page.answer(asked).text == "n s\n"
    asked = page.client.execute("input()")
    page.client.get_stdin_msg(timeout=60)
    page.manager.interrupt_kernel()
    assert page.answer(asked).reply["ename"] == "KeyboardInterrupt"
    time.sleep(0.3)


def test_completion_and_help_know_the_environments_names(page):
    page.run("def only_inside():\n    'Its help.'").succeeded()
    assert "only_inside" in page.answer(page.client.complete("only_ins")).reply["matches"]
    assert "Its help." in page.answer(page.client.inspect("only_inside")).reply["data"]["text/plain"]


def test_shell_commands_cd_and_await_work(page):
    assert page.run("!python -c 'import six; print(six.__version__)'").text.strip() == "1.16.0"
    page.run("!mkdir below\n%cd below").succeeded()
    assert page.run("%%host\n!pwd").text.strip().endswith("/below")
    page.run("%%host\n%cd ..").succeeded()
    assert page.value("os.path.isdir('below')")
    assert page.run("import asyncio\nawait asyncio.sleep(0, 7)").text == "7"


def test_widgets_and_progress_bars_talk_both_ways(page):
    code = "import ipywidgets\nipywidgets.IntSlider().observe(lambda change: print(change.new), 'value')"
    opened = page.run(code).succeeded().of_kind("comm_open")[-1]
    update = {"method": "update", "state": {"value": 42}, "buffer_paths": []}
    moved = list(page.messages(page.send("comm_msg", comm_id=opened["comm_id"], data=update)))
    assert "".join(each["content"].get("text", "") for each in moved) == "42\n"
    assert opened["comm_id"] in page.answer(page.client.comm_info("jupyter.widget")).reply["comms"]
    bar = page.run("from tqdm.auto import tqdm\nfor _ in tqdm(range(3)): pass").succeeded()
    assert "application/vnd.jupyter.widget-view+json" in bar.of_kind("display_data")[0]["data"]


def test_pip_adds_through_gpuenv_and_the_first_cell_again_keeps_everything(page):
    page.run("kept = 6\n%pip install -q humanize==4.10.0\nimport humanize").succeeded()
    assert "humanize" in page.value("open(sys.prefix + '/.gpuenv/lock').read()")
    assert page.run("%%host\nimport humanize").reply["ename"] == "ModuleNotFoundError"
    assert "humanize" in page.run("!pip freeze").text
    for line, cause in (("six==0.0.1", "no such release"), ("--no-deps six", "%%gpuenv")):
        refused = page.run(f"%pip install {line}")
        assert (refused.reply["status"], cause in refused.text) == ("error", True)
    again = page.run(FIRST_CELL).succeeded().text
    assert again.startswith("Unchanged") or "\nUnchanged" in again
    assert page.value("[kept, humanize.__version__]") == [6, "4.10.0"]


@pytest.mark.parametrize(
    ("code", "cause"), [("ctypes.string_at(0)", "SIGSEGV"), ("os.kill(os.getpid(), 9)", "out of memory")]
)
def test_a_kernel_that_dies_is_explained_and_replaced(page, code, cause):
    died = page.run(f"import ctypes, os\nlost = 1\n{code}")
    assert (died.reply["ename"], cause in died.text) == ("KernelDied", True)
    assert page.value("['lost' in dir(), sys.version_info[1]]") == [False, 12]


def test_mistakes_name_their_cure_and_leave_the_environment(page):
    for cell, cure in (
        ("%gpuenv", "takes packages"),
        ("%gpuenv absent.yaml", "there is no"),
        ("%gpuenv six\nimport six", "next cell"),
        ("%%gpuenv\npackage: [six]", "packages"),
    ):
        refused = page.run(cell)
        assert (refused.reply["status"], cure in refused.text) == ("error", True)
    assert page.value("sys.version_info[1]") == 12


def test_it_takes_a_recipe_a_lock_a_folder_and_either_kind_of_pack(folder, package):
    def with_six(version, name, *arguments):
        recipe = {"python": "3.12", "packages": [f"six=={version}"], "env": {"FROM": name}}
        assert gpuenv("build", recipe, folder / name, "--certify", "linked", *arguments).status == 0

    with_six("1.15.0", "lock")
    (folder / "lock/recipe.yaml").unlink()
    with_six("1.14.0", "full", "--pack", "env.pack", "--no-bytecode")
    with_six("1.13.0", "thin", "--pack", "env.pack", "--thin")
    (folder / "repository").mkdir()
    (folder / "repository/requirements.txt").write_text("six==1.17.0")
    (folder / "repository/.python-version").write_text("3.12")
    page = Page(host_python("new", folder), folder, PYTHONPATH=package)
    try:
        page.run("%load_ext gpuenv").succeeded()
        for cell, wanted in (
            ("%%gpuenv\npython: '3.12'\npackages: [six==1.12.0]\nenv: {FROM: cell}", ["1.12.0", "cell"]),
            ("%gpuenv lock/recipe.lock", ["1.15.0", None]),
            ("%gpuenv full/env.pack", ["1.14.0", "full"]),
            ("%gpuenv thin/env.pack", ["1.13.0", "thin"]),
            ("%gpuenv repository", ["1.17.0", None]),
        ):
            page.run(cell).succeeded()
            assert page.value("os.environ.get('FROM')") == wanted[1]
            assert page.value("__import__('importlib.metadata').metadata.version('six')") == wanted[0]
    finally:
        page.close()
    assert sorted(each.name for each in folder.iterdir()) == ["full", "lock", "repository", "thin"]
    assert sorted(each.name for each in (folder / "repository").iterdir()) == [
        ".python-version",
        "requirements.txt",
    ]
