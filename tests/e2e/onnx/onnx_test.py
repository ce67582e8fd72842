"""SYNTHETIC profiles of ONNX Runtime, and of TensorRT with an ONNX model beside them."""

import json
import resource
import subprocess

import pytest

from tests.e2e.onnx import writer
from tests.support.answers import by_line, costs, problems, times

# A matmul weighs 100, and an addition and a ReLU 1 each. The reshape is for their kernel.
LINES = pytest.approx({10: 1_111_000, 11: 11_000, 12: 50_000}, abs=2)


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "in"
    folder.mkdir()
    for name, data in writer.models().items():
        (folder / name).write_bytes(data)
    (folder / "profile.json").write_bytes(writer.profile(writer.KERNELS, 1))
    return folder


def members(answer):
    return {at["name"]: at["members"] for at in answer["kernels"]}


def test_three_files_give_members_modules_and_lines(opblame, folder):
    assert members(opblame.json("kernels", folder, "--strict")) == {
        "fused /up/MatMul": ["/up/MatMul", "/up/Add", "/act/Relu"],
        "gemm_input_reshape": [],
        "/wave/Sin": ["/wave/Sin"],
    }
    assert by_line(opblame.json("blame", folder, "--by", "line")) == LINES
    modules = costs(opblame.json("blame", folder, "--by", "module"))
    assert modules == pytest.approx({"up": 1_111_000, "act": 11_000, "wave": 50_000}, abs=2)
    assert "[fusion, inferred]" in opblame.text("why", "net.py:11", folder)


def test_a_profile_alone_says_which_files_would_give_more(opblame, folder):
    path = folder / "profile.json"
    types = costs(opblame.json("blame", path, "--by", "type"))
    assert types == {"FusedGemm": 1_020_000, "Sin": 50_000}
    text = opblame.text("kernels", path)
    assert "optimized_model_filepath" in text and "original .onnx" in text
    assert "only a model" in opblame.error("kernels", folder / "net.onnx")


@pytest.mark.parametrize("threads", [1, 3])
def test_a_step_is_one_warm_run(opblame, folder, threads):
    (folder / "profile.json").write_bytes(writer.profile(writer.KERNELS, 6, 50, threads))
    summary = opblame.json("summary", folder)
    assert (summary["step_count"], summary["step"]["wall_ns"]) == ("5", "1172000")
    assert opblame.json("kernels", folder)["total_ns"] == str(55 * 1_172_000)


def test_loops_within_loops_count_once(opblame, tmp_path):
    runs = [("a", "Sin", 2, 3), ("a", "Sin", 6, 3), ("in", "Loop", 1, 9), ("out", "Loop", 0, 20)]
    events = [
        {"cat": "Node", "name": f"{name}_kernel_time", "ts": ts, "dur": us, "args": {"op_name": op}}
        for name, op, ts, us in runs
    ]
    (tmp_path / "profile.json").write_text(json.dumps(events))
    answer = opblame.json("kernels", tmp_path / "profile.json")
    assert times(answer) == {"a": 6000, "in": 3000, "out": 11_000}
    assert sorted(at["run_count"] for at in answer["kernels"]) == ["1", "1", "2"]


def test_two_profiles_are_not_added_up(opblame, folder):
    (folder / "later.json").write_bytes(writer.profile(writer.KERNELS, 2))
    assert "two recordings" in opblame.error("kernels", folder)


def test_another_sessions_optimised_model_is_not_used(opblame, folder):
    kernels = [("other", "Gemm", 9), *writer.KERNELS[2:]]
    (folder / "profile.json").write_bytes(writer.profile(kernels, 1))
    answer = opblame.json("kernels", folder)
    assert members(answer)["other"] == [] and set(problems(answer)) == {"unknown_layer"}


def test_a_model_that_was_cut_off_is_named(opblame, folder):
    (folder / "net.onnx").write_bytes(writer.models()["net.onnx"][:500])
    assert "net.onnx" in opblame.run("kernels", folder, "--strict", status=1).stderr


