"""The panes of the page of `export --format html`."""

import json
import shutil

from selenium.webdriver.common.keys import Keys

from tests.e2e.pictures import synthetic
from tests.e2e.pictures.browsers import in_both_browsers

KERNELS = "#kernels .row code"
MARKED_KERNELS = "#kernels .marked code"
MARKED_LINES = "#blame .marked .number"
CHOSEN = "#detail h3 code"


def frames(page):
    """Each frame's name, with its level, and its left edge and width in percent."""
    return page.each(
        "#flame .frame",
        """[e.title.split(' · ')[0], Number(e.ariaLevel), ...[e.offsetLeft, e.offsetWidth].map(
            pixels => Math.round(100 * pixels / e.parentElement.offsetWidth))]""",
    )


@in_both_browsers
def test_the_flame_graph_is_to_scale_in_any_window(show):
    page = show(synthetic.small())
    expected = [
        ["All", 1, 0, 100],
        ["stem", 2, 0, 85],
        ["net.py:3", 3, 0, 45],
        ["tail", 4, 0, 25],
        ["fused", 4, 25, 20],
        ["block", 3, 45, 40],
        ["net.py:2", 4, 45, 40],
        ["fused", 5, 45, 40],
        ["head", 2, 85, 10],
        ["net.py:4", 3, 85, 10],
        ["gemm", 4, 85, 10],
        ["(inserted by the compiler)", 2, 95, 5],
        ["copy", 3, 95, 5],
    ]
    assert frames(page) == expected
    with page.window_of(800):
        page.wait_until(lambda: frames(page) == expected)


def test_the_least_frame_can_be_clicked(show):
    run = synthetic.RunFile()
    run.kernel("huge", [], 10**9)
    run.kernel("speck", [], 1)
    page = show(run)
    assert min(page.each(".frame", "e.offsetWidth")) == 24
    page.click(".frame.widened")
    assert page.text(CHOSEN) == "speck"


def test_a_name_is_whole_where_there_is_room(show):
    name = "triton_poi_fused_add_mean_mul_pow_rsqrt_silu_0"
    run = synthetic.RunFile()
    run.kernel(name, [run.operator("op", run.line(1, "f()"))], 300)
    run.kernel(synthetic.SIGNATURE, [run.operator("g", run.line(2, "g()"))], 1)
    page = show(run)
    page.go(select="line:net.py:1")
    whole = page.each(".clip, .link", "e.scrollWidth <= e.clientWidth && e.textContent")
    assert whole.count(name) == 4  # In the graph, in the table, and twice in the chain.
    page.go(zoom="net.py:2")
    assert page.texts(".frame .clip")[-1] == synthetic.SIGNATURE


def test_source_sorts_by_cost(show):
    page = show(synthetic.small())
    for lines in [(3, 2, 4), (4, 2, 3)]:
        page.click("#blame .header button", "Time")
        assert page.texts("#blame .place") == [f"net.py:{line}" for line in lines]
    page.click("#blame .header button", "Line")
    assert page.texts("#blame .number") == ["2", "3", "4"]


def test_a_module_zooms_and_highlights_what_is_in_it(show):
    page = show(synthetic.small())
    page.click(".frame", "head")
    assert [frame[3] for frame in frames(page)] == [100] * 4
    assert (page.texts(MARKED_KERNELS), page.texts(MARKED_LINES)) == (["gemm"], ["4"])
    page.click("#zoom-out")
    assert len(frames(page)) == 13


def test_only_parts_of_kernels_are_marked_as_estimates(show):
    page = show(synthetic.small())
    assert page.figures()["time"] == "1.00 ms"
    assert page.texts("#blame .numeric b") == ["~400 µs", "~450 µs", "100 µs"]
    assert page.text("#blame-status") == "3 lines · 50.0 µs is unattributed"
    assert "stem850 µs" in page.texts(".frame") and "block~400 µs" in page.texts(".frame")
    page.click("#blame .row", "norm")
    figures = {"time": "~450 µs", "share": "45.0%", "exclusive": "250 µs", "shared": "600 µs"}
    assert page.figures() == figures


def test_a_kernel_and_a_line_highlight_each_other_and_show_the_chain(show):
    page = show(synthetic.small())
    page.click("#blame .row", "norm")
    assert page.texts(MARKED_KERNELS) == ["fused", "tail"]
    assert page.texts(".chain > *") == [
        *["trace", "mean", "fuse", "fused"],
        *["trace", "scale", "fuse", "tail"],
    ]
    page.click("#only-marked")
    assert page.texts(KERNELS) == ["fused", "tail"]
    page.click("#kernels .row", "fused")
    assert page.texts(MARKED_LINES) == ["2", "3"]
    assert page.texts("#detail .link") == ["net.py:2", "net.py:3"]
    assert page.texts(".pills .pill") == ["conv", "relu", "mean"]
    page.click("#detail .link", "net.py:2")
    assert page.texts(KERNELS) == ["fused"]


def test_the_table_sorts_and_searches(show):
    page = show(synthetic.small())
    assert page.texts(KERNELS) == ["fused", "tail", "gemm", "copy"]
    for column, expected in [
        ("Time", ["copy", "gemm", "tail", "fused"]),
        ("Mean", ["fused", "gemm", "tail", "copy"]),
        ("Runs", ["copy", "tail", "fused", "gemm"]),
        ("Kernel", ["copy", "fused", "gemm", "tail"]),
    ]:
        page.click("#kernels .header button", column)
        assert page.texts(KERNELS) == expected
    for query, expected in [("RELU", ["fused"]), ("stem net.py:3 scale", ["tail"]), (".*", [])]:
        page.search(query)
        assert page.texts(KERNELS) == expected
        page.press(Keys.ESCAPE)


