"""`export --format pprof`, as the real pprof reads it."""

import re
import subprocess

import pytest

from tests.e2e.pictures import synthetic


@pytest.fixture
def pprof(opblame, tmp_path):
    """Exports an input, and gives a function that runs pprof on the file."""

    def export(*arguments):
        opblame.run("export", *arguments, "--format", "pprof", "--out", tmp_path)

        def run(*flags):
            command = ["go", "tool", "pprof", *flags, tmp_path / "profile.pb.gz"]
            result = subprocess.run(
                command, capture_output=True, encoding="utf-8", env=opblame.env, check=True
            )
            assert result.stderr == ""
            return result.stdout

        return run

    return export


def top(run, *flags):
    """For each frame, its own time and that of all below it."""
    text = run("-top", "-unit=ns", "-nodefraction=0", *flags)
    rows = re.findall(r"^ *(\d+)(?:ns)? +\S+% +\S+% +(\d+)(?:ns)? +\S+% +(.*)$", text, re.M)
    return {name: (int(flat), int(cumulative)) for flat, cumulative, name in rows}


def test_stacks_lead_from_module_to_kernel(pprof, tmp_path):
    traces = pprof(synthetic.small().write(tmp_path / "run.json"))("-traces", "-unit=us")
    stacks = {}
    for block in re.split(r"-+\+-+\n", traces)[1:-1]:
        value, frames = re.search(r"(\d+)us +(.*)", block, re.S).groups()
        stacks[tuple(frame.strip() for frame in reversed(frames.splitlines()))] = int(value)
    first, second = "net.py:2 y = relu(conv(x))", "net.py:3 y = norm(y)"
    assert stacks == {
        ("stem/", "stem/block/", first, "conv", "fused"): 200,
        ("stem/", "stem/block/", first, "relu", "fused"): 200,
        ("stem/", second, "mean", "fused"): 200,
        ("stem/", second, "scale", "tail"): 250,
        ("head/", "net.py:4 return head(y)", "linear", "gemm"): 100,
        ("(inserted by the compiler)", "copy"): 50,
    }


def test_no_nanosecond_is_lost_to_rounding(pprof, tmp_path):
    run = synthetic.RunFile()
    lines = [run.line(number, "f()") for number in (1, 2, 3)]
    run.kernel("k", [run.operator(f"op{i}", lines[i % 3]) for i in range(7)], 101)
    frames = top(pprof(run.write(tmp_path / "run.json")))
    assert frames["k"] == (101, 101)
    assert [frames[f"net.py:{number} f()"][1] for number in (1, 2, 3)] == [
        15 + 14 + 14,
        15 + 14,
        15 + 14,
    ]


@pytest.mark.parametrize("example", ["ascend", "inductor", "jax"])
def test_it_agrees_with_kernels_and_blame(opblame, pprof, example):
    folder = f"examples/{example}"
    frames = top(pprof(folder))
    kernels = opblame.json("kernels", folder)
    assert sum(flat for flat, _ in frames.values()) == int(kernels["total_ns"])
    for kernel in kernels["kernels"]:
        assert frames.get(kernel["name"], (0, 0))[0] == int(kernel["total_ns"])
    for entry in opblame.json("blame", folder, "--by", "line")["entries"]:
        name = f"{entry['origin']} {entry['code']}".strip()
        assert frames.get(name, (0, 0))[1] == int(entry["estimated_ns"])


def test_pprof_annotates_the_source(pprof, tmp_path):
    source = tmp_path / "net.py"
    source.write_text("def f(x):\n  y = relu(conv(x))\n  y = norm(y)\n  return head(y)\n")
    run = pprof(synthetic.small(file=str(source)).write(tmp_path / "run.json"))
    assert re.search(r"450us +3: +y = norm\(y\)", run("-list=net.py", "-unit=us"))


def test_tags_tell_roles_and_estimates(pprof, tmp_path):
    run = pprof(synthetic.small().write(tmp_path / "run.json"))

    def kernels(tag):
        return {name for name, (flat, _) in top(run, f"-tagfocus={tag}").items() if flat}

    assert kernels("time=estimated") == {"fused"}
    assert kernels("role=inserted") == {"copy"}
    assert "estimates" in run("-comments")


def test_a_run_with_no_times_counts_origins(pprof, tmp_path):
    text = pprof(synthetic.small(is_timed=False).write(tmp_path / "run.json"))("-top")
    assert "Type: origins" in text and "of 6 total" in text


def test_ranks_add_up_unless_one_is_chosen(pprof, tmp_path):
    run = synthetic.RunFile()
    timings = [{"rank": 0, "total_ns": 5}, {"rank": 1, "total_ns": 7}]
    run.node("KERNEL", "k", timings=timings)
    path = run.write(tmp_path / "run.json")
    assert top(pprof(path))["k"] == (12, 12)
    assert top(pprof(path, "--rank", 1))["k"] == (7, 7)


def test_hostile_names_cannot_steer_the_terminal(pprof, tmp_path):
    run = pprof(synthetic.hostile().write(tmp_path / "run.json"))
    assert {shown or name for name, shown in synthetic.HOSTILE.items()} <= top(run).keys()
    assert "warning: </script><h1>" in run("-comments")
