"""Activities, steps, ranks and stacks, on traces that each test writes."""

import json

import pytest

from tests.e2e.pytorch.writer import Trace
from tests.support.answers import costs, problems, reasons


def test_overlap_counts_once_in_wall_time_and_whole_in_each_activity(opblame, tmp_path):
    trace = Trace().op("aten::mm", 100, start=2000)
    trace.op("c10d::allreduce_", 100, "ncclDevKernel_Generic", start=2050, stream=8)
    trace.op("aten::copy_", 40, "Memcpy HtoD", "gpu_memcpy", start=2140, stream=9)
    path = trace.op("aten::mm", 10, start=2200).save(tmp_path / "t.json")
    totals = {"compute": 110, "communication": 100, "copy": 40, "idle": 20, "all": 270}
    for command in ("kernels", "blame"):
        for activity, us in totals.items():
            response = opblame.json(command, path, "--activity", activity)
            assert int(response["total_ns"]) == us * 1000
            assert (response["communication_ns"], response["copy_ns"]) == ("100000", "40000")
    [rank] = json.loads(opblame.text("save", path))["ranks"]
    parts = ["busy_compute_ns", "exposed_communication_ns", "exposed_copy_ns", "idle_ns"]
    assert [int(rank[part]) // 1000 for part in parts] == [110, 50, 30, 20]


@pytest.mark.parametrize(
    ("name_of_step", "options", "expected"),
    [
        ("ProfilerStep#{}", [], ("3", "MARKS")),
        ("iteration", [], ("3", "REPEATS")),
        ("iteration", ["--steps", 6], ("6", "USER")),
        (None, [], ("1", "WHOLE_PROFILE")),
    ],
)
def test_layers_are_not_steps(opblame, tmp_path, name_of_step, options, expected):
    trace = Trace()
    for step in range(3):
        with trace.range(name_of_step.format(step)) if name_of_step else trace.frame("a.py(1): f"):
            for _ in range(12):
                trace.op("aten::mm", 10)
    found = opblame.json("blame", trace.save(tmp_path / "t.json"), *options)["input"]
    assert (found["step_count"], found["step_source"].removeprefix("STEP_SOURCE_")) == expected


def test_ranks_keep_the_jobs_numbers(opblame, tmp_path):
    for name, rank in (("a", 12), ("b", 5)):
        Trace(rank=rank).op("aten::mm", rank).save(tmp_path / f"{name}.json")
    for rank in (5, 12):
        assert opblame.json("kernels", tmp_path, "--rank", rank)["total_ns"] == f"{rank}000"


def test_like_layers_fold_in_the_table_and_not_in_json(opblame, tmp_path):
    trace = Trace()
    with trace.module("Net_0"):
        for layer in range(5):
            with trace.module(f"Block_{layer}"), trace.module(f"Linear_{layer}"):
                trace.op("aten::linear", 20)
    path = trace.save(tmp_path / "t.json")
    expected = {f"Net_0/Block_{layer}/Linear_{layer}": 20_000 for layer in range(5)}
    assert costs(opblame.json("blame", path, "--by", "module")) == expected
    text = opblame.text("blame", path, "--by", "module")
    assert "100 µs  100.0%    Block_0 ×5" in text and "Block_1" not in text


def test_a_long_kernel_name_is_short_in_the_table_and_whole_in_json(opblame, tmp_path):
    name = "void at::native::(anonymous namespace)::softmax_warp<float, float, 9>(float*, int)"
    path = Trace().op("aten::softmax", 5, name).save(tmp_path / "t.json")
    assert opblame.json("kernels", path)["kernels"][0]["name"] == name
    assert "  softmax_warp<…>  " in opblame.text("kernels", path)


def test_frameworks_and_named_libraries_are_not_the_users(opblame, tmp_path):
    trace = Trace()
    with trace.frame("threading.py(900): run"):
        trace.op("aten::add", 1)
        with (
            trace.frame("transformers/models/bert.py(5): forward"),
            trace.frame("aiter/gemm.py(7): mm"),
            trace.frame("torch/_ops.py(9): __call__"),
        ):
            trace.op("aiter::gemm", 10)
    path = trace.save(tmp_path / "t.json")
    assert costs(opblame.json("blame", path, "--by=function")) == {"aiter/gemm.py(7): mm": 10_000}
    response = opblame.json("blame", path, "--by=function", "--library", "aiter")
    assert costs(response) == {"transformers/models/bert.py(5): forward": 10_000}
    assert sum(reasons(response).values()) == 1000


def test_shapes_are_kept(opblame, tmp_path):
    shapes = {"Input Dims": [[8, 16], [16, 4]], "Input type": ["c10::BFloat16"] * 2}
    path = Trace().op("aten::mm", 5, **shapes).save(tmp_path / "t.json")
    assert "bf16[8,16], bf16[16,4]" in opblame.text("why", "k", path)


def test_ids_may_be_written_as_floats(opblame, tmp_path):
    path = Trace().op("aten::mm", 5).save(tmp_path / "t.json")
    path.write_text(json.dumps(json.loads(path.read_text(), parse_int=float)))
    assert costs(opblame.json("blame", path, "--strict")) == {"aten::mm": 5000}


def test_an_empty_trace_says_so(opblame, tmp_path):
    response = opblame.json("blame", Trace().save(tmp_path / "t.json"), "--strict", status=1)
    assert problems(response) == {"empty_trace": 1}


def test_on_a_cpu_outermost_operators_are_kernels_and_the_rest_is_idle(opblame, tmp_path):
    trace = Trace()
    for name, start, us in [("aten::linear", 10, 50), ("aten::addmm", 20, 30), ("Mine", 90, 10)]:
        trace.add("cpu_op", name, start, us, (1, 1))
    response = opblame.json("blame", trace.save(tmp_path / "t.json"))
    assert costs(response) == {"aten::linear": 50_000, "Mine": 10_000}
    assert response["idle_ns"] == "30000"


@pytest.mark.parametrize("step_count", [1, 3])
def test_a_step_of_training_has_an_update(opblame, tmp_path, step_count):
    trace = Trace()
    for _ in range(step_count):
        for _ in range(8):
            with trace.module("LSTMCell_0"):
                trace.op("aten::lstm_cell", 10)
                trace.now += 100
        with trace.range("Optimizer.step#SGD.step"):
            trace.op("aten::add_", 1)
    found = opblame.json("blame", trace.save(tmp_path / "t.json"))["input"]
    assert int(found["step_count"]) == step_count


@pytest.mark.parametrize(("inner_us", "expected"), [(80, "aten::linear"), (5, "forward")])
def test_on_a_cpu_a_wrapper_does_not_hide_its_operators(opblame, tmp_path, inner_us, expected):
    trace = Trace()
    trace.add("cpu_op", "forward", 10, 100, (1, 1))
    trace.add("cpu_op", "aten::linear", 20, inner_us, (1, 1))
    assert list(costs(opblame.json("blame", trace.save(tmp_path / "t.json")))) == [expected]


def test_a_gpu_trace_cut_before_its_kernels_has_no_times(opblame, tmp_path):
    trace = Trace().op("aten::mm", 5)
    trace.header["deviceProperties"] = [{"name": "Toy GPU"}]
    trace.events.sort(key=lambda event: event["cat"])
    path = trace.save(tmp_path / "t.json")
    path.write_text(path.read_text().partition("cuda_runtime")[0])
    assert opblame.json("kernels", path)["total_ns"] == "0"


def test_pytorch_1_9_has_calling_lines(opblame, tmp_path):
    trace = Trace()
    stack = {"Call stack": "torch/nn/functional.py(1847): linear;net.py(12): forward;a.py(3): f"}
    trace.add("Operator", "aten::linear", 10, 20, (1, "1"), **stack)
    trace.add("Runtime", "cudaLaunchKernel", 15, 5, (1, "1"), correlation=1)
    trace.add("Kernel", "gemm", 40, 7, (0, "stream 7"), correlation=1)
    path = trace.save(tmp_path / "t.json")
    assert costs(opblame.json("blame", path, "--by", "line")) == {"net.py:12": 7000}


def capture(trace, *operators):
    with trace.span("cuda_runtime", "cudaStreamBeginCapture"):
        pass
    for name in operators:
        trace.op(name, 1).events.pop()
    with trace.span("cuda_runtime", "cudaStreamEndCapture"):
        return trace


def replay(trace, *kernels):
    correlation = next(trace.ids)
    with trace.span("cuda_runtime", "cudaGraphLaunch", correlation=correlation):
        for name in kernels:
            trace.now += 10
            trace.add("kernel", name, trace.now, 10, (0, 7), correlation=correlation)
    return trace


def test_a_capture_that_warms_up_its_graph_is_no_rank(opblame, tmp_path):
    replay(capture(Trace(pid=1), "aten::mm"), "gemm").save(tmp_path / "capture.json")
    replay(Trace(pid=2), "gemm").save(tmp_path / "replay.json")
    assert costs(opblame.json("blame", tmp_path)) == {"aten::mm": 10_000}


def test_a_rank_that_only_captures_is_kept(opblame, tmp_path):
    replay(Trace(rank=0), "gemm").save(tmp_path / "0.json")
    capture(Trace(rank=1).op("aten::add", 5), "aten::mm").save(tmp_path / "1.json")
    assert costs(opblame.json("blame", tmp_path, "--rank", 1)) == {"aten::add": 5000}


def test_one_capture_does_not_explain_two_graphs(opblame, tmp_path):
    capture(Trace(), "aten::mm").save(tmp_path / "capture.json")
    replay(replay(Trace(), "gemm"), "adam").save(tmp_path / "replay.json")
    assert reasons(opblame.json("blame", tmp_path)) == {"graph_replay": 20_000}
