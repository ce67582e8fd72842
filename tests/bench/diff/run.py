"""Times `opblame diff` on two synthetic Ascend captures, beside `opblame kernels` on each.

python3 -m tests.bench.diff.run [KERNELS...]
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.e2e.diff.runs import write_capture

OPBLAME = os.environ.get("OPBLAME", "out/opblame")


def measure(*arguments, status=0):
    """The least wall seconds and CPU seconds of five runs."""
    walls, cpus = [], []
    for _ in range(5):
        start = time.perf_counter()
        process = subprocess.Popen([OPBLAME, *arguments], stdout=subprocess.DEVNULL)
        _, code, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(code)
        if process.returncode != status:
            raise SystemExit(f"opblame {arguments[0]} exited with {process.returncode}")
        walls.append(time.perf_counter() - start)
        cpus.append(usage.ru_utime + usage.ru_stime)
    return min(walls), min(cpus)


def bench(count, folder):
    kernels = [
        [f"layers.{i // 12}/block.{i % 12}/op_{k}" for k in range(2 + i % 3)] for i in range(count)
    ]
    before = write_capture(folder / "before", kernels)
    kernels[7:8] = kernels[7][:1], kernels[7][1:]
    after = write_capture(folder / "after", kernels)
    lock = folder / "fusion.lock"
    lock.write_bytes(subprocess.check_output([OPBLAME, "lock", before]))
    both = map(sum, zip(measure("kernels", before), measure("kernels", after), strict=True))
    for name, (wall, cpu) in {
        "kernels, on each": both,
        "diff": measure("diff", before, after, status=1),
        "diff with a lock": measure("diff", lock, after, status=1),
    }.items():
        print(f"{count:8} kernels  {name:18}{wall:6.2f} s {cpu:6.2f} s CPU")


for size in sys.argv[1:] or ["25000", "100000"]:
    with tempfile.TemporaryDirectory() as scratch:
        bench(int(size), Path(scratch))
