"""What a reader can see and do."""

from contextlib import contextmanager
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlsplit

from selenium import webdriver
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait

from tests.e2e.pictures.browsers import WINDOW

AUDIT = (Path(__file__).parent / "audit.js").read_text().rstrip(";\n")


class Page:
    def __init__(self, driver):
        self.driver = driver
        self.is_chromium = driver.name != "firefox"

    def open(self, path):
        return self.visit(path.as_uri())

    def visit(self, url):
        """Loads a page afresh, as someone who was sent its address would."""
        if self.driver.current_url.partition("#")[0] == url.partition("#")[0]:
            self.driver.get("about:blank")
        self.driver.get(url)
        # Firefox gives no log of its console.
        self.driver.execute_script(
            "addEventListener('error', e => (document.body.dataset.error = e.message))"
        )
        self.settle()
        return self

    def go(self, fragment="", **params):
        """Edits the address."""
        self.driver.execute_async_script(
            """const [hash, done] = arguments, old = location.hash;
            addEventListener("hashchange", () => done(), {once: true});
            location.hash = hash;
            if (location.hash === old) done();""",
            fragment or urlencode(params, doseq=True),
        )

    def address(self):
        return dict(parse_qsl(urlsplit(self.driver.current_url).fragment))

    def wait_until(self, holds):
        WebDriverWait(self.driver, 30, 0.02).until(lambda _: holds())

    def travel(self, steps):
        """Presses Back, for -1, or Forward."""
        self.driver.execute_async_script(
            """addEventListener("hashchange", () => arguments[1](), {once: true});
            history.go(arguments[0])""",
            steps,
        )

    def settle(self):
        """Waits until scrolling and resizing have been drawn."""
        self.driver.execute_async_script(
            "requestAnimationFrame(() => requestAnimationFrame(arguments[0]))"
        )

    def evaluate(self, expression, *arguments):
        return self.driver.execute_script(f"return ({expression})", *arguments)

    def each(self, selector, expression):
        """`expression` for every element `e` that matches."""
        return self.evaluate(
            f"[...document.querySelectorAll(arguments[0])].map(e => {expression})", selector
        )

    def texts(self, selector):
        return self.each(selector, "e.textContent")

    def text(self, selector):
        (text,) = self.texts(selector)
        return text

    def table(self, selector):
        """The rows in view, each by its headings. A name counts without what follows it."""
        headings, *rows = self.each(
            f"{selector} :is(tr, .header, .row[aria-selected])",
            "[...e.children].map(c => (c.querySelector('.place, code') ?? c).textContent)",
        )
        return [dict(zip(headings, row, strict=True)) for row in rows]

    def click(self, selector, text=""):
        """Clicks the first match that holds `text`."""
        self.evaluate(
            """[...document.querySelectorAll(arguments[0])]
                .find(e => e.textContent.includes(arguments[1]))""",
            selector,
            text,
        ).click()

    def pick(self, name, text):
        Select(self.driver.find_element("id", name)).select_by_visible_text(text)

    def press(self, *keys):
        webdriver.ActionChains(self.driver, duration=0).send_keys(*keys).perform()

    def search(self, text):
        """Pastes it, since each key would cost a frame."""
        self.press("/")
        self.evaluate("document.execCommand('insertText', false, arguments[0])", text)

    def query(self):
        return self.evaluate("document.getElementById('search').value")

    def figures(self):
        return dict(self.each(".figures div", "[...e.children].map(c => c.textContent)"))

    def element_count(self):
        return self.evaluate("document.querySelectorAll('*').length")

    @contextmanager
    def window_of(self, width):
        self.driver.set_window_size(width, WINDOW[1])
        try:
            self.wait_until(lambda: self.evaluate("innerWidth") <= width)
            self.settle()
            yield
        finally:
            self.driver.set_window_size(*WINDOW)
            self.wait_until(lambda: self.evaluate("innerWidth") > width)

    def prefer(self, scheme):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})

    def faults_of_access(self):
        """What falls short of WCAG AA, in either theme."""
        return self.evaluate(f"\n{AUDIT}")

    def errors(self):
        """What the console has said since the last call. Breaches of the policy are among it."""
        if self.is_chromium:
            return [entry["message"] for entry in self.driver.get_log("browser")]
        return self.each("[data-error]", "e.dataset.error")
