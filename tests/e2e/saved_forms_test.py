"""Files as editors, Windows and spreadsheets save them give the same answers."""

import csv
import gzip
import json
import shutil
from pathlib import Path

import pytest

AOA = Path("examples/aoa")
ASCEND = Path("examples/ascend")
INDUCTOR = Path("examples/inductor")
LAYERS = {"Layers": [{"Name": "Conv_0 + Relu_1", "LayerType": "CaskConvolution"}]}
PROFILE = [{"count": 10}, {"name": "Conv_0 + Relu_1", "timeMs": 2.5}]
HLO = """HloModule step

ENTRY main {
  x = f32[8]{0} parameter(0)
  ROOT y = f32[8]{0} negate(x), metadata={op_name="jit(step)/neg"}
}
"""

FORMS = {
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "blank lines": lambda text: f"\n\n{text}\n\n".encode(),
    "no final newline": lambda text: text.rstrip("\n").encode(),
}


@pytest.fixture
def tables(opblame, tmp_path):
    """The example's op_summary and fusion_op."""
    opblame.run("export", ASCEND, "--out", tmp_path / "csv")
    return [next(tmp_path.glob(f"csv/{name}_*")) for name in ("op_summary", "fusion_op")]


def fusion_times(response):
    return {k["name"]: (k["members"], k["total_ns"]) for k in response["kernels"]}


@pytest.mark.parametrize("form", FORMS)
def test_every_text_is_read_however_it_was_saved(opblame, tables, tmp_path, form):
    def check(name, text, *command):
        path = tmp_path / name
        arguments = [path if word == "{}" else word for word in command]
        path.write_text(text, "utf-8")
        plain = opblame.text(*arguments, "--strict")
        path.write_bytes(FORMS[form](text))
        assert opblame.text(*arguments, "--strict") == plain, name

    rules, source = AOA / "load.aoa", AOA / "checkpoint.tsv"
    model = ("--destination", AOA / "model.tsv")
    check("load.aoa", rules.read_text(), "aoa", "expand", "{}", "--source", source, *model)
    check("source.tsv", source.read_text(), "aoa", "check", rules, "--source", "{}", *model)
    check("fusion.lock", opblame.text("lock", ASCEND), "diff", "{}", ASCEND)
    check("run.json", opblame.text("save", ASCEND), "kernels", "{}")
    check("op_summary.csv", tables[0].read_text(), "kernels", "{}")
    check("fusion_op.csv", tables[1].read_text(), "kernels", "{}")
    log = gzip.decompress((INDUCTOR / "compile.log.gz").read_bytes()).decode()
    check("compile.log", log, "kernels", "{}")
    check(
        "trace.json",
        (INDUCTOR / "trace.json").read_text(),
        "kernels",
        "{}",
        tmp_path / "compile.log",
    )
    check("step.hlo.txt", HLO, "kernels", "{}")
    check("net.graph.json", json.dumps(LAYERS, indent=1), "kernels", "{}")
    check("net.profile.json", json.dumps(PROFILE, indent=1), "kernels", "{}")
    check("tree.json", '{"list": [\n{"str": "café"}]}\n', "tree", "{}")
    check("tree.txt", "Name(\n   id='café')\n", "tree", "{}")
    check("document.json", '["café",\n{"op": "line"}, "x"]\n', "layout", "{}")


def test_decimal_commas_beside_start_times_that_stayed_text(opblame, tables):
    with tables[0].open(newline="") as file:
        rows = list(csv.reader(file))
    with tables[0].open("w", newline="") as file:
        csv.writer(file, delimiter=";").writerows(
            [cell if cell.endswith("\t") else cell.replace(".", ",") for cell in row]
            for row in rows
        )
    expected = opblame.json("kernels", ASCEND)["total_ns"]
    assert opblame.json("kernels", *tables, "--strict")["total_ns"] == expected


def test_two_tables_in_two_folders_are_one_export(opblame, tables, tmp_path):
    (tmp_path / "downloads").mkdir()
    moved = shutil.move(tables[1], tmp_path / "downloads")
    response = opblame.json("kernels", tables[0], moved, "--strict")
    assert response["input"]["rank_count"] == 1
    assert fusion_times(response) == fusion_times(opblame.json("kernels", ASCEND))


@pytest.mark.parametrize("name", ["net.profile.json", "trace.json.gz", "OP_SUMMARY.CSV"])
def test_a_named_file_that_is_not_read_is_named(opblame, tmp_path, name):
    (tmp_path / "net.graph.json").write_text(json.dumps(LAYERS))
    (tmp_path / name).touch()
    result = opblame.run("kernels", tmp_path / "net.graph.json", tmp_path / name)
    assert f"{tmp_path / name} is not read" in result.stderr
