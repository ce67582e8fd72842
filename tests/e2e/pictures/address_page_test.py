"""The address of a run's page, its search, and the keys that undo."""

import json
import re
from pathlib import Path

from selenium.webdriver.common.keys import Keys

from tests.e2e.pictures import synthetic
from tests.e2e.pictures.browsers import in_both_browsers

KERNELS = "#kernels .row code"
LINES = "#blame .row .number"


def what_is_shown(page):
    panes = page.texts("#step, .frames, #blame, #kernels, #detail")
    chosen = page.texts("[aria-selected=true], [aria-sort], option:checked, label:has(:checked)")
    return panes, chosen, page.query()


@in_both_browsers
def test_back_forward_and_a_fresh_visit_give_each_view_again(show, job):
    page = show(job)
    views = [what_is_shown(page)]
    for act in [
        lambda: page.pick("rank", "1"),
        lambda: page.click("#activities label", "All"),
        lambda: page.click(".frame", "Net_0"),
        lambda: page.click("#blame .row", "5"),
        lambda: page.click("#blame .header button", "Time"),
        lambda: page.press("/", "ge"),
    ]:
        act()
        views.append(what_is_shown(page))
        assert views[-1] != views[-2]
    page.wait_until(lambda: page.address().get("search") == "ge")
    assert page.address() == {
        **{"rank": "1", "activity": "all", "zoom": "Net_0", "select": "line:train.py:5"},
        **{"sort-blame": "time", "search": "ge"},
    }
    url = page.driver.current_url
    for view in reversed(views[:-1]):
        page.travel(-1)
        assert what_is_shown(page) == view
    page.travel(1)
    assert what_is_shown(page) == views[1]
    assert what_is_shown(page.visit(url)) == views[-1]


def test_arrow_keys_are_one_step_back_and_equal_names_stay_apart(show):
    run = synthetic.RunFile()
    for i, name in enumerate(["mm", "mm", "mm#2", "a&b=c %2F+é"]):
        run.kernel(name, [], 100 - i)
    page = show(run)
    page.press("k", Keys.ARROW_DOWN * 2)
    page.wait_until(lambda: page.address() == {"select": "kernel:mm#2"})
    page.travel(-1)
    assert page.address() == {}
    for time in ["99 ns", "98 ns", "97 ns"]:
        page.click("#kernels .row", time)
        assert page.visit(page.driver.current_url).figures()["time"] == time


def test_a_damaged_address_shows_the_usual_view(show):
    page = show(synthetic.small())
    usual = what_is_shown(page)
    for fragment in [
        "%&=&%E0%A4%A&&",
        "select=line:net.py:99&zoom=gone&zoom=stem&rank=7&phase=backward&activity=idle",
        "select=__proto__:x&by=constructor&activity=toString&sort-blame=-&sort-kernels=valueOf",
        "select=kernel:fused%230&span=-1-1e99&in=flame&rank=undefined&rank=0",
        "select=kernel:fused%239&span=2-1&zoom=stem%232",
    ]:
        page.go(fragment)
        assert what_is_shown(page) == usual, fragment
    page.go(zoom=["stem", "gone"], span="0-99")
    assert page.texts(".frame .clip")[:2] == ["All", "stem"] and "head" not in page.text("#flame")
    page.go(search="x" * 50_000)
    assert page.texts("#kernels .empty") == ["No kernel matches."]
    text = "<img src=x onerror=alert(1)>(["
    page.go(search=text, select=text, zoom=text, only=text)
    assert (page.query(), page.texts("img"), page.texts(KERNELS)) == (text, [], [])


def test_search_finds_every_name_that_the_profiler_shows(opblame, show):
    source = Path("examples/graph_break")
    events = json.loads((source / "trace.json").read_text())["traceEvents"]
    names = {event["name"] for event in events if re.match(r"graph_\d|aten::b?mm", event["name"])}
    assert len(names) == 10
    page = show(source)
    for name in names:
        page.go(search=name)
        expected = opblame.json("kernels", source, "--name", name)["kernels"]
        assert page.texts(KERNELS) == [kernel["name"] for kernel in expected] != []


def test_search_finds_a_signature_whole_or_shortened(show, job):
    page = show(job)
    for query in [synthetic.SIGNATURE, "vectorized_elementwise_kernel<…clamp_kernel…>", "relu"]:
        page.go(search=query)
        assert page.each(KERNELS, "e.title") == [synthetic.SIGNATURE]
        assert page.texts(LINES) == ["3"]
    page.go(search=synthetic.SIGNATURE, select=f"kernel:{synthetic.SIGNATURE}")
    assert page.texts("#detail .names code") == [synthetic.SIGNATURE]


def test_search_finds_the_name_under_which_a_kernel_ran(show):
    run = synthetic.small()
    gemm = [node["text"] for node in run.data["nodes"]].index("gemm")
    run.node("DEVICE_KERNEL", "sm90_xmma_gemm", [gemm], "run")
    page = show(run)
    page.search("sm90_xmma_gemm")
    page.press(Keys.ENTER)
    assert (page.texts(KERNELS), page.texts(".names code")) == (["gemm"], ["sm90_xmma_gemm"])


@in_both_browsers
def test_search_finds_a_graph_break_and_a_line(show):
    page = show("examples/graph_break")
    for query in ["graph break", "model.py:51"]:
        page.search(query)
        page.press(Keys.ENTER)
        assert page.texts(LINES) == ["51"]
        assert "Graph break: Call to `torch._dynamo.graph_break()`" in page.text("#detail")
        page.press(Keys.ESCAPE)
    page.search("model.py:5")
    assert page.texts("#blame [aria-selected]") == []
    page.press("2")
    assert (page.texts(LINES), page.texts(KERNELS)) == (["52"], ["cpp_fused_mul_0:1"])


def test_a_search_ends_when_something_else_is_chosen(show):
    page = show(synthetic.small())
    page.search("norm")
    page.press(Keys.ENTER)
    assert (page.texts(KERNELS), page.texts(LINES)) == (["fused", "tail"], ["2", "3", "4"])
    page.press(Keys.ARROW_DOWN)
    assert (page.query(), page.text("#detail h3 code")) == ("norm", "tail")
    for selector, text in [("#blame .row", "conv"), (".frame", "fused"), ("#detail .link", "")]:
        page.go(search="fused", select="kernel:fused", **{"in": "kernels"})
        page.click(selector, text)
        assert (page.query(), len(page.texts(KERNELS))) == ("", 4)


@in_both_browsers
def test_escape_and_backspace_do_the_same_everywhere(show):
    page = show(synthetic.small())
    for place in ["flame", "blame", "kernels", "by", "theme", "search"]:
        page.go(zoom=["stem", "block"], select="line:net.py:2", search="relu")
        page.evaluate("document.getElementById(arguments[0]).focus()", place)
        page.press(Keys.ESCAPE)
        assert page.address() == {"select": "line:net.py:2", "zoom": "block"}
        page.press(Keys.ESCAPE, Keys.BACKSPACE)
        assert page.address() == {"zoom": "stem"}
    page.press("/", "xy", Keys.BACKSPACE)
    assert (page.query(), page.address()["zoom"]) == ("x", "stem")
