"""The CSV export against the vendor's, within the differences between its own versions."""

import pytest

from tests.support.exports import exported_table, read_table

TABLES = ["api_statistic", "fusion_op", "op_statistic", "op_summary", "step_trace", "task_time"]
CAPTURES = [
    "310b-addcmul",
    "310b-lpnorm-no-pmu",
    "310b-scattersub",
    "310b-spence-no-node-info",
    "910b-eye",
    "synthetic-310b-yunet",
]
# The vendor keeps epoch microseconds in doubles. On 310B it also recalibrates the clock.
MOMENTS = {"Task Start Time(us)", "task_start(us)", "task_stop(us)", "Iteration End(us)"}


def assert_same(ours, theirs, ignored=()):
    for column in ours.keys() & theirs.keys() - set(ignored):
        try:
            expected = float(theirs[column])
        except ValueError:
            assert ours[column] == theirs[column].replace("FORMAT_", ""), column
            continue
        if column == "Device_id" and ours[column] == "host":
            continue
        tolerance = 0.25 if column in MOMENTS else 0.0021
        relative = 1e-5 if column == "Variance" else 0
        assert float(ours[column]) == pytest.approx(expected, abs=tolerance, rel=relative), column


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("name", CAPTURES)
def test_against_the_newer_parser(opblame, shared, tmp_path, name, table):
    folder = shared / "captures" / name
    opblame.run("export", folder / "raw", "--out", tmp_path)
    newer = next(folder.glob("expected/upstream-*"), folder / "expected") / f"{table}.csv"
    expected = read_table(newer) if newer.exists() else []
    rows = exported_table(tmp_path, table)
    if (name, table) == ("synthetic-310b-yunet", "task_time"):
        # With an old driver the vendor exports one iteration, which ends before this task does.
        assert rows.pop()["kernel_type"] == "PROFILER_TRACE_EX"
    assert len(rows) == len(expected)
    for ours, theirs in zip(rows, expected, strict=True):
        assert list(ours) == [
            c for c in theirs if table == "fusion_op" or c not in ("Model Name", "Infer ID")
        ]
        assert_same(ours, theirs)


@pytest.mark.parametrize("table", ["op_summary", "op_statistic", "task_time"])
@pytest.mark.parametrize("name", ["310b-addcmul", "310b-scattersub", "910b-eye"])
def test_against_the_results_that_came_with_the_capture(opblame, shared, tmp_path, name, table):
    folder = shared / "captures" / name
    opblame.run("export", folder / "raw", "--out", tmp_path)
    expected = read_table(folder / f"expected/{table}.csv")
    for ours, theirs in zip(exported_table(tmp_path, table), expected, strict=True):
        assert_same(ours, theirs, MOMENTS | {"kernel_name", "kernel_type"})


def test_an_unfinished_capture_still_has_its_calls(opblame, shared, tmp_path):
    folder = shared / "captures/310b-host-data-only"
    opblame.run("export", folder / "raw", "--out", tmp_path)
    [theirs] = read_table(folder / "expected/api_statistic.csv")
    counts = [int(row["Count"]) for row in exported_table(tmp_path, "api_statistic")]
    assert sum(counts) == int(theirs["Count"]) - 1  # It kept the call that begins at tick 0.


def test_the_real_export_of_yunet_gives_the_fusions_of_the_synthetic_capture(opblame, shared):
    def fusions(name):
        response = opblame.json("kernels", shared / "captures" / name, "--strict")
        found = {
            k["name"]: (k["model"], k["members"], k["memory"])
            for k in response["kernels"]
            if k["members"]
        }
        return found, int(response["total_ns"]) + int(response["input"]["unjoined_ns"])

    expected = fusions("synthetic-310b-yunet/raw")
    assert fusions("310b-yunet-export-only") == expected
    assert fusions("synthetic-310b-yunet/expected") == expected
