"""Times `opblame import` of a synthetic Kineto trace beside Python's json.load of the same file.

usage: python3 tests/bench/compilers/kineto_import.py out/opblame [--megabytes 1000] [--shape cpu]

json.load needs about five times the file's size in memory.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

CALLS_PER_STEP = 400
STEP_US = 100_000
FIRST_US = 3_603_029_046_000
KERNEL_US = 20
VENDOR_KERNEL = "sm90_xmma_gemm_bf16bf16_bf16f32_f32_tn_n_tilesize128x128x64_warpgroupsize1x1x1"
SHAPES = (
    '"Input type": ["c10::BFloat16", "c10::BFloat16"], "Input Strides": [[2048, 1], [1, 2048]], '
    '"Input Dims": [[32768, 2048], [2048, 2048]], "Concrete Inputs": ["", ""], '
)


def span(category: str, name: str, thread: int, start_us: int, us: int, args: str) -> str:
    """An event, laid out as Kineto writes it."""
    return (
        f'  {{\n    "ph": "X", "cat": "{category}", "name": "{name}", "pid": {thread}, '
        f'"tid": {thread},\n    "ts": {start_us}.125, "dur": {us}.000,\n'
        f'    "args": {{\n      {args}\n    }}\n  }},\n'
    )


def flow(phase: str, number: int, start_us: int) -> str:
    return (
        f'  {{\n    "ph": "{phase}", "id": {number}, "pid": 7, "tid": 7, "ts": {start_us}.125,\n'
        '    "cat": "ac2g", "name": "ac2g"\n  },\n'
    )


def generated_name(call: int, on_gpu: bool) -> str | None:
    """Every other call is a generated kernel, and the rest are matrix products."""
    prefix = "triton_poi" if on_gpu else "cpp"
    return f"{prefix}_fused_add_mul_silu_{call}" if call % 2 else None


def calls(step: int) -> Iterator[tuple[int, int, int]]:
    """Each call's position in the graph, its id and its start."""
    for call in range(CALLS_PER_STEP):
        number = step * 4 * CALLS_PER_STEP + 3 * call + 2
        yield call, number, FIRST_US + step * STEP_US + 100 * call + 10


def operators(step: int, on_gpu: bool) -> Iterator[str]:
    def op(name: str, number: int, start_us: int, us: int, more: str = "") -> str:
        args = f'"External id": {number},"Record function id": 0, {more}"Ev Idx": {number}'
        return span("cpu_op", name, 4242, start_us, us, args)

    first_id, first_us = step * 4 * CALLS_PER_STEP + 1, FIRST_US + step * STEP_US
    yield op("## Call CompiledFxGraph fsynthetic ##", first_id, first_us, STEP_US - 10)
    for call, number, start_us in calls(step):
        name = generated_name(call, on_gpu)
        yield op(name or "aten::mm", number, start_us, KERNEL_US, SHAPES if on_gpu else "")
        if not name:
            yield op("aten::resolve_conj", number + 1, start_us + 1, 1)
            yield op("aten::resolve_conj", number + 2, start_us + 3, 1)


def kernels(step: int, on_gpu: bool) -> Iterator[str]:
    for call, number, start_us in calls(step) if on_gpu else ():
        ids = f'"External id": {number}, "correlation": {number}'
        yield span("cuda_runtime", "cudaLaunchKernel", 4242, start_us + 8, 5, ids + ', "cbid": 211')
        yield flow("s", number, start_us + 8)
        details = ids + ', "device": 0, "stream": 7, "grid": [16384, 1, 1], "block": [512, 1, 1]'
        name = generated_name(call, on_gpu) or VENDOR_KERNEL
        yield span("kernel", name, 7, start_us + 50, KERNEL_US, details)
        yield flow("f", number, start_us + 50)


def write_run(folder: Path, size: int, on_gpu: bool) -> int:
    """Writes a log and a trace of at least `size` bytes. Returns the kernels' time in ns."""
    sections: list[Callable[[int, bool], Iterator[str]]] = [operators, kernels]
    steps = size // sum(len(event) for section in sections for event in section(0, on_gpu)) + 1
    with (folder / "trace.json").open("w") as trace:
        trace.write('{\n  "schemaVersion": 1,\n  "traceEvents": [\n')
        for section in sections:
            for step in range(steps):
                trace.write("".join(section(step, on_gpu)))
        trace.write('  {"ph": "i", "name": "Record Window End"}\n  ]\n}\n')
    mapping = {
        "cppCodeToPost": {
            f"{generated_name(call, on_gpu) or 'extern_kernels.mm'}:{call + 1}": [f"node_{call}"]
            for call in range(CALLS_PER_STEP)
        }
    }
    envelope = {"artifact": {"name": "inductor_provenance_tracking_node_mappings"}}
    record = f"V0101 00:00:00.0 1 log.py:1] {json.dumps(envelope)}\n\t{json.dumps(mapping)}\n"
    (folder / "compile.log").write_text(record)
    return steps * CALLS_PER_STEP * KERNEL_US * 1000


def measure(label: str, command: list[str]) -> tuple[float, float]:
    """Runs the command, prints what it cost, and returns its user and its CPU seconds."""
    start = time.monotonic()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"{label} failed")
    print(
        f"{label:15} {usage.ru_utime:6.2f} s user {usage.ru_stime:6.2f} s system "
        f"{time.monotonic() - start:6.2f} s wall {usage.ru_maxrss * 1024 / 1e6:6.0f} MB peak"
    )
    return usage.ru_utime, usage.ru_utime + usage.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description="Times the import of a synthetic Kineto trace.")
    parser.add_argument("opblame")
    parser.add_argument("--megabytes", type=int, default=1000)
    parser.add_argument("--shape", choices=["gpu", "cpu"], default="gpu")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        run, store = Path(scratch) / "run", ["--db", f"{scratch}/runs.db"]
        run.mkdir()
        expected_ns = write_run(run, options.megabytes * 10**6, options.shape == "gpu")
        trace = run / "trace.json"
        print(f"synthetic {options.shape} trace of {trace.stat().st_size / 1e6:.0f} MB")
        ours = measure("opblame import", [options.opblame, "import", str(run), "--name=t", *store])
        load = "import json, os, sys; trace = json.load(open(sys.argv[1])); os._exit(0)"
        python = measure("json.load", [sys.executable, "-c", load, str(trace)])
        user, cpu = (theirs / our for theirs, our in zip(python, ours, strict=True))
        print(f"opblame is {cpu:.1f} times as fast in CPU time, and {user:.1f} in user time")
        answer = subprocess.check_output([options.opblame, "blame", "run:t", "--json", *store])
        blame = json.loads(answer)
        if int(blame["total_ns"]) != expected_ns:
            sys.exit(f"the total is {blame['total_ns']} ns, but the trace holds {expected_ns}")


if __name__ == "__main__":
    main()
