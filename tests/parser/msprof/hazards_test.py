"""Where the vendor's parser loses or garbles data, beyond what the other files here cover."""

import json
import sqlite3
import struct
from contextlib import closing

import pytest

from tests.support.exports import exported_table, pick
from tools.synthetic.ascend_writer import COMMUNICATION, MODEL, NODE, NONE, Writer

pytest_plugins = ["tests.parser.msprof.helpers"]
TRACKS = "host/data/aging.compact.task_track"
MARKS = "device_0/data/stars_soc.data.0"
PIPES = ("PipeUtilization", "0x8,0xa,0x9,0xb,0xc,0xd,0x54,0x55")


def write_operators(writer, count):
    for task in range(count):
        writer.eager(f"op{task}", "Add", 1, task, 20 * (task + 1))


def times_of(tasks):
    return {f"op{task}": 20 * (task + 1) for task in tasks}


def contents(folder):
    return {p.relative_to(folder): p.is_file() and p.read_bytes() for p in folder.rglob("*")}


def query(folder, statement):
    with closing(sqlite3.connect(next(folder.glob("msprof_*.db")))) as connection:
        return connection.execute(statement).fetchall()


def test_a_bad_magic_in_one_fusion_record_does_not_lose_the_family(case):
    for name in "abc":
        case.writer.fusion(name, ["x"])
    case.writer.streams["host/data/aging.additional.fusion_op_info"][256] = 0
    assert [fusion["name"] for fusion in case.fusions()] == ["a", "c"]


@pytest.mark.parametrize(("stream", "kept"), [(TRACKS, range(2, 7)), (MARKS, range(1, 7))])
def test_a_lost_head_and_a_cut_tail_together_misalign_nothing(case, stream, kept):
    write_operators(case.writer, 8)
    del case.writer.streams[stream][-9:]
    for path in case.save(100).glob(f"{stream}.slice_0*"):
        path.unlink()
    assert {name: ns for name, ns in case.times().items() if ns} == times_of(kept)
    assert case.problems()["cut_record"] == 2


def test_a_magic_within_a_payload_is_not_taken_for_a_boundary(case):
    for name in "abcd":
        case.writer.fusion(name, ["x"], (0x5A5A, 0x5A5A, 0x5A5A, 0))
    del case.writer.streams["host/data/aging.additional.fusion_op_info"][:30]
    assert [fusion["name"] for fusion in case.fusions()] == ["b", "c", "d"]


def test_a_middle_slice_that_went_with_its_note_is_missed_by_its_number(case):
    write_operators(case.writer, 8)
    for path in case.save(100).glob(f"{TRACKS}.slice_2*"):
        path.unlink()
    assert (case.times(), case.problems()["missing_slice"]) == (times_of([0, 1, 2, 5, 6, 7]), 1)


@pytest.mark.parametrize("claimed", [56, 2**32 - 1])
@pytest.mark.parametrize(
    ("stream", "offset"),
    [
        ("host/data/aging.additional.tensor_info", 32),
        ("host/data/aging.additional.context_id_info", 32),
        ("device_0/data/lpmFreqConv.data.0", 0),
    ],
)
def test_no_count_of_tensors_contexts_or_frequencies_is_trusted(case, stream, offset, claimed):
    writer = case.writer
    writer.count_events(PIPES, PIPES)
    with writer.call(NODE, "launch", "k"):
        writer.describe("k", "Add")
        writer.tensors("k", [(0, 2, 0, [3])])
        writer.contexts("k", [0])
        writer.track(1, 0)
    writer.run(1, 0, 100)
    writer.counters(1, 0, 8000, [0] * 8)
    writer.device_record("lpmFreqConv", struct.pack("<QQI", 1, 0, 500), 888)
    struct.pack_into("<I", writer.streams[stream], offset, claimed)
    response = case.opblame.json("export", case.save(), "--out", case.out)
    [problem] = response["problems"]
    assert (problem["kind"], problem["file"]) == ("bad_record", f"{case.folder}/{stream}.slice_0")
    assert response["joined_ns"] == "100"


