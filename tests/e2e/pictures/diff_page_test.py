"""The page of `diff --format html`."""

from selenium.webdriver.common.keys import Keys

from tests.e2e.pictures import synthetic
from tests.e2e.pictures.browsers import in_both_browsers
from tests.e2e.pictures.words import duration, signed

SUBJECTS = ".of-fusion code"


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
            run.operator(
                f"h{i}.{name}",
                lines[n],
                module=f"h/{i}/mlp",
                compilation=str(int(is_split and n > 6)),
            )
            for n, name in names.items()
        ]
        if is_split:
            run.kernel(f"first_{i}", ops[:1], 4000)
            run.kernel(f"second_{i}", ops[1:], 9000)
        else:
            run.kernel(f"whole_{i}", ops, 10_000)
    run.kernel("gemm", [run.operator("head", run.line(20, "head(x)"))], 1000 * head_us)
    return run


def test_a_split_is_drawn_with_its_cost_and_cause(show_diff):
    page = show_diff(layers(1, False), layers(1, True))
    assert page.texts(".of-fusion > :first-child > *") == ["split", "net.py:5,7–8", "+3.00 µs"]
    assert page.text(".of-fusion .muted") == "in h/0/mlp · 1 → 2 kernels · graph break"
    assert "2 → 3 kernels" in page.text("#facts")
    page.click(".of-fusion")
    assert page.text(".facts") == "Moduleh/0/mlp"
    assert page.texts(".card code") == ["whole_0", "first_0", "second_0"]
    assert page.texts(".card b") == ["10.0 µs", "4.00 µs", "9.00 µs"]
    assert page.texts(".strand .place") == [f"net.py:{line}" for line in (5, 6, 7, 8)]
    assert page.text(".strand.cause b") == "graph break"
    assert "print() cannot be traced" in page.text(".notice.cause")


def test_a_kernel_has_the_colour_of_its_role_wherever_it_is(show_diff):
    colours = {}
    for sides in [(False, True), (True, False)]:
        page = show_diff(*(layers(1, is_split) for is_split in sides))
        page.click(".of-fusion")
        cards = page.each(".card", "[e.title, getComputedStyle(e).backgroundColor]")
        assert all(colours.setdefault(name, colour) == colour for name, colour in cards)
    # Only first_0 is no fusion.
    assert colours["whole_0"] == colours["second_0"] != colours["first_0"]


def test_costs_and_causes_are_the_commands(opblame, show_diff):
    sides = ["examples/inductor", "examples/graph_break"]
    response = opblame.json("diff", *sides, status=1)
    page = show_diff(*sides)
    assert opblame.text("diff", *sides, status=1).startswith(page.text(".headline"))
    before, after = (response[side]["step"] for side in ("before", "after"))
    assert [list(row.values())[1:] for row in page.table("#detail")] == [
        [
            duration(before[part]),
            duration(after[part]),
            signed(int(after[part]) - int(before[part])),
        ]
        for part in ("compute_ns", "idle_ns")
    ]
    costs = sorted(response["costs"], key=lambda cost: not cost["notable"])
    rows = page.each(
        ".of-cost", "[...e.querySelectorAll('p > *, p.muted')].map(c => c.textContent)"
    )
    assert len(rows) > 8 and costs[0]["notable"]
    for row, cost in zip(rows, costs, strict=False):
        was, now = int(cost["before_ns"]), int(cost["after_ns"])
        detail = f"{duration(was)} → {duration(now)} · {cost['cause'] or cost['code']}"
        assert row == [cost["origin"].rpartition("/")[2], signed(now - was), detail]
    page.click("#detail .link", "model.py:52")
    assert page.text(".notice.cause") == f"Cause: {costs[0]['cause']}"
    fields = ["origin", "before_origin", "code", "module"]
    assert page.texts(".facts dd") == [costs[0][field] for field in fields]
    page.click("#detail .link", "model.py:48,50,52")
    assert page.text(".sentence") == response["groups"][0]["sentence"]


def test_idle_time_is_among_the_costs(show_diff, job):
    page = show_diff(job / "rank0.json", job / "rank2.json", status=0)
    page.search("idle train.py:4")
    page.press(Keys.ENTER)
    assert page.text(".of-cost code") == "idle time in train.py:4"
    assert "the device waits longer for the host" in page.text(".notice.cause")


