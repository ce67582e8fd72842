"""Files that released versions wrote, and that users keep."""

import gzip
import json
import shutil

import pytest

from tests.e2e.released.write import RELEASED, measured
from tests.support.answers import has_all_of, problems


def each(pattern):
    paths = sorted(RELEASED.glob(f"*/{pattern}"))
    assert paths
    names = [str(path.relative_to(RELEASED)) for path in paths]
    return pytest.mark.parametrize("path", paths, ids=names)


def runs_beside(path):
    return json.loads(gzip.decompress(path.with_name("runs.json.gz").read_bytes()))


@each("runs.json.gz")
def test_a_run_file_opens_whole(opblame, path):
    for name, run in runs_beside(path).items():
        saved = json.loads(opblame.text("save", "-", stdin=json.dumps(run)))
        assert has_all_of(saved, run), name


@each("*.pb")
def test_a_binary_run_file_opens_whole(opblame, path):
    assert has_all_of(json.loads(opblame.text("save", path)), runs_beside(path)[path.stem])


@each("*.lock")
def test_a_lock_passes_its_own_recording_and_fails_another(opblame, path):
    recording = path.parent / "recordings" / path.stem
    assert opblame.text("diff", path, recording, "--strict").startswith("No fusion changed")
    fewer = path.read_text().rpartition("\nkernel")[0]
    assert opblame.json("diff", "-", recording, stdin=fewer, status=1)["changes"]


@each("recordings/*")
def test_a_recording_opens_whole(opblame, path):
    expected = json.loads((path.parents[1] / "answers.json").read_text())[path.name]
    assert measured(opblame.json, path) == expected
    assert not problems(opblame.json("kernels", path))


@each("recordings/*/sources/app/*.py")
def test_a_recording_shows_its_own_copy_of_the_source(opblame, path, tmp_path):
    # Bazel gives links, and source is not read through a link that leaves the run.
    run = shutil.copytree(path.parents[2], tmp_path / "run")
    lines = [line.strip() for line in path.read_text().splitlines() if line.endswith("# up")]
    assert lines[0] in opblame.text("blame", run, "--by", "line", "--width", 200)


@each("aoa")
def test_the_dump_of_a_models_rules_opens_whole(opblame, path):
    sides = ["--source", path / "checkpoint.tsv", "--destination", path]
    text = opblame.text(
        "aoa", "check", path / "load.json", *sides, "--save-rules", path / "save.json"
    )
    assert text == "No errors in 6 rules, from 8 tensors to 7 and back.\n"
    assert "model.py:39" in opblame.text("aoa", "why", "model.l.1.out", path / "load.json", *sides)


def test_a_line_that_also_runs_eagerly_is_explained_both_ways(opblame, tmp_path):
    folder = shutil.copytree(RELEASED / "1.1.0/recordings/inductor", tmp_path / "run")
    path = folder / "rank0.trace.json.gz"
    trace = json.loads(gzip.decompress(path.read_bytes()))
    line = {"cat": "python_line", "name": "/app/compiled.py(15): forward", "args": {}}
    trace["traceEvents"] += [e | line for e in trace["traceEvents"] if e["name"] == "aten::ones"]
    path.unlink()
    path.write_bytes(gzip.compress(json.dumps(trace).encode()))
    compiled, eager = opblame.json("why", "compiled.py:15", folder)["explanations"]
    assert "tanh" in compiled["subject"]["text"]
    assert [kernel["name"] for kernel in eager["kernels"]] == ["aten::ones"]
