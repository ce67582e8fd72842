"""The page of `diff --format html`, in Chromium."""

import pytest
from selenium.webdriver.common.keys import Keys

from tests.e2e.pictures import synthetic

SUBJECTS = "#changes .item code"


@pytest.fixture
def show(opblame, page, tmp_path):
    def open_page(before, after, *arguments, status=1):
        sides = [
            side.write(tmp_path / name) if isinstance(side, synthetic.RunFile) else side
            for side, name in [(before, "before.json"), (after, "after.json")]
        ]
        path = tmp_path / "diff.html"
        path.write_text(opblame.text("diff", *sides, "--format", "html", *arguments, status=status))
        return page.open(path)

    return open_page


def layers(count, is_split, head_us=100):
    """Each layer's three lines are a kernel of 10 µs, or, past a graph break, two of 4 and 9."""
    run = synthetic.RunFile()
    names = {5: "gate", 7: "silu", 8: "mul"}
    lines = {number: run.line(number, f"x = {name}(x)") for number, name in names.items()}
    if is_split:
        place = {"op_type": "graph break", "file": "net.py", "line": 6}
        run.node("STATEMENT", "print() cannot be traced", [run.line(6, "print(x)")], **place)
    for i in range(count):
        ops = [
            run.operator(f"h{i}.{name}", lines[n], compilation=str(int(is_split and n > 6)))
            for n, name in names.items()
        ]
        if is_split:
            run.kernel(f"first_{i}", ops[:1], 4000)
            run.kernel(f"second_{i}", ops[1:], 9000)
        else:
            run.kernel(f"whole_{i}", ops, 10_000)
    run.kernel("gemm", [run.operator("head", run.line(20, "head(x)"))], 1000 * head_us)
    return run


def test_a_split_is_drawn_with_its_cost_and_cause(show):
    page = show(layers(1, False), layers(1, True))
    assert page.texts("#changes .item > :first-child > *") == ["split", "net.py:5–8", "+3.00 µs"]
    assert page.figures()["kernels"] == "2 → 3"
    assert page.texts(".card code") == ["whole_0", "first_0", "second_0"]
    assert page.texts(".card b") == ["10.0 µs", "4.00 µs", "9.00 µs"]
    assert page.texts(".strand .place") == [f"net.py:{line}" for line in (5, 6, 7, 8)]
    assert page.text(".strand.cause b") == "graph break"
    assert "print() cannot be traced" in page.text(".notice.cause")
    colours = page.evaluate("[...document.querySelectorAll('path')].map(e => e.className.baseVal)")
    assert colours == ["colour-sole"] * 3 + ["colour-0", "colour-1", "colour-1"]


def test_the_other_way_round_is_a_merge(show):
    page = show(layers(1, True), layers(1, False))
    assert page.texts("#changes .item > :first-child > *") == ["merged", "net.py:5–8", "−3.00 µs"]


def test_repeats_and_timing_by_keyboard(show):
    page = show(layers(60, False), layers(60, True, head_us=150), "--fail-slower", 20)
    assert page.texts("#changes .badge") == ["split", "slower", "too slow"]
    assert page.texts("#changes .item b") == ["+180 µs", "+50.0 µs"]
    first = page.texts(".card code")
    page.press("n")
    assert page.text("#position") == "Repeat 2 of 60" and page.texts(".card code") != first
    page.press("pp")
    assert page.text("#position") == "Repeat 60 of 60"
    page.press("c", Keys.ARROW_DOWN)
    assert page.texts(".times b") == ["100 µs", "150 µs"]
    page.press("/", "silu", Keys.ENTER)
    assert page.texts(SUBJECTS) == ["net.py:5–8"]
    assert page.text("#position") == "Repeat 1 of 60"


def test_no_change_says_so(show):
    page = show("examples/inductor", "examples/inductor", status=0)
    assert page.text(".verdict") == "Fusion has not changed14 kernels are made as before."


def test_a_lock_file_has_no_times_to_show(opblame, show, tmp_path):
    lock = tmp_path / "fusion.lock"
    lock.write_text(opblame.text("lock", layers(1, False).write(tmp_path / "run.json")))
    page = show(lock, layers(1, True))
    assert page.texts("#changes .item > :first-child > *") == ["split", "net.py:5–8"]
    assert page.texts(".times") == []


def test_twenty_thousand_changes_make_few_elements(show):
    page = show(synthetic.large(20_000), synthetic.large(20_000, is_split=True))
    assert page.figures()["changes"] == "20,000"
    page.press("c", Keys.END)
    assert page.texts(SUBJECTS)[-1] == "net.py:1–2"
    assert page.element_count() < 1000


def test_a_cut_list_says_so(show):
    page = show(synthetic.large(5), synthetic.large(5, is_split=True), "--top", 2)
    assert page.texts(SUBJECTS) == ["net.py:9–10", "net.py:7–8"]
    assert "--top 0 shows all" in page.text("p.notice")


def test_hostile_names_are_text(show):
    page = show(synthetic.hostile(), synthetic.hostile(is_split=True))
    page.press("c")
    for name, shown in synthetic.HOSTILE.items():
        assert page.texts(".card code") == [shown or name] * 3
        page.press(Keys.ARROW_DOWN)
    assert page.text(".problems li bdi") == "</script><h1>"
    assert (len(page.texts("script")), page.texts("img")) == (2, [])