@in_both_browsers
def test_the_address_keeps_the_view(show_diff):
    page = show_diff(layers(3, False), layers(3, True))
    summary = page.text("#detail")
    page.search("graph break split")
    page.press(Keys.ENTER, "n")
    detail = page.text("#detail")
    page.visit(page.driver.current_url)
    assert (page.query(), page.text("#position")) == ("graph break split", "Repeat 2 of 3")
    assert page.text("#detail") == detail != summary
    page.press(Keys.ESCAPE)
    assert (page.query(), page.text("#detail")) == ("", detail)
    for key in [Keys.ESCAPE, Keys.BACKSPACE]:
        page.press(key)
        assert page.text("#detail") == summary
        page.travel(-1)
        assert page.text("#detail") == detail
    page.go(select=page.address()["select"], repeat="1e9")
    assert page.text("#position") == "Repeat 1 of 3"
    page.go("select=fusion:<b>%&repeat=length")
    assert page.text("#detail") == summary


def test_the_other_way_round_is_a_merge(show_diff):
    page = show_diff(layers(1, True), layers(1, False))
    assert page.texts(".of-fusion > :first-child > *") == ["merged", "net.py:5,7–8", "−3.00 µs"]


def test_repeats_and_timing_by_keyboard(show_diff):
    page = show_diff(layers(60, False), layers(60, True, head_us=150), "--fail-slower", 20)
    assert page.texts(".item:not(.of-cost) .badge") == ["split", "slower", "too slow"]
    assert page.texts(".item:not(.of-cost) b") == ["+180 µs", "+50.0 µs"]
    page.click(".of-fusion")
    first = page.texts(".card code")
    page.press("n")
    assert page.text("#position") == "Repeat 2 of 60" and page.texts(".card code") != first
    page.press("pp")
    assert page.text("#position") == "Repeat 60 of 60"
    page.press("c", Keys.ARROW_DOWN)
    assert page.texts(".times b") == ["100 µs", "150 µs"]
    page.search("silu split")
    page.press(Keys.ENTER)
    assert page.texts(SUBJECTS) == ["net.py:5,7–8"]
    assert page.text("#position") == "Repeat 1 of 60"


def test_no_change_says_so(show_diff):
    page = show_diff("examples/inductor", "examples/inductor", status=0)
    assert page.texts("#detail h3") == [
        "No change in time stands out from noise: a step took 26.6 ms and takes 26.6 ms",
        "No fusion changed in 14 kernels",
    ]


def test_a_lock_file_has_no_times_to_show_diff(opblame, show_diff, tmp_path):
    lock = tmp_path / "fusion.lock"
    lock.write_text(opblame.text("lock", layers(1, False).write(tmp_path / "run.json")))
    page = show_diff(lock, layers(1, True))
    assert page.texts(".of-fusion > :first-child > *") == ["split", "net.py:5,7–8"]
    page.click(".of-fusion")
    assert (len(page.texts(".card")), page.texts(".times")) == (3, [])


def test_thousands_of_changes_make_few_elements(show_diff):
    page = show_diff(synthetic.large(3000), synthetic.large(3000, is_split=True))
    assert "Fusion changed: 3,000 split" in page.texts("#detail h3")
    page.search("split net.py:1")
    page.press(Keys.ENTER)
    assert page.texts(SUBJECTS) == ["net.py:1–2"]
    page.press(Keys.ESCAPE, Keys.END)
    assert page.element_count() < 1000


def test_a_cut_list_says_so(show_diff):
    page = show_diff(synthetic.large(5), synthetic.large(5, is_split=True), "--top", 2)
    assert page.texts(SUBJECTS) == ["net.py:9–10", "net.py:7–8"]
    assert "--top 0 shows all" in page.text(".notes")


def test_hostile_names_are_text(show_diff):
    page = show_diff(synthetic.hostile(), synthetic.hostile(is_split=True))
    page.click(".of-fusion")
    for name, shown in synthetic.HOSTILE.items():
        assert page.texts(".card code") == [shown or name] * 3
        page.press(Keys.ARROW_DOWN)
    assert page.text(".problems li bdi") == "</script><h1>"
    assert (len(page.texts("script")), page.texts("img")) == (2, [])
