"""`opblame profile` and `opblame.profile()` on real PyTorch."""

import gzip
import json
import os
import signal
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from tests.recorder import accuracy
from tests.recorder.frameworks import Workspace
from tests.support.answers import costs, problems

LINEAR_LAYERS = {f"blocks/{block}/{layer}" for block in (0, 1) for layer in ("up", "down")}
SECRET = "hunter2-in-the-environment"


@pytest.fixture
def user(opblame, tmp_path):
    return Workspace("torch", opblame, tmp_path / "work")


def step_count(user):
    return int(user.blame("op")["input"]["step_count"])


def all_bytes(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return b"".join(
        gzip.decompress(at.read_bytes()) if at.suffix == ".gz" else at.read_bytes() for at in files
    )


def test_an_unchanged_program_gets_its_lines_and_modules(user):
    result = user.profile("train.py --evaluations 20 --accumulate 2", "--steps", "3")
    assert result.stdout.count("step ") >= 10 and "step 9 " in result.stdout
    assert "hidden = self.up(x)  # up" in result.stdout
    assert "recorded 3 steps of SGD.step" in result.stderr and str(user.run) in result.stderr
    assert step_count(user) == 3
    # Two passes of two blocks in each step, and nothing of the evaluation or the warm-up.
    assert user.runs_of("aten::tanh") == user.runs_of("aten::tanh_backward") == 3 * 2 * 2
    model = {user.line("train.py", name) for name in ("up", "gate", "down", "loss")}
    assert user.blamed_lines("--phase", "backward") >= model
    assert user.blamed_lines("--phase", "optimizer") == {user.line("train.py", "step")}
    assert costs(user.blame("module")).keys() >= LINEAR_LAYERS
    assert "f32[16,32]" in user.opblame.text("why", "aten::linear", user.run)

    in_trace = Counter()
    events = accuracy.read_events(user.run / "rank0.trace.json.gz")
    for event, (file, line) in accuracy.operators_with_lines(events, lambda at: "aten::" in at):
        in_trace[f"{file}:{line}"] += int(event["dur"] * 1000)
    forward = costs(user.blame("line", "--phase", "forward"))
    assert {line: forward[line] for line in model} == {line: in_trace[line] for line in model}

    (user.folder / "train.py").write_text("# All gone.\n" * 100)
    assert "hidden = self.up(x)  # up" in user.opblame.text("blame", user.run, "--by", "line")


@pytest.mark.parametrize("tracer", ["MonitoringTracer", "SettraceTracer"])
def test_operators_are_on_the_lines_that_a_dispatch_mode_finds(user, tmp_path, tracer):
    program, answers = user.folder / "tricky.py", tmp_path / "oracle.json"
    subprocess.run([user.python, user.folder / "oracle.py", program, answers], check=True)
    # The second is otherwise used only before Python 3.12.
    (user.folder / "start.py").write_text(
        f"import runpy\nfrom opblame._recorder import tracer\ntracer.BestTracer = tracer.{tracer}\n"
        f"runpy.run_path({str(program)!r}, run_name='__main__')\n"
    )
    user.profile("start.py", "--steps", "3", "--stop")
    rows, trace = json.loads(answers.read_text()), user.run / "rank0.trace.json.gz"
    in_trace = accuracy.score_trace(rows, trace, 3)
    assert in_trace.total > 600 and in_trace.right >= 0.99 * in_trace.total, in_trace.misses
    # A busy machine can make a short autograd.Function count as one kernel.
    in_blame = accuracy.score_blame(rows, trace, 3, user.opblame.binary, tmp_path)
    assert in_blame.total > 600 and in_blame.right >= 0.98 * in_blame.total, in_blame.misses
    assert costs(user.blame("module", "--phase", "recompute")).keys() == {
        f"layers/{layer}{part}" for layer in (0, 1) for part in ("", "/up", "/act")
    }


def test_compiled_code_has_its_lines_from_a_cold_and_a_warm_cache(user, tmp_path):
    env = {"TORCHINDUCTOR_CACHE_DIR": str(tmp_path / "cache"), "TORCH_PASSWORD": SECRET}
    user.profile("compiled.py", "--steps", "2", env=env)
    assert SECRET.encode() not in all_bytes(user.run)
    user.run.rename(tmp_path / "cold")
    script = user.folder / "compiled.py"
    script.write_text("\n" * 3 + script.read_text())
    user.profile("compiled.py", "--steps", "2", env=env)
    log = (user.run / "rank0.compile.log").read_text()
    assert "fx_graph_cache_hit" in log and "torch._dynamo.graph_break()" in log

    for run, shift in ((tmp_path / "cold", 0), (user.run, 3)):
        lines = (user.line("compiled.py", name).split(":") for name in ("up", "gate", "down"))
        wanted = {f"{file}:{int(line) + shift}" for file, line in lines}
        for phase in ("forward", "backward"):
            answer = user.opblame.json("blame", run, "--by", "line", "--phase", phase)
            assert costs(answer).keys() >= wanted and not problems(answer)
        modules = costs(user.opblame.json("blame", run, "--by", "module"))
        assert modules.keys() - {"(top level)", "block"} == {"block/up", "block/down"}


def test_each_rank_of_torchrun_is_recorded_and_all_stop_together(user):
    launcher = "-m torch.distributed.run --nproc-per-node=2 --rdzv-backend=c10d"
    place = "--rdzv-endpoint=127.0.0.1:0 --local-addr=127.0.0.1"
    program = f"{launcher} {place} {user.folder}/train.py --steps 100000"
    result = user.profile(program, "--steps", "2", "--stop", env={"GLOO_SOCKET_IFNAME": "lo"})
    assert result.stderr.count("cleaned up") == 2 and "Traceback" not in result.stderr
    for rank in "01":
        assert user.runs_of("aten::tanh", "--rank", rank) == 2 * 2
    assert int(user.blame("op")["communication_ns"]) > 0
    assert costs(user.blame("module")).keys() >= LINEAR_LAYERS


def test_workers_are_ranks_but_their_launcher_and_data_loaders_are_not(user):
    user.profile("workers.py", "--steps", "2")
    assert sorted(at.name for at in user.run.glob("rank*")) == [
        "rank0.trace.json.gz",
        "rank1.trace.json.gz",
    ]
    assert user.runs_of("aten::tanh") == 2 * 2 * 2


@pytest.mark.parametrize(("end", "status"), [("raise", 1), ("_exit", 7)])
def test_a_crash_keeps_the_steps_before_it(user, end, status):
    result = user.profile(f"train.py --steps 4 --end {end}", status=status)
    assert "recorded 3 steps of SGD.step, of the 5 asked for" in result.stderr
    assert ("the program's own fault" in result.stderr) == (end == "raise")
    assert "_recorder" not in result.stderr
    assert user.runs_of("aten::tanh") == 3 * 2


@pytest.mark.parametrize(
    ("number", "send"), [(signal.SIGINT, os.killpg), (signal.SIGTERM, os.kill)]
)
def test_a_signal_keeps_the_steps_before_it(user, number, send):
    command = user.command("train.py --steps 3 --end wait")
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "start_new_session": True}
    with user.opblame.start(*command, **options) as process:
        assert "waiting\n" in iter(process.stdout.readline, "")
        send(process.pid, number)
        shown, _ = process.communicate(timeout=60)
    assert process.returncode == -number
    assert "# gate" in shown and user.runs_of("aten::tanh") == 2 * 2


