"""Synthetic traces in traces/, each with one trait of real ones."""

from pathlib import Path

import pytest

from tests.support.answers import costs, problems, reasons

TRACES = Path("tests/e2e/pytorch/traces")
NET = {"Net_0": 20, "Net_0/Linear_0": 300, "Net_0/Linear_1": 100}


def in_ns(times_us):
    return {origin: us * 1000 for origin, us in times_us.items()}


@pytest.mark.parametrize(
    ("case", "options", "expected_us"),
    [
        ("eager_stack", "--by module", NET),
        ("eager_stack", "--by class", {"Net": 20, "Linear": 400}),
        ("eager_stack", "--by type", {"aten::linear": 400, "aten::relu": 20}),
        ("eager_stack", "--by function", {"net.py(8): forward": 400, "net.py(20): squash": 20}),
        ("eager_stack", "--by function --library net.py", {"run.py(3): main": 420}),
        ("annotations", "--by module", {"region_attention": 300, "region_mlp": 100}),
        ("annotations", "--by range", {"region_attention": 300, "region_mlp": 100}),
        ("backward", "--by phase", {"forward": 400, "backward": 800, "optimizer": 50}),
        (
            "backward",
            "--by module",
            {"Net_0/Linear_0": 900, "Net_0/Linear_1": 300, "(top level)": 50},
        ),
        (
            "backward",
            "--by module --phase backward",
            {"Net_0/Linear_0": 600, "Net_0/Linear_1": 200},
        ),
        ("custom_function", "", {"FusedAttention": 300, "FusedAttentionBackward": 700}),
        ("external_id_is_correlation", "", {"aten::mm": 300, "aten::relu": 20}),
        ("graph_replay", "", {"aten::linear": 400, "aten::relu": 20}),
        ("graph_replay", "--by module", NET),
        ("memcpy", "", {"aten::mm": 100}),
        ("memcpy", "--activity copy", {"aten::copy_": 850, "aten::zero_": 50}),
        ("quoted_metadata", "", {"aten::mm": 100}),
        ("merged_ranks", "--rank 0", {"aten::mm": 300}),
        ("merged_ranks", "--rank 1", {"aten::relu": 20}),
        ("two_windows", "", {"aten::linear": 1100, "aten::relu": 40}),
    ],
)
def test_all_time_goes_to_its_origin(opblame, case, options, expected_us):
    response = opblame.json("blame", TRACES / case, *options.split())
    assert costs(response) == in_ns(expected_us)
    assert int(response["total_ns"]) == 1000 * sum(expected_us.values())


def test_a_function_does_not_pose_as_its_first_line(opblame):
    response = opblame.json("blame", TRACES / "eager_stack", "--by", "line")
    assert response["by"] == "BLAME_BY_FUNCTION"
    assert response["entries"][0]["source"] == {"file": "net.py", "line": 8}
    text = opblame.text("blame", TRACES / "eager_stack", "--by", "line")
    assert "each row is a whole function" in text and "net.py:8" not in text


def test_advice_fits_the_input(opblame):
    assert opblame.json("blame", TRACES / "eager_stack")["input"]["notes"] == []
    [note] = opblame.json("blame", TRACES / "custom_function")["input"]["notes"]
    assert "with_stack=True" in note and "TORCH_TRACE" not in note


@pytest.mark.parametrize("path", sorted(TRACES.glob("broken_json/*")), ids=lambda path: path.stem)
def test_broken_json_costs_only_the_broken_member(opblame, path):
    response = opblame.json("blame", path)
    expected_ns = 400_000 if path.stem == "zero_time" else 420_000
    assert (int(response["total_ns"]), reasons(response)) == (expected_ns, {})
    if path.stem not in ("empty_value", "zero_time"):
        assert costs(opblame.json("blame", path, "--by", "module")) == in_ns(NET)


def test_dropped_kernels_are_counted(opblame):
    response = opblame.json("kernels", TRACES / "dropped_kernels", "--strict", status=1)
    assert (response["total_ns"], problems(response)) == ("400000", {"dropped_kernels": 6})
    assert response["problems"][0]["message"].startswith("6 of 10 launches have no kernel")


def test_work_of_an_earlier_step_is_named(opblame):
    response = opblame.json("blame", TRACES / "earlier_step")
    assert (response["total_ns"], reasons(response)) == ("600000", {"before_recording": 300_000})
    for command in ("blame", "kernels"):
        assert "launched before recording began" in opblame.text(command, TRACES / "earlier_step")


def test_host_time_is_not_device_time(opblame):
    response = opblame.json("kernels", TRACES / "host_time_as_kernels", "--strict", status=1)
    assert (response["total_ns"], problems(response)) == ("0", {"no_gpu_time": 1})


def test_copies_are_named_beside_the_total(opblame):
    for command in ("blame", "kernels"):
        assert opblame.json(command, TRACES / "memcpy")["copy_ns"] == "900000"
        assert "Not in it: 900 µs of copies" in opblame.text(command, TRACES / "memcpy")


@pytest.mark.parametrize(
    ("case", "count"), [("merged_ranks", 2), ("two_windows", 1), ("graph_replay", 1)]
)
def test_ranks_are_processes(opblame, case, count):
    response = opblame.json("kernels", TRACES / case)
    assert (response["input"]["rank_count"], response["stragglers"]) == (count, [])


def test_a_replay_without_its_capture_asks_for_it(opblame):
    response = opblame.json("blame", TRACES / "graph_replay/replay.json")
    assert reasons(response) == {"graph_replay": 420_000}
    assert any("a trace of their capture" in note for note in response["input"]["notes"])