def test_thousands_of_kernels_make_few_elements(show):
    page = show(synthetic.large(5000))
    assert page.figures()["kernels"] == "5,000"
    assert page.figures()["time"] == "12.5 s"  # The sum of 1 to 5,000 µs.
    assert page.element_count() < 2000
    page.press("k", Keys.END)
    assert (page.texts(KERNELS)[-1], page.texts(MARKED_LINES)) == ("kernel_0", ["1", "2"])
    page.search("kernel_1234")
    page.press(Keys.ENTER)
    assert page.texts(MARKED_LINES) == ["2469", "2470"]
    page.press("s", Keys.HOME)
    assert page.texts(MARKED_KERNELS) == ["kernel_0"]
    for _ in range(2):
        page.click(".bundle")
        assert page.element_count() < 2000
    assert ["kernel_4999", 3] in [frame[:2] for frame in frames(page)]
    page.press("f", Keys.ARROW_DOWN, Keys.END)
    assert page.text(".frame[aria-selected=true]").startswith("net.py:2")


def test_hostile_names_are_text(show):
    page = show(synthetic.hostile())
    names = [shown or name for name, shown in synthetic.HOSTILE.items()]
    assert page.texts(KERNELS)[::2] == names  # The others are models.
    assert page.texts("#blame .file b") == names
    page.press("k", Keys.HOME)
    for name in names:
        assert page.text(CHOSEN) == name and name in page.text(".notes")
        page.press(Keys.ARROW_DOWN)
    assert page.text(".problems li") == "</script><h1> 1 × <i>, in <!--"
    assert page.driver.title == "8 models – opblame"
    assert (len(page.texts("script")), page.texts("img")) == (2, [])


def test_the_policy_allows_nothing_but_the_page_itself(show, tmp_path):
    page = show(synthetic.small())
    assert page.evaluate("performance.getEntriesByType('resource')") == []
    (tmp_path / "other.js").write_text("document.title = 'other'")
    path = tmp_path / "profile.html"
    additions = "<script>document.title = 'inline'</script><script src='other.js'></script>"
    path.write_text(path.read_text() + additions)
    assert page.open(path).driver.title == "Profile – opblame"
    assert ["Content Security Policy" in error for error in page.errors()] == [True, True]


def test_source_is_shown_unless_it_has_changed(show, tmp_path):
    lines = ["def f(x):  # </script>", "\ty = relu(conv(x))", "\ty = norm(y)", "\treturn head(y)"]
    (tmp_path / "net.py").write_text("\n".join(lines))
    assert show(synthetic.small()).texts("#blame code") == [s.expandtabs(4) for s in lines]
    (tmp_path / "net.py").write_text("\n".join(["# moved", *lines]))
    page = show(synthetic.small())
    assert page.texts("#blame code") == [line.strip() for line in lines[1:]]
    assert "changed since it was compiled" in page.text("#blame .file")


def test_a_run_with_no_times_counts_kernels(show):
    page = show(synthetic.small(is_timed=False))
    assert page.texts("#kernels .header button") == ["Kernel", "Role", "Ops"]
    assert page.texts("#blame .row .numeric") == ["1 kernel", "2 kernels", "1 kernel"]
    assert ["stem", 2, 0, 50] in frames(page)


def test_a_run_with_no_lines_lists_operators(show):
    page = show("examples/ascend")
    assert page.text("#by :checked") == "module"
    page.pick("by", "operator")
    page.search("h.0/attn")
    page.click("#blame .row", "h.0/attn/QK")
    assert page.texts(MARKED_KERNELS) == ["flash_4"]


def test_a_real_run_shows_its_own_source(show, tmp_path):
    page = show(shutil.copytree("examples/inductor", tmp_path / "run"))
    page.search("silu")
    page.press(Keys.ENTER)
    # The matmuls of lines 43 and 44 have kernels of their own.
    assert page.texts(MARKED_LINES) == ["45", "46"]
    assert "    def forward(self, x):" in page.texts("#blame code")
    assert page.texts(".chain:first-of-type .step")[:3] == ["Dynamo", "AOTAutograd", "Inductor"]


def test_a_run_with_nothing_in_it_says_so(show):
    page = show(synthetic.RunFile())
    assert page.text("#kernels .empty") == "The input has no kernels."
    page.press("f", Keys.ARROW_DOWN, Keys.ENTER, "k", Keys.END, "s", Keys.HOME, Keys.BACKSPACE)
    assert page.address() == {}


def test_cycles_and_countless_chains_end(show):
    run = synthetic.RunFile()
    layer = [run.operator("first")]
    for depth in range(40):
        layer = [run.node("OPERATOR", f"{side}{depth}", layer, "pass") for side in "ab"]
    run.step(layer[0], 0, "back")
    guessed = run.operator("guessed")
    run.step(run.line(1, "f()"), guessed, "name", evidence="EVIDENCE_INFERRED")
    run.kernel("k", [guessed, *layer], 5)
    page = show(run)
    page.click("#kernels .row")
    assert "There are more chains" in page.text("#detail")
    assert page.texts(".step.inferred") == ["name (inferred)"]


def test_problems_are_shown_and_fail_strict(opblame, page, tmp_path):
    path = tmp_path / "run.json"
    path.write_text(json.dumps(synthetic.small().data)[:-20])
    opblame.run("export", path, "--format", "html", "--out", tmp_path, "--strict", status=1)
    page.open(tmp_path / "profile.html")
    assert page.text(".problems summary").startswith("1 problem in the input")
