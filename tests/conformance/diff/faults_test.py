"""Diffs that 1.0.0 got wrong, and real pairs, against the figures that come with them."""

import json

import pytest


@pytest.fixture
def diff(opblame, shared):
    def run(case, before, after, *options, status=0):
        folder = shared / "faults" / case
        return opblame.json("diff", folder / before, folder / after, *options, status=status)

    return run


def step_us(response):
    return [int(response[side]["step_ns"]) / 1000 for side in ("before", "after")]


def rows_us(response):
    return {
        cost["origin"]: (int(cost["before_ns"]) / 1000, int(cost["after_ns"]) / 1000)
        for cost in response["costs"]
    }


def notable(response):
    return [cost for cost in response["costs"] + response["other_costs"] if cost["notable"]]


TOYS = ("before.json", "after.json")


def test_layers_are_no_steps(diff):
    assert step_us(diff("kineto/layers-as-steps", *TOYS)) == [2050, 3250]


def test_kernels_are_not_paired_by_order(diff):
    response = diff("kineto/mispaired-kernels", *TOYS, "--fail-slower", 20)
    assert rows_us(response) == {"aten::conv2d": (602, 602)}
    assert response["timing_changes"] == []


def test_work_that_moved_into_a_graph_still_counts(diff):
    response = diff("kineto/moved-into-graph", *TOYS)
    assert step_us(response) == [420, 820]
    moved = response["unattributed"]
    assert (int(moved["after_ns"]), moved["cause_kind"]) == (800_000, "CAUSE_KIND_CAPTURE")


def test_two_chips(diff, opblame, shared):
    rows = rows_us(diff("kineto/two-chips", "a.json", "b.json", "--by", "module"))
    assert (rows["Net_0/Linear_0"], rows["Net_0/Linear_1"]) == ((300, 900), (100, 100))
    folder = shared / "faults/kineto/two-chips"
    text = opblame.run("diff", folder / "a.json", folder / "b.json").stdout
    assert all(word in text for word in ("Chip A", "Chip B", "Linear_0"))


def test_eager_code_that_is_slower_fails_the_gate(diff):
    response = diff("kineto/eager-slower", *TOYS, "--fail-slower", 20, status=1)
    assert rows_us(response)["aten::linear"] == (400, 1200)
    assert response["costs"][0]["module"] == "Net_0/Linear_0"


@pytest.mark.parametrize(("after", "ms"), [("brk", 12.66), ("disable", 86.45), ("eager", 35.76)])
def test_a_graph_break_gives_the_real_step(diff, after, ms):
    response = diff("pytorch/diff-graph-break", "base", after, status=1)
    steps = [int(response[side]["step"]["wall_ns"]) / 1e6 for side in ("before", "after")]
    assert steps == pytest.approx([12.96, ms], rel=0.005)
    first = response["unattributed"] if after == "disable" else notable(response)[0]
    assert (
        first["cause_kind"] == f"CAUSE_KIND_{'COMPILATION' if after == 'eager' else 'GRAPH_BREAK'}"
    )


def test_a_wider_layer_has_its_module_and_shapes(diff):
    first = diff("pytorch/diff-timing", "base", "wide")["costs"][0]
    assert (first["significant"], first["module"]) == (True, "layers/1/mlp/up")
    assert "f32[128,512]" in first["before_detail"]
    assert "f32[128,2048]" in first["after_detail"]


def test_float64_and_a_new_copy_are_on_their_lines(diff):
    (group,) = diff("pytorch/diff-timing", "base", "f64", status=1)["groups"]
    assert "now includes double (line 29)" in group["sentence"]
    response = diff("pytorch/diff-timing", "base", "contig", status=1)
    assert [cost["source"]["line"] for cost in notable(response)] == [16]
    assert {change["kind"] for change in response["changes"]} == {"CHANGE_KIND_ADDED"}


@pytest.mark.parametrize(
    ("case", "before", "after"),
    [
        ("pytorch/diff-timing", "base", "base2"),
        ("pytorch/diff-timing", "base", "../same-folder/warm1"),
        ("pytorch/diff-timing", "base", "../same-folder/twice_shift"),
        ("pytorch/diff-timing", "base", "base2/trace.json.gz"),
        ("pytorch/gpt2-tied-train", "run", "run_nonlazy"),
    ],
)
def test_a_rerun_is_no_change(diff, case, before, after):
    assert notable(diff(case, before, after, "--fail-slower", 20)) == []


@pytest.mark.parametrize(
    ("case", "before", "after"),
    [
        ("pytorch/gpt2-tied-train", "run", "run_nonlazy"),
        ("xla/never-ran-false-diff", "first.xplane.pb", "second.xplane.pb"),
        ("xla/never-ran-false-diff", "matmul.hlo.txt", "first.xplane.pb"),
        ("xla/scope-false-diff", "before.hlo.txt", "after.hlo.txt"),
        ("xla/small-loop", "fori.hlo.txt", "fori.xplane.pb"),
        ("xla/argument-as-operator", "jax072.xplane.pb", "jax090.xplane.pb"),
        ("xla/argument-as-operator", "jax072.hlo.txt", "jax072.xplane.pb"),
    ],
)
def test_no_false_change_of_fusion(diff, opblame, shared, tmp_path, case, before, after):
    assert diff(case, before, after)["changes"] == diff(case, after, before)["changes"] == []
    if after == "jax090.xplane.pb":
        return  # A lock cannot tell an argument from an operation.
    lock = tmp_path / "fusion.lock"
    lock.write_text(opblame.run("lock", shared / "faults" / case / before).stdout)
    assert diff(case, lock, after)["changes"] == []


@pytest.mark.parametrize("names", [("bert_h100", "bert_mi300"), ("recsys_a100", "recsys_v100")])
def test_real_pairs_agree_with_their_facts(opblame, shared, names):
    folder = shared / "traces/pytorch"
    facts = [json.loads((folder / "facts.json").read_text())[name] for name in names]
    response = opblame.json("diff", *(folder / f"{name}.json.gz" for name in names))
    for side, known in zip(("before", "after"), facts, strict=True):
        early_ns = int(response[side]["input"]["before_recording_ns"])
        assert early_ns <= known["no_launch_ns"]
        assert int(response[side]["step_count"]) == known["steps"]
        step_ns = int(response[side]["step_ns"])
        assert step_ns == pytest.approx((known["compute_ns"] - early_ns) / known["steps"], rel=1e-3)
        rows = [*response["costs"], response["unattributed"]]
        assert sum(int(row[f"{side}_ns"]) for row in rows) == step_ns
    if names[0] == "bert_h100":
        expected = {
            op: tuple(known["by_op"][op] / 1000 for known in facts)
            for op in ("aten::linear", "aten::layer_norm")
        }
        assert {op: rows_us(response)[op] for op in expected} == expected
        # GELU's two kernels differ only in the part of their names that is not shown.
        text = opblame.text("diff", *(folder / f"{name}.json.gz" for name in names))
        assert "another variant of vectorized_elementwise_kernel<" in text
