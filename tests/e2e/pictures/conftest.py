"""A headless Chromium, for pages opened from files."""

import os
import shutil
import tempfile
from contextlib import contextmanager

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--window-size=1440,1000",
]


class Page:
    """What a reader can see and do."""

    def __init__(self, driver):
        self.driver = driver

    def open(self, path):
        self.driver.get(path.as_uri())
        self.settle()
        return self

    def settle(self):
        """Waits until scrolling and resizing have been drawn."""
        self.driver.execute_async_script(
            "requestAnimationFrame(() => requestAnimationFrame(arguments[0]))"
        )

    def evaluate(self, expression, *arguments):
        return self.driver.execute_script(f"return {expression}", *arguments)

    def texts(self, selector):
        return self.evaluate(
            "[...document.querySelectorAll(arguments[0])].map(e => e.textContent)", selector
        )

    def text(self, selector):
        (text,) = self.texts(selector)
        return text

    def click(self, selector, text=""):
        """Clicks the first match that holds `text`."""
        index = [text in each for each in self.texts(selector)].index(True)
        self.driver.find_elements(By.CSS_SELECTOR, selector)[index].click()
        self.settle()

    def press(self, *keys):
        webdriver.ActionChains(self.driver, duration=0).send_keys(*keys).perform()
        self.settle()

    def figures(self):
        return dict(zip(self.texts("#figures dt"), self.texts("#figures dd"), strict=True))

    def element_count(self):
        return self.evaluate("document.querySelectorAll('*').length")

    def prefer(self, scheme):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})

    def errors(self):
        """What the console has said since the last call. Breaches of the policy are among it."""
        return [entry["message"] for entry in self.driver.get_log("browser")]


@contextmanager
def chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    # Chromium refuses to run as root with its sandbox.
    for flag in FLAGS + (["--no-sandbox"] if os.geteuid() == 0 else []):
        options.add_argument(flag)
    # Bazel's own folder has too long a path for Chromium's sockets.
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as home:
        environment = {"HOME": home, "TMPDIR": home, "PATH": os.environ["PATH"]}
        service = Service(shutil.which("chromedriver"), env=environment)
        with webdriver.Chrome(service=service, options=options) as driver:
            yield driver


@pytest.fixture(scope="session")
def driver():
    with chromium() as started:
        yield started


@pytest.fixture
def page(driver):
    page = Page(driver)
    page.prefer("light")
    yield page
    assert page.errors() == []