def test_a_programs_own_profiler_has_the_right_of_way(user, tmp_path):
    result = user.profile(f"train.py --steps 8 --own-profile {tmp_path}/own.json")
    assert "a profiler of its own" in result.stderr
    own = json.loads((tmp_path / "own.json").read_text())["traceEvents"]
    assert sum(event["name"] == "aten::tanh" for event in own) == 8 * 2
    assert user.runs_of("aten::tanh") == 5 * 2


def test_a_fault_of_the_recorder_does_not_end_the_job(user):
    (user.folder / "start.py").write_text(
        "import sys, train\nfrom opblame._recorder import kineto\n"
        "kineto.Trace.write = None\ntrain.main()\nsys.exit(3)\n"
    )
    result = user.profile("start.py", status=3)
    assert "step 9 " in result.stdout and "the recorder failed" in result.stderr
    assert not user.run.exists()


def with_package(user):
    return user.opblame.env | {
        "PYTHONPATH": Path("python").absolute(),
        "PYTHONDONTWRITEBYTECODE": "1",
        "OPBLAME_BINARY": user.opblame.binary,
    }


@pytest.mark.parametrize("is_in_use", [True, False])
def test_a_device_that_the_profiler_does_not_time_is_named(user, is_in_use):
    program = (
        "import types, torch, opblame\n"
        f"torch.npu = types.SimpleNamespace(is_initialized=lambda: {is_in_use})\n"
        "with opblame.profile():\n    torch.ones(4).sum()\n"
    )
    options = {"cwd": user.folder, "env": with_package(user), "text": True}
    shown = subprocess.check_output(
        [user.python, "-c", program], stderr=subprocess.STDOUT, **options
    )
    assert ("record with torch_npu.profiler" in shown) == is_in_use
    assert "recorder failed" not in shown


def test_a_block_is_recorded_and_loaded_as_rows(user):
    env = with_package(user)
    shown = subprocess.check_output([user.python, "notebook.py"], cwd=user.folder, env=env)
    lines, modules = json.loads(shown)
    user.run = user.folder / "opblame-runs/1"
    assert sum(row["estimated_ns"] for row in lines) == int(user.blame("line")["total_ns"])
    assert user.line("train.py", "gate") in {f"{row['file']}:{row['line']}" for row in lines}
    # The model itself is never called, but only its blocks.
    assert {row["origin"] for row in modules} >= LINEAR_LAYERS
    assert user.runs_of("aten::tanh") == 3 * 2
