"""Headless Chromium and Firefox, for pages opened from files."""

import os
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from selenium import webdriver

WINDOW = (1280, 900)
CHROMIUM_FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
FIREFOX_PREFERENCES = {
    "network.dns.disabled": True,
    "ui.systemUsesDarkTheme": 0,
    # With these a page starts no new process, which takes longer than most tests.
    "dom.ipc.keepProcessesAlive.file": 1,
    "dom.ipc.processPrelaunch.enabled": False,
}

in_both_browsers = pytest.mark.parametrize("driver", ["chromium", "firefox"], indirect=True)


@contextmanager
def environment():
    # Bazel's own folder has too long a path for a browser's sockets.
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as home:
        yield {"HOME": home, "TMPDIR": home, "PATH": os.environ["PATH"]}


@contextmanager
def chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    # Chromium refuses to run as root with its sandbox.
    for flag in CHROMIUM_FLAGS + (["--no-sandbox"] if os.geteuid() == 0 else []):
        options.add_argument(flag)
    with environment() as env:
        service = webdriver.chrome.service.Service(shutil.which("chromedriver"), env=env)
        with webdriver.Chrome(service=service, options=options) as driver:
            driver.set_window_size(*WINDOW)
            yield driver


@contextmanager
def firefox():
    geckodriver = Path(os.environ["OPBLAME_TOOLS"]).parents[1] / "geckodriver/bin/geckodriver"
    if not geckodriver.exists():
        pytest.skip("geckodriver is not installed")
    options = webdriver.FirefoxOptions()
    options.binary_location = shutil.which("firefox-esr")
    options.add_argument("--headless")
    for name, value in FIREFOX_PREFERENCES.items():
        options.set_preference(name, value)
    with environment() as env:
        service = webdriver.firefox.service.Service(str(geckodriver), log_path=os.devnull, env=env)
        with webdriver.Firefox(service=service, options=options) as driver:
            driver.set_window_size(*WINDOW)
            yield driver