def test_a_range_of_subtasks_cannot_multiply_without_end(case):
    writer = case.writer
    with writer.call(NODE, "launch", "hcom"), writer.call(COMMUNICATION, "master", "allReduce"):
        writer.contexts("allReduce", [0, 65534], COMMUNICATION)
        for task in range(20_000):  # Over a billion subtasks.
            writer.track(3, task, "FFTS_PLUS")
    writer.eager("k", "Add", 1, 0, 20)
    assert (case.times(), list(case.problems())) == ({"k": 20}, ["too_many_subtasks"])


def test_threads_that_take_turns_keep_their_long_fusions_and_tensors(case):
    writer, turns = case.writer, range(300)
    with writer.call(NODE, "launch", "graph"):
        for name in "ab":
            writer.describe(name, "Concat")
        for turn in turns:
            for name in "ab":
                writer.tensors(name, [(0, 2, 0, [turn + 1])])
        writer.track(1, 0)
    writer.run(1, 0, 20)
    tick = writer.advance()
    for turn in turns:
        for writer.thread in (1, 2):
            writer.fusion("k", [f"{writer.thread}.{turn}"] * 8, tick=tick)
    assert [fusion["original_operators"] for fusion in case.fusions()] == [
        [f"{thread}.{turn}" for turn in turns for _ in range(8)] for thread in (1, 2)
    ]
    [row] = exported_table(case.export(), "op_summary")
    assert row["Input Shapes"].strip('"').split(";") == [str(turn + 1) for turn in turns]


def test_a_large_fusion_is_one_exported_row_with_its_memory_once(case):
    case.writer.fusion("k", list("abcdefghijk"), (1024, 2048, 0, 0))
    rows = exported_table(case.export(), "fusion_op")
    assert pick(rows, "Original Ops", "Memory Total(KB)") == [("a;b;c;d;e;f;g;h;i;j;k", "3.0")]


def test_a_repeated_or_absent_model_name_neither_multiplies_nor_drops_rows(case):
    writer = case.writer
    with writer.load(1, "net"):
        writer.fusion("named", ["x"])
        again = struct.pack("<QII", writer.hash("net"), NONE, 1)
        writer.host_record("additional.graph_id_map", MODEL, 0, again)
    with writer.load(2, ""):
        writer.fusion("nameless", ["x"])
    writer.fusion("outside", ["x"])
    assert pick(exported_table(case.export(), "fusion_op"), "Fusion Op", "Model Name") == [
        ("named", "net"),
        ("nameless", ""),
        ("outside", ""),
    ]


def test_an_operator_with_a_comma_in_its_name_stays_one_operator(case):
    case.writer.fusion("k", ["a,b", "c"])
    assert case.kernels()["kernels"][0]["members"] == ["a,b", "c"]
    statement = "SELECT value FROM FUSION_OP_MEMBER JOIN STRING_IDS ON id = name ORDER BY position"
    assert query(case.export("db"), statement) == [("a,b",), ("c",)]


def test_nothing_is_written_into_the_capture_and_a_second_reading_is_the_same(case):
    write_operators(case.writer, 2)
    before = contents(case.save())
    case.opblame.run("import", case.folder, "--name", "a")
    for form in ("csv", "timeline", "db"):
        case.export(form)
    assert case.times() == case.times() == times_of(range(2))
    assert contents(case.folder) == before


def test_a_side_file_is_read_whole_however_long_its_lines(case):
    write_operators(case.writer, 1)
    path = case.save() / "device_0/info.json.0"
    path.write_text(json.dumps({"first": "x" * 9 * 2**20} | json.loads(path.read_text()), indent=1))
    assert (case.times(), case.problems()) == (times_of([0]), {})


