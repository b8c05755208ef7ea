"""Plain notebooks on imitated hosts, with the wheel that release.sh made. These need root."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import NO_HOST_CUDA
from hosts import Machine, Server
from roots import SOURCE

START = "%pip install gpuenv\n%load_ext gpuenv\n%gpuenv "
WHISPER = "python==3.11 faster-whisper==1.1.0 ctranslate2==4.5.0"
CUDNN = """
import ctranslate2, ctypes, faster_whisper
assert ctypes.CDLL("libcudnn.so.9").cudnnGetVersion() == 90100
for name in ("libcudnn_ops.so.9", "libcudnn_cnn.so.9.1.0", "libcublas.so.12"):
    ctypes.CDLL(name)
"""
STACKS = {
    "whisper": (WHISPER, [CUDNN]),
    "whisper with torch": (
        WHISPER + " torch==2.5.1",
        ["import torch; assert torch.__version__.startswith('2.5.1')", CUDNN],
    ),
    "tensorflow with text": (
        "python==3.9 tensorflow==2.10.0 tensorflow-text",
        ["import tensorflow_text as text; assert len(text.WhitespaceTokenizer().tokenize('a b')) == 2"],
    ),
}
BROWSE = """
import sys, time
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.ui import WebDriverWait

options = webdriver.ChromeOptions()
options.binary_location = "/usr/bin/chromium"
for flag in ("headless", "no-sandbox", "disable-background-networking", "no-proxy-server",
             "window-size=1200,3000", "host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"):
    options.add_argument("--" + flag)
with webdriver.Chrome(options, webdriver.ChromeService("/usr/bin/chromedriver")) as browser:
    def find(path, seconds=30):
        return WebDriverWait(browser, seconds).until(lambda _: browser.find_elements(By.XPATH, path))[0]
    def output(text):
        return find(f"//*[contains(@class, 'jp-OutputArea-output') and contains(., '{text}')]")
    try:
        browser.get(sys.argv[1])
        find("//*[contains(@class, 'jp-Toolbar-kernelName') and contains(., 'ipykernel')]")
        # The page drops the command, and shows no sign of that, until it has its kernel.
        for _ in range(10):
            find("//div[contains(@class, 'MenuBar-itemLabel') and text()='Run']").click()
            find("//div[text()='Run All Cells']").click()
            time.sleep(3)
            if browser.find_elements(By.XPATH, "//*[contains(@class, 'jp-InputPrompt') and text()!='[ ]:']"):
                break
        ending = "contains(., 'Later cells run') or contains(., 'UsageError')"
        first = find(f"//*[contains(@class, 'jp-OutputArea-output') and ({ending})]", 300)
        assert "UsageError" not in first.text
        find("//input[contains(@class, 'jp-Stdin-input')]").send_keys("typed" + Keys.ENTER)
        output("you typed")
        find("//*[contains(@class, 'jp-RenderedImage')]/img")
        output("3/3")
        find("//button[contains(., 'Press')]").click()
        output("pressed on Python 12")
        output("ZeroDivisionError")
        assert "too far" not in browser.find_element(By.TAG_NAME, "body").text
    finally:
        for entry in browser.get_log("browser"):
            print(entry["message"][:300])
        browser.save_screenshot(sys.argv[2])
"""

pytestmark = pytest.mark.skipif(os.getuid() != 0, reason="roots are made as root")


@pytest.fixture(scope="module")
def machine():
    # Not below /tmp, since the root has its own.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        yield Machine(Path(folder))


@pytest.fixture(scope="module", params=["colab", "kaggle"])
def server(request, machine):
    running, before = Server(machine, request.param), machine.own_packages()
    running.host = request.param
    yield running
    running.stop()
    assert machine.own_packages() == before


def test_the_example_runs(server):
    printed = server.run_all(SOURCE / f"examples/{server.host}.ipynb")
    # CTranslate2 4.5.0 has no wheel for the host's Python 3.13.
    for text in ("Python 3.12", "no GPU is visible", "faster-whisper 1.1.0", "word error rate: 0.25"):
        assert text in printed


@pytest.mark.parametrize("name", STACKS)
def test_a_stack_that_fails_with_pip_works_as_a_plain_notebook(server, name):
    packages, cells = STACKS[name]
    host = "%%host\nimport torch; print('the host has', torch.__version__)"
    printed = server.run_all(server.save("stack.ipynb", [START + packages, *cells, NO_HOST_CUDA, host]))
    assert "certified: level loaded" in printed
    assert "the host has 2.8.0" in printed


@pytest.mark.skipif(not shutil.which("chromedriver"), reason="Debian's chromium-driver is not installed")
def test_a_browser_shows_what_the_environment_does(server, tmp_path):
    if server.host != "colab":
        pytest.skip("once is enough")
    button = """import ipywidgets, sys
button, shown = ipywidgets.Button(description="Press"), ipywidgets.Output()
button.on_click(shown.capture()(lambda _: print("pressed on Python", sys.version_info[1])))
display(button, shown)"""
    cells = [
        START + "python==3.12",
        "print('you', input())",
        "import matplotlib.pyplot as plt; plt.plot([1, 2]);",
    ]
    cells += [
        "from tqdm.auto import tqdm\nfor _ in tqdm(range(3)): pass",
        button,
        "1 / 0",
        "print('too', 'far')",
    ]
    address = f"{server.url}/notebooks/{server.save('page.ipynb', cells).name}"
    subprocess.run([server.machine.client, "-c", BROWSE, address, tmp_path / "page.png"], check=True)
