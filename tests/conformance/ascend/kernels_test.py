"""Kernels against the vendor's results, and against the totals of the reference generator."""

import csv
import json
import subprocess
import sys

import pytest

from tests.support.exports import read_table

CAPTURES = [
    "310b-addcmul",
    "310b-host-data-only",
    "310b-lpnorm-no-pmu",
    "310b-scattersub",
    "310b-spence-no-node-info",
    "910b-eye",
    "synthetic-310b-yunet",
]
SIZES = ["input", "output", "weight", "workspace", "total"]


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines())) if path.exists() else []


def test_every_raw_capture_is_covered(shared):
    assert sorted(path.parent.name for path in shared.glob("captures/*/raw")) == CAPTURES


@pytest.mark.parametrize("name", CAPTURES)
def test_names_types_and_times_are_the_vendors(opblame, shared, name):
    folder = shared / "captures" / name
    kernels = opblame.json("kernels", folder / "raw")["kernels"]
    found = {(k["name"], k["op_type"]): int(k["total_ns"]) for k in kernels}
    summaries = list(folder.glob("expected/**/op_summary.csv"))
    for summary in summaries or [folder / "none"]:
        named = [row for row in rows(summary) if row["Op Name"] != "N/A"]
        expected = {
            (r["Op Name"], r["OP Type"]): float(r["Task Duration(us)"]) * 1000 for r in named
        }
        assert found == pytest.approx(expected, abs=1.01)


def test_the_71_fusions_of_yunet(opblame, shared):
    folder = shared / "captures/synthetic-310b-yunet"
    expected = {
        row["fusion_name"]: (row["op_names"].split(","), [row[f"memory_{s}"] for s in SIZES])
        for row in rows(folder / "expected/GeFusionOpInfo.csv")
    }
    assert len(expected) == 71

    def described(items, members):
        return {
            item["name"]: (item[members], [item["memory"][f"{s}_bytes"] for s in SIZES])
            for item in items
            if item[members]
        }

    kernels = opblame.json("kernels", folder / "raw")["kernels"]
    records = [record["fusion"] for record in opblame.json("records", folder / "raw")["records"]]
    assert described(kernels, "members") == expected
    assert described(records, "original_operators") == expected
    assert {kernel["model"] for kernel in kernels} == {"face_detection_yunet_2023mar_640"}


@pytest.mark.parametrize("options", ["--launches 200000", "--nodes 20000 --steps 5"])
def test_totals_of_a_large_synthetic_capture(opblame, shared, tmp_path, options):
    out = tmp_path / "large"
    subprocess.run(
        [sys.executable, shared / "tools/make_capture.py", out, *options.split()], check=True
    )
    truth = json.loads((out / "truth.json").read_text())
    response = opblame.json("kernels", out, "--strict")
    kernels = response["kernels"]
    assert int(response["total_ns"]) == truth["kernel_ns"]
    assert sum(int(kernel["run_count"]) for kernel in kernels) == truth["kernel_runs"]
    assert sum(bool(kernel["members"]) for kernel in kernels) == truth["graph_kernels"]
    assert sum(len(kernel["members"]) for kernel in kernels) == truth["original_operators"]


@pytest.mark.parametrize("name", ["alexnet_level0", "alexnet_level1", "llm"])
def test_a_kernel_table_gives_the_vendors_communication_time(opblame, shared, name):
    folder = shared / "traces/torch_npu" / name
    rows = [row for path in folder.rglob("step_trace_time.csv") for row in read_table(path)]
    expected_us = sum(float(row["Communication"]) for row in rows)
    found_ns = int(opblame.json("kernels", folder)["communication_ns"])
    assert found_ns / 1000 == pytest.approx(expected_us, abs=1)


def test_a_kernel_tables_steps_are_its_step_ids(opblame, shared):
    folder = shared / "faults/ascend/recorded-steps"
    response = opblame.json("diff", folder / "before_ascend_pt", folder / "after_ascend_pt")
    assert [response[side]["step_ns"] for side in ("before", "after")] == ["500000", "700000"]