def test_hashes_and_sizes_past_63_bits_survive_the_store(case):
    case.writer.names |= {"k": 2**64 - 1, "x": 2**63}
    case.writer.fusion("k", ["x"], (2**64 - 2**30, 0, 0, 0), tick=2**63 + 5)
    case.opblame.run("import", case.save(), "--name", "a")
    [record] = case.opblame.json("records", "run:a")["records"]
    fusion = record["fusion"]
    assert (fusion["name"], fusion["original_operators"]) == ("k", ["x"])
    assert int(fusion["timestamp_ticks"]) == 2**63 + 5
    assert int(fusion["memory"]["input_bytes"]) == 2**64 - 2**30
    assert query(case.export("db"), "SELECT inputBytes FROM FUSION_OP") == [(3 * 2**30,)]


def test_wait_time_is_exact_and_within_a_device_and_rows_sort_as_numbers(case):
    case.writer = writer = Writer(devices=(2, 10))
    for writer.device in (10, 2):
        writer.launch("first", "Add", 1, 0)
        writer.launch("second", "Add", 1, 1)
        writer.run(1, 0, 20)
        writer.advance(20)
        writer.run(1, 1, 20)  # It starts another 100 ns later.
    rows = exported_table(case.export(), "op_summary")
    assert pick(rows, "Device_id", "Task Wait Time(us)") == [
        (device, wait) for device in ("2", "10") for wait in ("0", "0.120000")
    ]


def test_ids_and_order_do_not_vary_between_exports_of_many_threads(case):
    writer, names = case.writer, [f"op{task}" for task in range(200)]
    for task, name in enumerate(names):
        writer.thread = 1 + task * 7 % 16
        writer.fusion(name, ["x", name])
        writer.eager(name, "Add", task % 5, task, 20)

    def export_all():
        return contents([case.export(form) for form in ("csv", "timeline", "db")][0])

    assert export_all() == export_all() == export_all()
    assert [row["Fusion Op"] for row in exported_table(case.out, "fusion_op")] == names
    ids = query(case.out, "SELECT connectionId FROM TASK ORDER BY startNs")
    assert ids == [(task,) for task in range(200)]


def test_the_share_of_time_that_was_joined_is_shown(case):
    case.writer.eager("k", "Add", 1, 0, 300)
    case.writer.run(1, 1, 100)
    assert "75.0% of the time" in case.opblame.text("export", case.save(), "--out", case.out)


def test_an_export_needs_only_the_keys_that_it_uses(case):
    write_operators(case.writer, 1)
    for path in case.save().glob("*/info.json*"):
        path.write_text('{"platform_version": "5", "DeviceInfo": [{"hwts_frequency": "50"}]}')
    for path in case.folder.glob("*/sample.json"):
        path.write_text("{}")
    rows = exported_table(case.export("csv", "--strict"), "op_summary")
    assert pick(rows, "Op Name", "Task Duration(us)") == [("op0", "0.020")]


def test_a_chip_that_is_unknown_still_has_its_fusions_exported(case):
    case.writer = Writer(platform=99)
    case.writer.fusion("k", ["x"])
    assert pick(exported_table(case.export(), "fusion_op"), "Fusion Op") == [("k",)]
    assert "Ascend platform 99" in case.kernels()["problems"][0]["message"]


def test_a_dynamic_dimension_is_minus_one_and_an_empty_tensor_keeps_its_dimensions(case):
    with case.writer.call(NODE, "launch", "k"):
        case.writer.describe("k", "Add")
        case.writer.tensors("k", [(0, 2, 0, [-1, 3]), (1, 2, 0, [4, 0, 7])])
        case.writer.track(1, 0)
    case.writer.run(1, 0, 20)
    assert pick(exported_table(case.export(), "op_summary"), "Input Shapes") == [('"-1,3"',)]
    text = case.opblame.text("records", case.folder, "--family", "tensor_info")
    assert "out FLOAT[4,0,7,0,0,0,0,0]" in text
