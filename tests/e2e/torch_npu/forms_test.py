"""One SYNTHETIC job in each of torch_npu's forms, whole and damaged."""

import gzip
import hashlib
import json
import shutil
import sqlite3
import struct
from contextlib import closing

import pytest

from tests.support.answers import costs, problems
from tools.synthetic.ascend_writer import START_NS
from tools.synthetic.torch_npu_writer import FORMS, Job, train

LINES = {"/code/model.py:12": 600_000, "/code/model.py:13": 110_000, "/code/train.py:44": 20_000}
WITH_HOST = [("raw",), ("trace",), ("database",), ("table", "trace"), ("raw", "table"), FORMS]


@pytest.fixture
def save(tmp_path):
    def save(forms=FORMS, job=None, name="job_ascend_pt"):
        return (job or train(Job(rank=5))).save(tmp_path / "in" / name, forms)

    return save


def blame(opblame, folder, by="line", *options):
    return costs(opblame.json("blame", folder, "--by", by, *options))


def file_in(folder, pattern):
    [path] = folder.rglob(pattern)
    return path


def change(path, script):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script)


@pytest.mark.parametrize("forms", WITH_HOST, ids="+".join)
def test_each_form_gives_the_same_answers(opblame, save, forms):
    job = train(Job(rank=5))
    folder = save(forms, job)
    assert blame(opblame, folder, "line", "--strict") == LINES
    assert blame(opblame, folder, "module") == {
        "Net_0/Linear_0": 600_000,
        "Net_0/GELU_0": 110_000,
        "(top level)": 20_000,
    }
    assert blame(opblame, folder, "op")["aten::gelu_backward"] == 70_000
    phases = {"forward": 240_000, "backward": 470_000, "optimizer": 20_000}
    assert blame(opblame, folder, "phase") == phases
    assert blame(opblame, folder, "range") == {"forward pass": 710_000}
    assert blame(opblame, folder, "line", "--activity", "communication") == {
        "/code/train.py:43": 100_000
    }
    summary = opblame.json("summary", folder)
    [rank], [collective] = summary["ranks"], summary["collectives"]
    assert (rank["rank"], summary["step_count"]) == (5, "2")
    assert int(rank["wall_ns"]) == job.tasks[-1].end - job.tasks[0].start
    assert (collective["kind"], collective["count"]) == ("all_reduce", 1)
    assert int(summary["matmul_flops"]) == 2 * 64 * 128 * 512


def fields_in(data):
    while data:
        kind, size = struct.unpack_from("<HI", data)
        yield kind, data[6 : 6 + size]
        data = data[6 + size :]


@pytest.mark.parametrize("has_scope", [False, True])
def test_the_oldest_records_are_read_and_unknown_ones_reported(opblame, save, has_scope):
    """Their fixed part was `<3q4Q?`, and 3 to 6 were the name, data types, shapes and stack."""

    def field(kind, value):
        return struct.pack("<HI", kind, len(value)) + value

    folder, old = save(["raw"]), b""
    path = folder / "FRAMEWORK/torch.op_range"
    for kind, record in fields_in(path.read_bytes()):
        texts = (field({2: 3, 3: 4, 4: 5, 8: 6}[at], text) for at, text in fields_in(record[58:]))
        old += field(kind, record[: 57 + has_scope] + b"".join(texts))
    path.write_bytes(old)
    response = opblame.json("blame", folder, "--by", "line")
    assert "bad_record" in problems(response) if has_scope else costs(response) == LINES


@pytest.mark.parametrize("form", ["raw", "trace"])
def test_launches_need_no_queue(opblame, save, form):
    assert blame(opblame, save([form], train(Job(has_queue=False)))) == LINES


def test_raw_records_are_on_the_clock_that_their_info_names(opblame, save):
    folder = save(["raw"])
    # The counter now runs a second behind the monotonic clock.
    host = file_in(folder, "host")
    info = json.loads((host / "info.json").read_text()) | {"CPU": [{"Frequency": "1000"}]}
    (host / "info.json").write_text(json.dumps(info))
    (host / "host_start.log").write_text(f"clock_monotonic_raw: {START_NS}\ncntvct: 0\n")
    assert blame(opblame, folder) == {}
    (folder / "profiler_info_5.json").write_text('{"start_info": {"syscnt_enable": true}}')
    assert blame(opblame, folder) == LINES


