"""export, on synthetic captures whose values can be worked out by hand."""

import json
import os
import pty
import resource
import shutil
import signal
import sqlite3
import struct
import subprocess
from array import array
from contextlib import closing

import pytest

from tests.support.exports import exported_table, pick
from tools.synthetic.ascend_writer import (
    ACL,
    AI_VECTOR_CORE,
    COMMUNICATION,
    MIX_AIC,
    NODE,
    RUNTIME,
    START_NS,
    Writer,
    pack_tensors,
)

EXAMPLE = "examples/ascend"
PIPES = ("PipeUtilization", "0x8,0xa,0x9,0xb,0xc,0xd,0x54,0x55")
EXACT_PIPES = ("PipeUtilizationExct", "0x416,0x417,0x9,0x302,0xc,0x303,0x54,0x55")
COUNTS = [4000, 2000, 800, 0, 6000, 0, 200, 10]


@pytest.fixture
def export(opblame, tmp_path):
    def export(writer, form="csv"):
        capture, out = tmp_path / "PROF_1", tmp_path / "out"
        if not capture.exists():
            writer.save(capture)
        opblame.run("export", capture, "--out", out, "--format", form, "--strict")
        return out

    return export


def query(folder, statement):
    [path] = folder.glob("msprof_*.db")
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute(statement).fetchall()


def events(folder, phase):
    [path] = folder.glob("msprof_*.json")
    return [event for event in json.loads(path.read_text()) if event["ph"] == phase]


def test_the_files_have_the_vendors_names(opblame, tmp_path):
    response = opblame.json("export", EXAMPLE, "--out", tmp_path / "a/b")
    tables = ["api_statistic", "fusion_op", "op_statistic", "op_summary", "task_time"]
    names = [f"{table}_20260101000000.csv" for table in tables]
    assert sorted(os.listdir(tmp_path / "a/b")) == names
    assert [file["name"] for file in response["files"]] == names


def test_op_summary_of_an_operator(export):
    writer = Writer()
    writer.eager("first", "Add", 2, 0, 1000)
    with writer.call(NODE, "launch", "cat"):
        writer.describe("cat", "Concat", AI_VECTOR_CORE, blocks=4)
        writer.tensors(
            "cat", [(0, 2, 1, [n, -1]) for n in range(1, 7)] + [(1, 3 | 16 << 8, 27, [])]
        )
        writer.track(2, 1)
    writer.run(2, 1, 2500)
    first, second = exported_table(export(writer), "op_summary")
    assert (first["Task Wait Time(us)"], first["Input Shapes"]) == ("0", "N/A")
    assert second == {
        "Device_id": "0",
        "Model ID": "4294967295",
        "Task ID": "1",
        "Stream ID": "2",
        "Op Name": "cat",
        "OP Type": "Concat",
        "OP State": "dynamic",
        "Task Type": "AI_VECTOR_CORE",
        "Task Start Time(us)": "1767225600001002.100",
        "Task Duration(us)": "2.500",
        "Task Wait Time(us)": "0.600000",
        "Block Num": "4",
        "Mix Block Num": "0",
        "HF32 Eligible": "NO",
        "Input Shapes": '"1,-1;2,-1;3,-1;4,-1;5,-1;6,-1"',
        "Input Data Types": ";".join(["FLOAT16"] * 6),
        "Input Formats": ";".join(["ND"] * 6),
        "Output Shapes": '""',
        "Output Data Types": "DT_BF16",
        "Output Formats": "NC1HWC0:16",
        "Context ID": "N/A",
    }


@pytest.mark.parametrize(
    ("name", "cell"),
    [('a,"b"', 'a,"b"'), ("=1+1", "'=1+1"), ("+x", "'+x"), ("-x", "'-x"), (" @x,y", "' @x,y")],
)
def test_commas_quotes_and_formulas_in_names_stay_text_in_every_table(export, name, cell):
    writer = Writer()
    with writer.load(1, name), writer.call(NODE, "launch", name):
        writer.describe(name, name)
        writer.track(1, 0, binary=name)
        writer.fusion(name, [name])
    writer.run(1, 0, 20)
    out = export(writer)
    assert pick(exported_table(out, "op_summary"), "Op Name", "OP Type") == [(cell, cell)]
    assert pick(exported_table(out, "op_statistic"), "OP Type") == [(cell,)]
    assert pick(exported_table(out, "task_time"), "kernel_name") == [(cell,)]
    fusions = exported_table(out, "fusion_op")
    assert pick(fusions, "Model Name", "Fusion Op", "Original Ops") == [(cell,) * 3]
    assert name in [event["name"] for event in events(export(writer, "timeline"), "X")]


