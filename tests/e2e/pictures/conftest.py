"""One browser of each kind serves all tests."""

from contextlib import ExitStack
from functools import cache

import pytest

from tests.e2e.pictures import browsers, synthetic
from tests.e2e.pictures.page import Page


@pytest.fixture(scope="session")
def browser_named():
    with ExitStack() as stack:
        yield cache(lambda name: stack.enter_context(getattr(browsers, name)()))


@pytest.fixture
def driver(request, browser_named):
    return browser_named(getattr(request, "param", "chromium"))


@pytest.fixture
def page(driver):
    page = Page(driver)
    yield page
    assert page.errors() == []


@pytest.fixture
def show(opblame, page, tmp_path):
    """Opens the page for an input, or for a synthetic run."""

    def open_page(source, *arguments):
        if isinstance(source, synthetic.RunFile):
            source = source.write(tmp_path / "run.json")
        opblame.run("export", source, "--format", "html", "--out", tmp_path, *arguments)
        return page.open(tmp_path / "profile.html")

    return open_page


@pytest.fixture
def show_diff(opblame, page, tmp_path):
    def open_page(before, after, *arguments, status=1):
        sides = [
            side.write(tmp_path / name) if isinstance(side, synthetic.RunFile) else side
            for side, name in [(before, "before.json"), (after, "after.json")]
        ]
        path = tmp_path / "diff.html"
        path.write_text(opblame.text("diff", *sides, "--format", "html", *arguments, status=status))
        return page.open(path)

    return open_page


@pytest.fixture
def job(tmp_path):
    return synthetic.job(tmp_path / "job")