def test_a_library_leaves_its_time_to_the_line_that_called_it(opblame, save):
    answer = blame(opblame, save(["trace"]), "line", "--library", "model.py")
    assert answer == {"/code/train.py:40": 710_000, "/code/train.py:44": 20_000}


def test_a_function_has_its_first_line(opblame, save):
    entries = opblame.json("blame", save(["trace"]), "--by", "function")["entries"]
    assert [entry["source"]["line"] for entry in entries] == [11, 38]


def test_a_pause_is_found_in_its_function(opblame, save):
    folder = save(["raw"], train(Job(), steps=4, pause_ns=2_000_000))
    finding = opblame.json("summary", folder)["findings"][0]
    # The first step's comes before the device's first work.
    assert "load" in finding["origin"] and int(finding["cost_ns"]) == pytest.approx(1.5e6, 0.01)


@pytest.mark.parametrize("pattern", ["trace_view.json", "*.db"])
def test_one_file_will_do_and_may_be_compressed(opblame, save, tmp_path, pattern):
    path = file_in(save(), pattern)
    packed = tmp_path / f"renamed{path.suffix}.gz"
    packed.write_bytes(gzip.compress(path.read_bytes()))
    assert blame(opblame, path) == blame(opblame, packed) == LINES


def test_a_renamed_folder_and_its_copy_count_once(opblame, save, tmp_path):
    folder = save(name="today")
    shutil.copytree(folder, folder.with_name("today copy"))
    assert blame(opblame, folder.parent) == LINES
    assert blame(opblame, shutil.make_archive(tmp_path / "packed", "zip", folder)) == LINES


def test_ranks_files_may_lie_in_one_folder(opblame, save, tmp_path):
    (tmp_path / "flat").mkdir()
    for rank in (3, 12):
        folder = save(["database"], train(Job(rank, pid=rank)), f"{rank}_ascend_pt")
        shutil.copy(file_in(folder, "*.db"), tmp_path / "flat")
    assert [rank["rank"] for rank in opblame.json("summary", tmp_path / "flat")["ranks"]] == [3, 12]


@pytest.mark.parametrize(("pid", "step_count"), [(7000, "5"), (8000, "3")])
def test_windows_add_up_but_recordings_do_not(opblame, save, pid, step_count):
    later = Job(rank=5, pid=pid)
    later.capture.advance(30_000_000_000)
    save(["trace"], name="a_ascend_pt")
    summary = opblame.json("summary", save(["trace"], train(later, 3), "b_ascend_pt").parent)
    assert [(at["rank"], at["step_count"]) for at in summary["ranks"]] == [(5, step_count)]


def test_a_trace_that_lost_its_last_flows_keeps_its_lines(opblame, save):
    trace = file_in(save(["trace"]), "trace_view.json")
    trace.write_text(trace.read_text().partition("async_npu")[0])
    answer = opblame.json("blame", trace, "--by", "line")
    assert (costs(answer), set(problems(answer))) == (LINES, {"cut_off"})
    assert "ends early" in opblame.error("lock", trace)


@pytest.mark.parametrize("pattern", ["trace_view.json", "*.db", "kernel_details.csv"])
@pytest.mark.parametrize("others", [["raw"], []], ids=["raw", "parsed"])
def test_a_damaged_form_gives_way_to_a_whole_one(opblame, save, pattern, others):
    forms = {"trace_view.json": ["trace"], "*.db": ["database"]}.get(pattern, ["table"])
    folder = save(forms + (others or ["database" if forms == ["trace"] else "trace"]))
    path = file_in(folder, pattern)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2 - 7])
    assert blame(opblame, folder, "line", "--strict") == LINES