def test_statistics(export):
    writer = Writer()
    for task, (op_type, ns) in enumerate([("Add", 1000), ("Mul", 5000), ("Add", 2000)]):
        with writer.call(ACL, "aclnnLaunch"):
            writer.advance(ns - 100)
        writer.eager("k", op_type, 1, task, ns)
    out = export(writer)
    assert [list(row.values()) for row in exported_table(out, "op_statistic")] == [
        ["0", "Mul", "AI_CORE", "1", "5", "5", "5", "5", "62.5"],
        ["0", "Add", "AI_CORE", "2", "3", "1", "1.5", "2", "37.5"],
    ]
    acl = list(exported_table(out, "api_statistic")[0].values())
    assert acl == ["host", "acl", "aclnnLaunch", "8", "3", "2.667", "1", "5", "2.889"]


def test_a_table_of_over_a_million_rows_comes_in_slices(export):
    writer, count = Writer(), 1_000_002
    with writer.load(1, "net"):
        writer.launch("k", "Add", 1, 0)
    writer.run(1, 0, 20)
    # The same start and end again and again, 20 ns apart.
    marks = writer.streams["device_0/data/stars_soc.data.0"]
    words = array("Q", marks * count)
    words[1::8] = array("Q", range(words[1], words[1] + 2 * count))
    marks[:] = words.tobytes()
    out = export(writer)
    for table in ("op_summary", "task_time"):
        first, second = sorted(out.glob(f"{table}_*"))
        assert second.name == f"{table}_slice_1_20260101000000.csv"
        assert first.read_bytes().count(b"\n") == 1 + 1_000_000
        first.unlink()
    # The first run starts 1,000,800 ns into the capture, and the next ones every 40 ns.
    assert pick(exported_table(out, "op_summary"), "Task Start Time(us)", "Task Wait Time(us)") == [
        ("1767225600041000.800", "0.020000"),
        ("1767225600041000.840", "0.020000"),
    ]
    assert len(exported_table(out, "task_time")) == 2


def test_a_mixed_kernel_has_both_kinds_of_counters(export):
    writer = Writer()
    writer.count_events(EXACT_PIPES, PIPES)
    with writer.call(NODE, "launch", "mix"):
        writer.describe("mix", "Attention", MIX_AIC, blocks=2 << 16 | 1)
        writer.contexts("mix", [0])
        writer.track(2, 0, "FFTS_PLUS")
    writer.mark(2, 0, writer.device_tick(), 0)
    writer.run(2, 0, 10_000, context=0, kind=6)
    writer.counters(2, 0, 8000, COUNTS, "mixed")
    writer.counters(2, 0, 5000, COUNTS, "vector block")
    writer.counters(2, 0, 15000, COUNTS, "vector block")
    writer.mark(2, 0, writer.device_tick(), 1)
    out = export(writer)
    expected = {
        "Mix Block Num": "2",
        "Context ID": "0",
        "aicore_time(us)": "8",
        "aic_mac_ratio": "0.75",
        "aic_mac_time(us)": "6",
        "aic_icache_miss_rate": "0.05",
        "aiv_total_cycles": "20000",
        "aiv_time(us)": "10",
        "aiv_vec_ratio": "0.4",
        "cube_utilization(%)": "4",
    }
    assert pick(exported_table(out, "op_summary"), *expected) == [tuple(expected.values())]
    assert pick(exported_table(out, "task_time"), "kernel_type", "task_time(us)") == [
        ("MIX_AIC", "10.000")
    ]


def test_counters_follow_the_frequency(export):
    writer = Writer()
    writer.count_events(EXACT_PIPES, PIPES)
    for task in range(2):
        writer.eager("k", "Add", 2, task, 1000)
        writer.counters(2, task, 8000, COUNTS, "vector")
        if task == 0:
            writer.device_record(
                "lpmFreqConv", struct.pack("<QQI", 1, writer.device_tick(), 500), 888
            )
    assert pick(exported_table(export(writer), "op_summary"), "aiv_time(us)") == [("1",), ("2",)]


