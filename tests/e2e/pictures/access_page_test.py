"""Both pages against WCAG 2.2 AA: contrast, sizes, narrow windows and the keyboard."""

import re

import pytest
from selenium.webdriver.common.keys import Keys

from tests.e2e.pictures import synthetic
from tests.e2e.pictures.browsers import in_both_browsers

CHOSEN = "#detail h3 code"


def test_the_page_for_a_run(show, job):
    page = show(job)
    page.go(activity="all", select="branch:Net_0")
    assert page.faults_of_access() == []
    with page.window_of(500):
        assert page.faults_of_access() == []
    page = show("examples/graph_break")
    for view in [{"select": "line:/app/demo/model.py:51"}, {"select": "branch:attn"}]:
        page.go(**view)
        assert page.faults_of_access() == []
    page.click("#kernels .row")
    page.press("?")
    assert page.faults_of_access() == []


@in_both_browsers
def test_the_page_for_a_diff(show_diff):
    page = show_diff("examples/inductor", "examples/graph_break")
    assert page.faults_of_access() == []
    for kind in ["cost", "fusion"]:
        page.click(f".of-{kind}")
        assert page.faults_of_access() == []
    with page.window_of(500):
        assert page.faults_of_access() == []


def test_the_audit_finds_faults(show):
    page = show(synthetic.small())
    page.each(
        "#theme", "(e.style.cssText = 'color: #888; font-size: 10px; min-height: 0; height: 20px')"
    )
    faults = {re.sub(r".*: | [\d.]+$", "", fault) for fault in page.faults_of_access()}
    assert faults == {"contrast", "text size", "target size"}


@in_both_browsers
def test_everything_can_be_done_by_keyboard(show):
    page = show(synthetic.small())
    stops = []
    page.press("/")
    for _ in range(15):
        page.press(Keys.TAB)
        stops += page.each(":focus", "e.id || e.textContent")
        ringed = page.each(":focus, .pane:has(> :focus)", "getComputedStyle(e).outlineStyle")
        assert "solid" in ringed
    assert stops == [
        *["flame", "by", "blame", "Time", "Line", "only-marked", "kernels"],
        *["Time", "Share", "Kernel", "Runs", "Mean", "Role", "Ops", "detail"],
    ]
    page.press("k", Keys.ARROW_DOWN, "c", Keys.TAB, Keys.ENTER)
    assert page.text(CHOSEN) == "y = relu(conv(x))"
    page.press("k", Keys.ARROW_DOWN)
    assert page.text(CHOSEN) == "tail"
    page.press("s", Keys.END)
    assert page.texts("#kernels .marked code") == ["gemm"]
    page.press(Keys.ESCAPE, "f", Keys.ARROW_DOWN, Keys.ARROW_DOWN, Keys.ARROW_RIGHT, Keys.ENTER)
    assert (page.text(CHOSEN), page.address()["zoom"]) == ("stem/block", "block")
    page.search("copy")
    page.press(Keys.ENTER)
    assert "The compiler inserted this kernel." in page.text("#detail")
    assert "zoom" not in page.address()


def test_keys_of_one_character_can_be_turned_off(show):
    page = show(synthetic.small())
    page.press("?", " ", Keys.ESCAPE, "k")
    assert page.texts("dialog[open], #kernels:focus") == []
    page.click("#show-keys")
    page.press(" ", Keys.ESCAPE, "k")
    assert page.each(":focus", "e.id") == ["kernels"]


@pytest.mark.parametrize("scheme", ["dark", "light"])
def test_the_theme_follows_the_system_until_it_is_switched(show, page, scheme):
    def is_dark():
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return max(map(int, re.findall(r"\d+", colour))) < 64

    page.prefer(scheme)
    show(synthetic.small())
    assert is_dark() == (scheme == "dark")
    page.press("t")
    assert is_dark() != (scheme == "dark")
