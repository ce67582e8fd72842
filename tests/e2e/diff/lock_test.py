"""`opblame lock`, and `diff` against what it writes."""

import codecs
import gzip
import random
from pathlib import Path

import pytest

from tests.e2e.diff.runs import RunFile, summary, write_capture, write_run

VERSION_1 = Path("tests/e2e/diff/version1.lock")


@pytest.fixture
def lock(opblame, tmp_path):
    def lock(run):
        path = tmp_path / f"{Path(run).name}.lock"
        path.write_text(opblame.text("lock", run))
        return path

    return lock


@pytest.fixture
def described(tmp_path):
    """The run that VERSION_1 describes."""
    run = RunFile()
    run.add("OPERATOR", text="odd", match_key='#odd "key"\t')
    run.operators["decoder", "odd"] = 0
    run.kernel("d", ["odd"], ranks=(0, 1, 3), model="decoder")
    for operators in (["mm#1"], ["mm#2"], ["mm#1", "mm#2", "relu"], []):
        run.kernel("TransData_4", operators, ranks=(0, 1, 3), model="encoder")
    return run.kernel("alone", ["mm"], ranks=[2], model="other").save(tmp_path / "run.json")


def statements(text):
    return [line for line in text.splitlines() if not line.startswith("#")]


def test_version_1_is_read_and_written(opblame, described):
    opblame.run("diff", VERSION_1, described)
    assert statements(opblame.text("lock", described)) == statements(VERSION_1.read_text())


@pytest.mark.parametrize("example", ["examples/ascend", "examples/inductor", "examples/jax"])
def test_a_run_passes_its_own_lock(opblame, lock, example):
    path = lock(example)
    for sides in ((path, example), (example, path), (path, path)):
        assert opblame.text("diff", *sides).startswith("No fusion changed")
    opblame.run("diff", "-", example, stdin=path.read_text())


def test_a_lock_has_no_names_times_or_order_of_kernels(opblame, tmp_path):
    kernels = [["layer10/b", "layer10/a"], ["layer9/a"]]
    one = opblame.text("lock", write_capture(tmp_path / "a", kernels))
    assert one == opblame.text("lock", write_capture(tmp_path / "b", kernels[::-1], steps=3))
    expected = ["kernel", "  layer9/a", "kernel", "  layer10/a", "  layer10/b"]
    assert statements(one) == ["opblame.lock/v1", "", *expected]


def test_a_split_fails_the_gate_and_points_into_the_lock(opblame, lock, tmp_path):
    path = lock(write_run(tmp_path / "a.json", "a", "b c"))
    after = write_run(tmp_path / "b.json", "a", "b", "c")
    line = path.read_text().splitlines().index("  b")
    response = opblame.json("diff", path, after, status=1)
    assert summary(response) == [("split", [f"{path}:{line}"], ["k1", "k2"])]
    assert response["changes"][0]["sentence"] == (
        "b and c were one kernel and are now two, taking 2.00 µs a step."
    )
    assert "has no times" in opblame.error("diff", path, after, "--fail-slower", 10)


def random_run(path, rng, layers):
    run = RunFile()
    for ranks in rng.choice([[(0,)], [(0, 1)], [(0,), (1, 2)]]):
        for model in rng.choice([["m"], ["m", "n"]]):
            for number, operators in enumerate(layers):
                cut = rng.randrange(8)
                for part in (operators[:cut], operators[cut:])[rng.randrange(20) == 0 :]:
                    if part or rng.randrange(20) == 0:
                        run.kernel(f"k{number}_{len(run.nodes)}", part, ranks=ranks, model=model)
    return run.save(path)


@pytest.mark.parametrize("seed", range(25))
def test_a_lock_finds_what_its_run_finds(opblame, lock, tmp_path, seed):
    rng = random.Random(seed)
    names = [f"{key}#{n}" for key in "abcd" for n in range(8)]
    layers = [rng.sample(names, rng.randint(1, 4)) for _ in range(20)]
    before = random_run(tmp_path / "a.json", rng, layers)
    after = random_run(tmp_path / "b.json", rng, layers)

    def keys(kernels):
        return sorted(sorted(op["match_key"] for op in kernel["operators"]) for kernel in kernels)

    def found(*sides):
        changes = opblame.json("diff", *sides, status=1)["changes"]
        return {
            str((c["kind"], keys(c["before_kernels"]), keys(c["after_kernels"]))) for c in changes
        }

    opblame.run("diff", lock(before), before)
    assert found(lock(before), after) == found(before, lock(after)) == found(before, after)


def test_any_key_survives_a_lock(opblame, lock, tmp_path):
    keys = [
        " a",
        "b ",
        '"c"',
        "^ d",
        "kernel",
        "e\nf\r",
        "\x1b[2J\u202e\x85",
        "\\x41",
        "卷积",
        "<" * 7,
    ]
    run = RunFile().kernel("k", keys).kernel("<<<<<<<\n", []).save(tmp_path / "run.json")
    assert lock(run).read_text().replace("\n", "").isprintable()
    opblame.run("diff", lock(run), run)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: codecs.BOM_UTF8 + text.encode(),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.rstrip().encode(),
        lambda text: ("\n# Ours.\n" + text.replace("\n", " \t\n\n")).encode(),
        lambda text: text.replace("\n  ", "\n\t").encode(),
        lambda text: gzip.compress(text.encode()),
    ],
)
@pytest.mark.parametrize("name", ["fusion.lock", "baseline.txt"])
def test_a_lock_is_read_as_people_save_it(opblame, described, tmp_path, save, name):
    (tmp_path / name).write_bytes(save(VERSION_1.read_text()))
    opblame.run("diff", tmp_path / name, described)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", " is empty"),
        ("[[package]]\n", ":1: this is no lock file of opblame"),
        ("opblame.lock/v2\n", ":1: this is `opblame.lock/v2`, but this opblame reads"),
        ("V\nkernel\n<<<<<<< HEAD\n  a\n", ":3: this is a merge conflict"),
        ("V\nkernel\nkernel\n  a\n", ":2: this kernel has no operators"),
        ("V\n  a\n", ":2: an indented operator must follow `kernel`"),
        ("V\nfusion\n", ":2: expected `kernel`"),
        ("V\nkernel\n  a\nkernel\n  ^2 a\n", ":5: `^` marks an operator that no earlier"),
        ('V\nkernel\n  "a\\q"\n', ":3: quoted text must"),
        ("V\nkernel\n  caf\xe9\n", ":3: this is not UTF-8"),
        ("V\nranks 3-1\n", ":2: expected ranks such as"),
        ("V\nranks 0-1\nranks 1\n", ":3: rank 1 is listed twice"),
        ("V\nkernel\n  a\nranks 1\n", ":4: `ranks` must come before"),
    ],
)
def test_a_fault_is_named_with_its_line(opblame, tmp_path, text, message):
    path = tmp_path / "fusion.lock"
    path.write_bytes(text.replace("V\n", "opblame.lock/v1\n").encode("latin-1"))
    assert f"{path}{message}" in opblame.error("diff", path, "examples/jax")


def test_a_lock_is_no_profile(opblame, described):
    for command in ("kernels", "lock"):
        assert "only `opblame diff` reads one" in opblame.error(command, VERSION_1)
    folder = described.parent / "folder"
    folder.mkdir()
    (folder / "fusion.lock").write_text("opblame.lock/v1\n")
    described.rename(folder / "run.json")
    opblame.run("diff", VERSION_1, folder)