def test_another_metric_set_is_exported_raw_and_named(opblame, export, tmp_path):
    writer = Writer()
    writer.count_events(("Memory", "0x15,0x16"), ("Memory", "0x15,0x16"))
    writer.eager("k", "Add", 2, 0, 1000)
    writer.counters(2, 0, 8000, COUNTS)
    assert pick(exported_table(export(writer), "op_summary"), "aic_event_0x16") == [("2000",)]
    assert "`Memory` are exported as raw" in opblame.text(
        "export", tmp_path / "PROF_1", "--out", tmp_path
    )


@pytest.mark.parametrize("platform", [1, 4])
@pytest.mark.parametrize("has_magic", [True, False])
def test_chips_with_the_older_scheduler(export, platform, has_magic):
    writer = Writer(platform)
    writer.count_events(PIPES, PIPES)
    with writer.load(1, "net"):
        writer.launch("k", "Add", 2, 7)
    for ns, cycles in [(1000, 8000), (3000, 16000)]:
        writer.run(2, 7, ns)
        writer.counters(2, 7, cycles, COUNTS)
    for stream in ("hwts", "aicore") if not has_magic else ():
        data = writer.streams[f"device_0/data/{stream}.data.0"]
        data[:] = data.replace(b"\xd3\x6b", b"\0\0")
    rows = exported_table(export(writer), "op_summary")
    assert pick(rows, "Task Duration(us)", "aicore_time(us)", "vec_ratio", "memory_bound") == [
        ("1.000", "1", "0.5", "1.5"),
        ("3.000", "2", "0.25", "1.5"),
    ]
    assert "Context ID" not in rows[0]


def test_step_trace(export):
    writer = Writer()
    for _ in range(2):
        for mark, after_ns in [(0, 1000), (2, 2000), (3, 4000), (1, 8000)]:
            writer.step_mark(mark, after_ns=after_ns)
    writer.step_mark(60000, 2**32 - 1, 9)
    writer.step_mark(60001, 2**32 - 1, 9, 500)
    writer.run(1, 0, 20, kind=3)
    columns = [
        "Iteration ID",
        "Iteration Time(us)",
        "FP to BP Time(us)",
        "Iteration Refresh(us)",
        "Data Aug Bound(us)",
    ]
    assert pick(exported_table(export(writer), "step_trace"), *columns) == [
        ("1", "14.000", "4.000", "8.000", "N/A"),
        ("2", "14.000", "4.000", "8.000", "3.000"),
        ("9", "0.500", "N/A", "N/A", "N/A"),
    ]


def test_a_collective_is_one_row_for_each_run(export):
    writer = Writer()
    writer.names["world"] = 12345
    with writer.load(1, "net"), writer.call(NODE, "launch", "hcom_allReduce_"):
        writer.describe("hcom_allReduce_", "hcom_allReduce_", 9)
        writer.collective(256, "world")
        with writer.call(COMMUNICATION, "master", "allReduce"):
            writer.contexts("allReduce", [0, 1], COMMUNICATION)
            writer.transfer("Memcpy", "world", 512, 0)
            writer.transfer("Notify_Wait", "world", 0, 1)
            writer.track(3, 0, "FFTS_PLUS")
        with writer.call(COMMUNICATION, "slave", "allReduce"):
            writer.transfer("Notify_Wait", "world", 0)
            writer.track(4, 0, "NOTIFY_WAIT")
    for _ in range(2):
        writer.run(3, 0, 1000, context=0, kind=8)
        writer.run(3, 0, 2000, context=1, kind=3)
        writer.run(4, 0, 9000, kind=7)
    names = ["hcom_allReduce__345_0_1", "hcom_allReduce__345_0_2"]
    rows = exported_table(export(writer), "op_summary")
    assert pick(rows, "Op Name", "Task Type", "Task Duration(us)", "Context ID") == [
        (name, "COMMUNICATION", "3.100", "N/A") for name in names
    ]
    slices = events(export(writer, "timeline"), "X")
    assert [(e["name"], e["dur"]) for e in slices if "group" in e["args"]] == [
        (name, 3.1) for name in names
    ]
    out = export(writer, "db")
    assert (
        query(out, "SELECT endNs - startNs, count, rankSize FROM COMMUNICATION_OP")
        == [(3100, 256, 2)] * 2
    )
    assert query(out, "SELECT size, isMaster FROM COMMUNICATION_TASK_INFO WHERE opId = 1") == [
        (512, 1),
        (0, 1),
        (0, 0),
    ]