def test_weights_are_not_loaded(opblame, folder):
    size = 2**31 + 5
    tensor_head = writer.field(8, "big") + writer.varint(9 << 3 | 2) + writer.varint(size)
    tensor = writer.varint(5 << 3 | 2) + writer.varint(len(tensor_head) + size) + tensor_head
    graph = writer.varint(7 << 3 | 2) + writer.varint(len(tensor) + size) + tensor
    with (folder / "net.onnx").open("wb") as file:
        file.write(graph)
        file.seek(size, 1)  # A hole, which takes no room.
        file.write(writer.models()["net.onnx"])
    with opblame.start("blame", folder, "--by=line", "--json", stdout=subprocess.PIPE) as process:
        assert by_line(json.load(process.stdout)) == LINES
    assert resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss < 1_000_000  # In KiB.


@pytest.mark.parametrize("first", ["up.weight", "/up/MatMul"])
def test_tensorrt_gets_lines_and_its_ranges_their_nodes(opblame, folder, tmp_path, first):
    name = f"{{ForeignNode[{first}.../act/Relu]}}"
    layers = [{"count": 1}, {"name": name, "timeMs": 1.02}, {"name": "/wave/Sin", "timeMs": 0.05}]
    (folder / "profile.json").write_text(json.dumps(layers))
    assert by_line(opblame.json("blame", folder, "--by", "line")) == pytest.approx(
        {10: 1_010_000, 11: 10_000, 12: 50_000}, abs=2
    )
    assert "inferred]" in opblame.text("why", "/up/Add", folder)
    (tmp_path / "a.lock").write_text(opblame.text("lock", folder / "profile.json"))
    assert opblame.json("diff", tmp_path / "a.lock", folder)["changes"] == []


def test_nameless_nodes_go_by_their_place_in_the_original(opblame, tmp_path):
    nodes = [writer.node("Sin", "", ["x"], "small"), writer.node("Sin", "", ["small"], "y")]
    (tmp_path / "net.onnx").write_bytes(writer.model(nodes))
    (tmp_path / "optimized.onnx").write_bytes(writer.model(nodes, is_optimized=True))
    kernels = [("Sin_1", "Sin", 900), ("Sin_0", "Sin", 10)]
    (tmp_path / "profile.json").write_bytes(writer.profile(kernels, 1))
    answer = opblame.json("kernels", tmp_path, "--strict")
    assert members(answer) == {"Sin_1": ["->y"], "Sin_0": ["->small"]}


def test_another_models_lines_are_not_used(opblame, tmp_path):
    (tmp_path / "net.onnx").write_bytes(writer.models()["net.onnx"])
    kernels = [("/wave/Sin", "Sin", 5), *((f"/other/Cos{n}", "Cos", 5) for n in range(8))]
    (tmp_path / "profile.json").write_bytes(writer.profile(kernels, 1))
    answer = opblame.json("blame", tmp_path, "--by", "line")
    assert (costs(answer), problems(answer)) == ({}, {"unknown_layer": 1})


def test_a_larger_first_batch_is_no_warm_up(opblame, folder):
    events = json.loads(writer.profile(writer.KERNELS, 4, 50))
    events[1]["args"]["input_type_shape"] = [{"float": [200, writer.WIDTH]}]
    (folder / "profile.json").write_text(json.dumps(events))
    assert opblame.json("summary", folder)["step_count"] == "4"


def test_a_packed_matrix_is_among_a_matmuls_bytes(opblame, tmp_path):
    """The profile has one input of 4 by 16 floats, and no weights."""
    (tmp_path / "profile.json").write_bytes(writer.profile([("mm", "MatMul", 10)], 1))
    [kernel] = opblame.json("kernels", tmp_path)["kernels"]
    assert int(kernel["memory"]["weight_bytes"]) == 16 * 16 * 4
    [entry] = opblame.json("blame", tmp_path, "--by", "op")["entries"]
    assert int(entry["bytes"]) == 256 + 16 * 16 * 4


@pytest.mark.parametrize(("provider", "is_gpu"), [("CPU", False), ("Tensorrt", True)])
def test_a_gpus_times_are_said_to_be_launches(opblame, tmp_path, provider, is_gpu):
    events = json.loads(writer.profile([("relu", "Relu", 10)], 1))
    events[1]["args"]["provider"] = f"{provider}ExecutionProvider"
    (tmp_path / "profile.json").write_text(json.dumps(events))
    notes = opblame.json("kernels", tmp_path)["input"]["notes"]
    assert any("times the launch" in note for note in notes) == is_gpu