@pytest.mark.parametrize("name", ["op_range", "op_mark", "python_tracer_func"])
def test_raw_records_that_were_cut_off_are_named(opblame, save, name):
    folder = save(["raw"])
    path = folder / f"FRAMEWORK/torch.{name}"
    path.write_bytes(path.read_bytes()[:-5])
    result = opblame.run("kernels", folder, "--json", "--strict", status=1)
    assert json.loads(result.stdout)["total_ns"] == "730000" and str(path) in result.stderr


def test_a_database_is_only_read(opblame, save):
    folder = save(["database"])
    path = file_in(folder, "*.db")
    change(path, "PRAGMA journal_mode = WAL")
    digest = hashlib.sha256(path.read_bytes()).digest()
    assert blame(opblame, folder) == LINES
    assert list(path.parent.iterdir()) == [path]
    assert hashlib.sha256(path.read_bytes()).digest() == digest


def test_none_of_a_databases_own_code_runs(opblame, save):
    folder = save(["database"])
    change(
        file_in(folder, "*.db"),
        """CREATE VIEW STEP_TIME AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)
             SELECT i AS startNs, i AS endNs FROM n WHERE i < 0;
           CREATE TABLE HOST_INFO (id, hostName AS (hex(zeroblob(id))));
           INSERT INTO HOST_INFO VALUES (4);""",
    )
    assert blame(opblame, folder) == LINES
    opblame.run("import", folder, "--name", "a")
    assert "00000000" not in opblame.text("runs", "a")


def test_our_own_database_reads_back(opblame, tmp_path):
    opblame.run("export", "examples/ascend", "--format", "db", "--out", tmp_path / "out")
    for by in ("op", "module"):
        assert blame(opblame, tmp_path / "out", by) == blame(opblame, "examples/ascend", by)
    opblame.run("diff", "examples/ascend", tmp_path / "out")


def test_a_slower_line_is_found_across_forms(opblame, save):
    before = save(["raw"], train(Job(), 4), "before_ascend_pt")
    after = save(["database"], train(Job(), 4, up_ns=150_000), "after_ascend_pt")
    [first, *others] = opblame.json("diff", before, after)["costs"]
    assert (first["origin"], first["before_ns"], first["after_ns"], first["significant"]) == (
        "/code/model.py:12",
        "300000",
        "450000",
        True,
    )
    assert not any(cost["significant"] for cost in others)


def test_a_table_and_its_lock_agree_with_the_whole_folder(opblame, save, tmp_path):
    folder = save()
    table = file_in(folder, "kernel_details.csv")
    (tmp_path / "table.lock").write_text(opblame.text("lock", table))
    for before in (table, tmp_path / "table.lock"):
        assert opblame.json("diff", before, folder)["changes"] == []


@pytest.mark.parametrize("name", ["all", "all_ascend_pt", "ASCEND_PROFILER_OUTPUT"])
@pytest.mark.parametrize("forms", [("table",), ("table", "trace"), ("database",)], ids="+".join)
def test_ranks_files_may_be_gathered_in_one_folder(opblame, save, tmp_path, name, forms):
    (tmp_path / name).mkdir()
    for rank in (2, 10):
        job = train(Job(rank=rank))
        job.tasks[0].end += rank  # Or they would be copies.
        for path in save(forms, job, f"{rank}_ascend_pt").glob("ASCEND_PROFILER_OUTPUT/*"):
            path.rename(tmp_path / name / f"{path.stem}_rank{rank}{path.suffix}")
    ranks = opblame.json("summary", tmp_path / name)["ranks"]
    assert {at["rank"]: int(at["compute_ns"]) for at in ranks} == pytest.approx(
        dict.fromkeys((2, 10), sum(LINES.values())), abs=20
    )


def test_a_database_is_known_by_its_tables(opblame, save, tmp_path):
    path = file_in(save(["database"]), "*.db").rename(tmp_path / "mine.db")
    assert blame(opblame, path) == LINES


def test_the_timeline_of_a_whole_folder_has_the_operators(opblame, save, tmp_path):
    opblame.run("export", save(), "--format", "timeline", "--out", tmp_path / "out")
    assert "aten::gelu" in (tmp_path / "out/timeline.json").read_text()
    assert len(list((tmp_path / "out").glob("msprof_*.json"))) == 1