def test_a_copy_is_shared_out_over_its_tasks(export):
    writer = Writer()
    tick = writer.advance()
    writer.host_record("compact.memcpy_info", RUNTIME, 801, struct.pack("<QQH", 100, 64, 1), tick)
    for task in range(2):
        writer.host_record(
            "compact.task_track", RUNTIME, 802, struct.pack("<4HQ", 0, 1, task, 0, 5), tick
        )
        writer.run(1, task, 20, kind=11)
    assert query(export(writer, "db"), "SELECT size, memcpyOperation FROM MEMCPY_INFO") == [
        (64, 1),
        (36, 1),
    ]
    assert [event["args"]["bytes"] for event in events(export(writer, "timeline"), "X")] == [64, 36]


@pytest.mark.parametrize("is_variable", [True, False])
def test_a_captured_graph(export, is_variable):
    writer = Writer()
    writer.host_record(
        "compact.capture_stream_info", RUNTIME, 803, struct.pack("<5H", 0, 9, 2, 5, 0)
    )
    writer.track(9, 0, binary="add_1f3a")
    hashes = writer.hash("aclnnAdd"), writer.hash("Add"), 0
    payload = struct.pack("<6I4Q2I", 5, 0, 9, 0, 2, 16, *hashes, 0, 0, 1) + pack_tensors(
        [(0, 2, 0, [3])]
    )
    writer.host_record("additional.capture_op_info", RUNTIME, 805, payload)
    if is_variable:
        record = writer.streams.pop("host/data/aging.additional.capture_op_info")
        writer.streams["host/data/aging.variable.capture_op_info"] = record[: 24 + len(payload)]
    writer.run(9, 0, 20)
    writer.run(9, 0, 20)
    rows = exported_table(export(writer), "op_summary")
    columns = "Model ID", "Op Name", "OP Type", "Block Num", "Input Shapes"
    assert pick(rows, *columns) == [("5", "aclnnAdd", "Add", "16", '"3"')] * 2


def test_the_timeline_nests_and_has_arrows(export):
    writer = Writer()
    with writer.call(ACL, "aclnnLaunch"), writer.call(NODE, "launch", "graph"):
        for context, name in enumerate("ab"):
            writer.describe(name, "Add")
            writer.contexts(name, [context])
        writer.track(2, 0, "FFTS_PLUS")
    for function, context in [(0x22, 0), (0x22, 1), (0x23, 0), (0x23, 1)]:
        writer.mark(2, 0, writer.device_tick(), function, struct.pack("<HH", 0, context))
    out = export(writer, "timeline")
    acl, launch, a, b = events(out, "X")
    assert acl["tid"] == launch["tid"]
    assert acl["ts"] < launch["ts"] < launch["ts"] + launch["dur"] < acl["ts"] + acl["dur"]
    assert (b["ts"] - a["ts"], a["dur"]) == pytest.approx((0.1, 0.2))
    assert a["tid"] != b["tid"]

    def spots(found):
        return [(event["pid"], event["tid"], event["ts"]) for event in found]

    assert (spots(events(out, "s")), spots(events(out, "f"))) == (
        spots([launch] * 2),
        spots([a, b]),
    )
    assert [e["id"] for e in events(out, "s")] == [e["id"] for e in events(out, "f")] == [1, 2]


def test_a_viewer_that_cuts_fractions_off_reads_every_nanosecond(export):
    writer, expected = Writer(), []
    for ns in range(1000, 1200):
        begin = writer.now_ns + 100
        with writer.call(ACL, "aclnnLaunch"):
            writer.advance(ns - 100)
        expected.append((begin - START_NS, ns))
    writer.run(1, 0, 20, kind=3)
    calls = events(export(writer, "timeline"), "X")[:-1]
    for to_integer in (int, round):
        assert [
            (to_integer(e["ts"] * 1000), to_integer(e["dur"] * 1000)) for e in calls
        ] == expected


