"""Fusion records, and their link to models and time."""

import struct

import pytest

from tools.synthetic.ascend_writer import START_EPOCH_US, START_NS

pytest_plugins = ["tests.parser.msprof.helpers"]
FUSIONS = "host/data/aging.additional.fusion_op_info"


def operators(count):
    return [f"op{i}" for i in range(count)]


def test_a_record_keeps_every_field(case):
    with case.writer.load(3, "net"):
        tick = case.writer.advance()
        case.writer.fusion("a:b,c", ["x,y", " z:w "], (10, 20, 30, 40), tick)
    assert case.fusions() == [
        {
            "level": 10000,
            "type": "fusion_op_info",
            "thread_id": 7001,
            "timestamp_ticks": str(tick),
            "time_ns": str(START_EPOCH_US * 1000 + tick - START_NS),
            "name": "a:b,c",
            "operator_count": 2,
            "original_operators": ["x,y", " z:w "],
            "memory": {
                "input_bytes": "10",
                "output_bytes": "20",
                "weight_bytes": "30",
                "workspace_bytes": "40",
                "total_bytes": "100",
            },
            "model": "net",
            "model_id": 3,
            "rank": 0,
        }
    ]


@pytest.mark.parametrize("count", [1, 8, 9, 16, 100])
def test_large_fusions_are_merged_with_memory_counted_once(case, count):
    case.writer.fusion("big", operators(count))
    case.writer.fusion("next", ["other"])
    big, following = case.fusions()
    assert (big["original_operators"], big["memory"]["total_bytes"]) == (operators(count), "15")
    assert following["original_operators"] == ["other"]


def test_another_thread_may_come_between_the_records_of_a_fusion(case):
    writer, tick = case.writer, case.writer.advance()
    for thread, name, originals in [(1, "a", operators(8)), (2, "b", ["x"]), (1, "a", ["last"])]:
        writer.thread = thread
        writer.fusion(name, originals, tick=tick)
    assert [f["original_operators"] for f in case.fusions()] == [[*operators(8), "last"], ["x"]]


@pytest.mark.parametrize("count", [3, 8, 16])
def test_a_model_that_is_reported_again_has_each_kernel_once(case, count):
    with case.writer.load(1, "net"):
        case.writer.launch("k", "Conv", 1, 0)
        tick = case.writer.advance()
        case.writer.fusion("k", operators(count), tick=tick)
        case.writer.fusion("k", operators(count), tick=tick)
    case.writer.run(1, 0, 100)
    [kernel] = case.kernels()["kernels"]
    assert (kernel["members"], kernel["total_ns"]) == (operators(count), "100")


@pytest.mark.parametrize("claimed", [9, 38, 2**32 - 1])
def test_an_impossible_count_costs_one_record(case, claimed):
    case.writer.fusion("bad", ["x"])
    case.writer.fusion("good", ["y"])
    struct.pack_into("<I", case.writer.streams[FUSIONS], 32, claimed)
    case.writer.run(1, 0, 20, kind=3)
    assert [fusion["name"] for fusion in case.fusions()] == ["good"]
    assert case.problems() == {"bad_record": 1}


def test_an_unknown_hash_shows_as_its_number(case):
    case.writer.names["lost"] = 2**64 - 3
    case.writer.fusion("k", ["lost", "kept"])
    del case.writer.names["lost"]
    assert case.fusions()[0]["original_operators"] == [str(2**64 - 3), "kept"]
    assert case.problems()["unknown_hash"] == 1


def test_a_name_that_looks_like_a_hash_is_not_looked_up_again(case):
    digits = str(case.writer.hash("other"))
    case.writer.fusion("k", [digits])
    assert case.fusions()[0]["original_operators"] == [digits]


def test_a_size_that_overflowed_is_flagged_and_put_right(case):
    case.writer.fusion("k", ["x"], (2**64 - 2**30, 5, 0, 0))  # 3 GiB, in 32 signed bits.
    memory = case.kernels()["kernels"][0]["memory"]
    assert (int(memory["input_bytes"]), int(memory["total_bytes"])) == (3 * 2**30, 3 * 2**30 + 5)
    assert case.fusions()[0]["memory"]["input_bytes"] == str(2**64 - 2**30)
    assert case.problems()["overflowed_size"] == 1


def test_a_fusion_outside_any_model_is_kept_and_linked_by_name(case):
    with case.writer.load(4, ""):
        case.writer.launch("k", "Conv", 1, 0)
    case.writer.fusion("k", ["x", "y"])
    case.writer.run(1, 0, 100)
    [kernel] = case.kernels()["kernels"]
    assert (kernel["model"], kernel["members"]) == ("model 4", ["x", "y"])
    assert "model_id" not in case.fusions()[0]
    assert "[fusion, inferred]" in case.opblame.text("why", "k", case.folder)


def test_a_model_id_can_be_loaded_again_as_another_model(case):
    for stream, model in enumerate(["first", "second"]):
        with case.writer.load(1, model):
            case.writer.launch("k", "Conv", stream, 0)
            case.writer.fusion("k", [model, "relu"])
        for _ in range(3):
            case.writer.run(stream, 0, 100 + 100 * stream)
    found = [(k["model"], k["members"][0], k["total_ns"]) for k in case.kernels()["kernels"]]
    assert found == [("second", "second", "600"), ("first", "first", "300")]
