"""A run's page says what `summary`, `blame` and `kernels` say, under every filter."""

import itertools
import re
from collections import Counter

import pytest

from tests.e2e.pictures import synthetic
from tests.e2e.pictures.browsers import in_both_browsers
from tests.e2e.pictures.words import cells_of, duration
from tests.e2e.pytorch.writer import Trace

KINDS = ["line", "operator", "module", "type", "class", "range"]
PARTS = ["compute_ns", "exposed_communication_ns", "exposed_copy_ns", "idle_ns"]
ROWS_IN_VIEW = 8


def options_for(filters):
    return [f"--{name}={value}" for name, value in filters.items() if value != ""]


def name_of(entry):
    is_place = entry["is_function"] or entry["origin"].rpartition(":")[2].isdigit()
    return entry["origin"].rpartition("/")[2] if is_place else entry["origin"]


def check_rows(shown, expected):
    """Both are lists of tuples that start with a time. Ties may come in any order."""
    assert len(shown) >= min(len(expected), ROWS_IN_VIEW)
    assert not Counter(shown) - Counter(expected)
    times = [[row[0].lstrip("~") for row in rows] for rows in (shown, expected)]
    assert times[0] == times[1][: len(shown)]


def check_blame(opblame, page, source, by, **filters):
    page.go(by=by, **filters, **{"sort-blame": "time"})
    options = ["--by", "op" if by == "operator" else by, *options_for(filters)]
    response = opblame.json("blame", source, *options)
    entries = [entry for entry in response["entries"] if int(entry["estimated_ns"])]
    if page.evaluate("document.getElementById('by').value") != by:
        assert entries == []
        return
    noun = page.texts("#by option:checked")[0].title()
    rows = [row for row in page.table("#blame") if row["Time"].lstrip("~") not in ("", "0 ns")]
    headings = ["Time", "FLOP/s", "Bytes/s", "Of peak", noun]
    check_rows(
        [tuple(row.get(heading, "") for heading in headings) for row in rows],
        [(*cells_of(entry).values(), name_of(entry)) for entry in entries],
    )
    lost = int(response["unattributed_ns"])
    assert re.findall(r"[^ ]+ \w+ is unattributed", page.text("#blame-status")) == (
        [f"{duration(lost)} is unattributed"] if lost else []
    )
    assert page.figures()["time"] == duration(response["total_ns"])


def check_kernels(opblame, page, source, **filters):
    response = opblame.json("kernels", source, *options_for(filters))
    if filters.get("activity") != "idle":
        count = f"{int(response['kernel_count']):,}"
        assert page.text("#kernel-status") == f"{count} · {duration(response['total_ns'])}"
    names = page.each("#kernels .row code[title]:first-child", "e.title")
    rows = zip(page.table("#kernels"), names, strict=False)
    shown = [
        (row["Time"].lstrip("~"), row.get("Runs", "1"), name)
        for row, name in rows
        if row["Time"] and row["Role"] != "idle"
    ]
    ran = [kernel for kernel in response["kernels"] if int(kernel["run_count"])]
    check_rows(
        shown, [(duration(k["total_ns"]), f"{int(k['run_count']):,}", k["name"]) for k in ran]
    )


def check_summary(opblame, page, source, **filters):
    response = opblame.json("summary", source, *options_for(filters))
    assert f"takes {duration(response['step']['wall_ns'])}" in page.text("#step h2")
    parts = [part for part in PARTS if int(response["step"][part])]
    table = page.table("#step")
    assert [row["Time"] for row in table] == [duration(response["step"][part]) for part in parts]
    for phase in response["phases"] if len(response["phases"]) > 1 else []:
        name = phase["phase"].removeprefix("PHASE_").replace("UNSPECIFIED", "other").title()
        times = [int(phase["time"][part]) for part in parts]
        assert [row.get(name, "") for row in table] == [duration(n) if n else "" for n in times]
    for row, entry in zip(page.table("#top"), response["entries"], strict=True):
        assert name_of(entry) in row.values()
        assert {heading: row.get(heading, "") for heading in cells_of(entry)} == cells_of(entry)
    sentences = [at[part] for at in response["findings"] for part in ("message", "advice")]
    assert page.texts("#findings li p") == sentences