def test_a_step_that_began_before_the_capture_has_no_negative_time(export):
    writer = Writer()
    writer.step_mark(0, after_ns=-2_000_000)
    writer.step_mark(1, after_ns=2_000_000)
    writer.run(1, 0, 20, kind=3)
    step = events(export(writer, "timeline"), "X")[0]
    assert (step["name"], step["ts"], step["dur"]) == ("Iteration 1", 0, 2000)


def test_fused_kernels_have_their_members(opblame, tmp_path):
    members = ["h.0/attn/qkv_MatMul", "h.0/attn/qkv_Add"]
    for form in ("timeline", "db"):
        opblame.run("export", EXAMPLE, "--out", tmp_path, "--format", form)
    assert [e["args"]["members"] for e in events(tmp_path, "X") if e["name"] == "qkv_3"] == [
        members
    ] * 4
    statement = """SELECT value, count(*) FROM TASK JOIN FUSION_OP_TASK USING (globalTaskId)
        JOIN FUSION_OP_MEMBER USING (fusionId) JOIN STRING_IDS ON id = name
        WHERE taskId = 3 GROUP BY position"""
    assert query(tmp_path, statement) == [(member, 4) for member in members]


@pytest.mark.parametrize("form", ["csv", "timeline", "db"])
def test_a_server_exports_the_same_bytes(opblame, server, tmp_path, form):
    for rank in range(2):
        writer = Writer()
        writer.eager("k", "Add", 1, 0, 20 + 20 * rank)
        writer.save(tmp_path / f"job/{rank}/PROF")
    results = []
    for name, options in [("local", []), ("remote", ["--server", server])]:
        out = tmp_path / name
        response = opblame.json(
            "export", tmp_path / "job", "--out", out, "--format", form, *options
        )
        results.append({f["name"]: (out / f["name"]).read_bytes() for f in response["files"]})
    assert results[0] == results[1]
    assert {name.split("/")[0] for name in results[0]} == {"PROF", "PROF_2"}


def test_a_run_cannot_be_exported(opblame, tmp_path):
    opblame.run("import", EXAMPLE, "--name", "a")
    assert "give the Ascend capture itself" in opblame.error(
        "export", "run:a", "--out", tmp_path / "x"
    )
    assert not (tmp_path / "x").exists()


def test_a_capture_whose_records_were_deleted_cannot_be_exported(opblame, tmp_path):
    capture = Writer().save(tmp_path / "PROF_1")
    for path in capture.glob("*/data/*"):
        path.unlink()
    (capture / "op_summary.csv").write_text("Op Name,Task Type,Task Duration(us)\nk,AI_CORE,1\n")
    archive = shutil.make_archive(tmp_path / "job", "zip", capture)
    assert "needs every event" in opblame.error("export", archive, "--out", tmp_path / "out")


@pytest.mark.parametrize("is_killed", [True, False])
def test_an_export_that_stops_half_way_leaves_nothing(opblame, tmp_path, is_killed):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL if is_killed else signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    (tmp_path / "out").mkdir()
    process = opblame.start(
        "export", EXAMPLE, "--out", tmp_path / "out", preexec_fn=limit_file_size
    )
    assert process.wait() == (-signal.SIGXFSZ if is_killed else 2)
    assert os.listdir(tmp_path / "out") == []


def test_slow_work_shows_progress_and_ctrl_c_leaves_nothing(opblame, tmp_path):
    screen, terminal = pty.openpty()
    with opblame.start("serve", "--listen", "127.0.0.1:0", stdout=subprocess.PIPE) as server:
        address = server.stdout.readline().split()[-1]
        server.send_signal(signal.SIGSTOP)
        try:
            client = opblame.start(
                "export", EXAMPLE, "--out", tmp_path / "out", "--server", address, stderr=terminal
            )
            assert "░".encode() in os.read(screen, 4096)
            client.send_signal(signal.SIGINT)
            assert client.wait() != 0
        finally:
            server.kill()
            os.close(screen)
            os.close(terminal)
    assert not (tmp_path / "out").exists()
