"""Real PyTorch traces, against figures that were worked out without opblame."""

import json
from collections import Counter

import pytest

from tests.support.answers import costs

TRACES = [
    "bert_h100",
    "bert_mi300",
    "recsys_a100",
    "recsys_v100",
    "resnet_checkpoint",
    "sglang/replay",
]


@pytest.fixture(params=TRACES)
def trace(request, shared):
    """Its path, and its facts."""
    folder, name = shared / "traces/pytorch", request.param
    path = folder / ("sglang" if "/" in name else f"{name}.json.gz")
    return path, json.loads((folder / "facts.json").read_text())[name]


def test_totals_are_exact(opblame, trace):
    path, facts = trace
    response = opblame.json("kernels", path, "--top", 0)
    assert [int(response[f"{part}_ns"]) for part in ("total", "communication", "copy", "idle")] == [
        facts["compute_ns"],
        facts["communication_ns"],
        facts["memcpy_ns"] + facts["memset_ns"],
        facts["idle_ns"],
    ]
    collectives = opblame.json("kernels", path, "--top", 0, "--activity", "communication")
    kernels = response["kernels"] + collectives["kernels"]
    assert sum(int(kernel["run_count"]) for kernel in kernels) == facts["kernel_runs"]
    assert len({kernel["name"] for kernel in kernels}) == facts["kernel_names"]
    assert response["input"]["rank_count"] == 1


@pytest.mark.parametrize(
    ("by", "table"),
    [
        ("op", "op"),
        ("module", "module"),
        ("function", "frame"),
        ("phase", "phase"),
        ("range", "annotation"),
    ],
)
def test_origins_are_within_a_percent(opblame, trace, by, table):
    path, facts = trace
    found = Counter()
    for activity in ("compute", "communication"):
        response = opblame.json("blame", path, "--by", by, "--activity", activity, "--top", 0)
        if by != "module" or not response["ranges_are_modules"]:
            found.update(costs(response))
    del found["(top level)"]
    if by == "range":  # The oracle gives recomputation no range, and we that of the first call.
        found.subtract(costs(opblame.json("blame", path, "--by", by, "--phase", "recompute")))
    expected = facts[f"by_{table}"]
    assert {origin: found[origin] for origin in expected} == pytest.approx(expected, rel=0.01)
    assert found.total() == pytest.approx(facts["attributable_ns"][table], rel=0.01)


def test_an_eager_resnet_on_a_cpu_has_modules_and_functions(opblame, shared):
    run = shared / "faults/pytorch/resnet-eager/run"
    for by in ("line", "module"):
        response = opblame.json("blame", run, "--by", by, "--top", 0)
        assert (response["unattributed_ns"], response["input"]["notes"]) == ("0", [])
    convolutions = opblame.json("blame", run, "--by", "class", "--phase", "backward")
    by_operator = costs(opblame.json("blame", run))
    assert costs(convolutions)["Conv2d"] == pytest.approx(
        by_operator["aten::convolution_backward"], rel=0.02
    )
    assert sum(origin.count("Conv2d") for origin in costs(response)) == 20


def test_eager_work_counts_beside_compiled_work(opblame, shared):
    run = shared / "faults/pytorch/half-compiled/run"
    response = opblame.json("blame", run, "--strict")
    assert int(response["total_ns"]) + int(response["idle_ns"]) == pytest.approx(249e6, rel=0.015)
    # The sums of these events' durations in the trace.
    assert costs(response)["aten::conv2d"] == 38_695_305
    assert costs(response)["aten::convolution_backward"] == 81_266_829
    by_line = costs(opblame.json("blame", run, "--by", "line"))
    assert max(by_line, key=by_line.get) == "record.py(30): forward"
    lines = [ns for origin, ns in by_line.items() if origin.rpartition(":")[2].isdigit()]
    assert sum(lines) == pytest.approx(2.05e6, rel=0.01)


def test_a_compiled_optimizer_has_its_phase(opblame, shared):
    run = shared / "faults/pytorch/compiled-adamw/run"
    assert costs(opblame.json("blame", run, "--by", "phase"))["optimizer"] == pytest.approx(
        47.4e6, rel=0.01
    )