def test_every_filter_of_a_job(opblame, show, job):
    page = show(job)
    activities = ["compute", "communication", "copy", "idle", "all"]
    phases = ["", "forward", "backward", "optimizer"]
    # The ranks and kinds take turns, since all combinations would take many times as long.
    turns = zip(itertools.cycle(["", 2, "", 1]), itertools.cycle(["line", *KINDS]))
    for (phase, activity), (rank, by) in zip(
        itertools.product(phases, activities), turns, strict=False
    ):
        filters = {"activity": activity, "phase": phase, "rank": rank}
        check_blame(opblame, page, job, by, **filters)
        check_kernels(opblame, page, job, **filters)
    for rank in ["", 0, 2]:
        page.go(rank=rank)
        check_summary(opblame, page, job, rank=rank)


@pytest.mark.parametrize("example", ["ascend", "eager", "graph_break", "jax"])
def test_real_recordings(opblame, show, example):
    source = f"examples/{example}"
    page = show(source)
    check_summary(opblame, page, source)
    check_kernels(opblame, page, source)
    for by in KINDS:
        check_blame(opblame, page, source, by)


def test_a_shared_kernel_is_split_on_each_rank(show):
    run = synthetic.small()
    fused = next(node for node in run.data["nodes"] if node["text"] == "fused")
    fused["timings"].append({"run_count": 1, "total_ns": 90_000, "rank": 5})
    page = show(run)
    assert page.texts("#blame .row b")[1:] == ["~460 µs", "~480 µs", "100 µs"]
    page.pick("rank", "5")
    assert page.texts("#blame .row b")[1:] == ["~60.0 µs", "~30.0 µs"]


@in_both_browsers
def test_the_controls_filter(show, job):
    """The figures are those that synthetic.job plants."""
    page = show(job)
    assert page.texts("#activities b")[:3] == ["141 ms", "25.2 ms", "2.40 ms"]
    page.pick("rank", "2")
    page.pick("phase", "Forward")
    page.click("#blame .row", "5")
    assert page.figures() == {
        **{"time": "16.0 ms", "share": "99.8%", "FLOPs": "6.60 T", "FLOP/s": "412 T"},
        **{"moved": "2.00 GiB", "bytes/s": "134 G", "of the compute peak": "42%"},
    }
    page.click("#activities label", "Communication")
    assert page.texts("#kernels .empty") == ["No kernel under these filters."]
    assert "It has no time under these filters." in page.text("#detail")
    page.pick("phase", "Backward")
    assert page.text("#kernel-status") == "1 · 400 µs"


def test_a_finding_leads_to_its_place(show, job):
    page = show(job)
    assert page.table("#waits [aria-label=Ranks]")[0]["Behind"].endswith("ms in train.py:4")
    page.click("#findings .link", "train.py:4")
    expected = {"activity": "idle", "rank": "2", "by": "line", "select": "line:train.py:4"}
    assert page.address() == expected
    assert page.texts("#blame [aria-selected=true] .number") == ["4"]
    assert abs(page.each("#panes", "e.getBoundingClientRect().top")[0]) < 1
    page.click("#step .link", "Show all ranks")
    assert page.address() == {"by": "line"}


def test_a_large_job_offers_some_ranks_and_says_so(show):
    run = synthetic.RunFile()
    timings = [{"run_count": 1, "total_ns": 1000 + 9000 * (r == 99), "rank": r} for r in range(100)]
    run.node("KERNEL", "k", timings=timings)
    page = show(run)
    assert page.texts("#rank option") == ["All", *map(str, range(63)), "99"]
    assert "All 100 ranks are counted, and 64 can be chosen" in page.text(".notes")
    assert page.figures()["time"] == "109 µs"


def test_ranges_that_stand_for_modules_are_named_so(show, tmp_path):
    trace = Trace()
    with trace.range("attention"):
        trace.op("aten::mm", 10)
    page = show(trace.save(tmp_path / "trace.json"))
    assert "its ranges stand for them" in page.text(".notes")


def test_one_models_page_has_no_summary_of_all(show):
    run = synthetic.RunFile()
    for model, ns in [("a", 5), ("b", 7)]:
        run.kernel("k", [run.operator("op", model=model)], ns, model=model)
    page = show(run, "--model", "a")
    assert (page.texts("#step"), page.figures()["time"]) == ([], "5 ns")
    assert "the page of one model has none" in page.text(".notes")


def test_given_peaks_and_steps_count(show, job):
    """Rank 2's forward matmul does 412 TFLOP/s, and computes for 12.71 ms in each of four steps."""
    page = show(job, "--rank", 2, "--peak", "f16=824", "--steps", 2)
    assert page.table("#step")[0]["Time"] == "25.4 ms"
    page.pick("phase", "Forward")
    page.click("#blame .row", "5")
    assert page.figures()["of the compute peak"] == "50%"
