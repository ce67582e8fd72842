#!/usr/bin/env python3
"""Times `opblame aoa check` on real-size rules, beside `md5sum` on 200 MB in the same run.

usage: check_large.py OPBLAME

The rules, for 61 layers of 256 experts, are in the reference data.
"""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

ROUNDS = 7


@dataclass
class Cost:
    cpu_s: float
    wall_s: float
    peak_mb: float


def measure(command: list[str]) -> Cost:
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"failed: {' '.join(command)}")
    return Cost(usage.ru_utime + usage.ru_stime, time.perf_counter() - start, usage.ru_maxrss / 1e3)


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    default = Path(__file__).resolve().parents[4] / "shared"
    large = Path(os.environ.get("OPBLAME_SHARED", default)) / "aoa" / "large"
    if not large.is_dir():
        sys.exit(f"{large} is absent; set OPBLAME_SHARED to the reference data")
    inventories = [
        "--source",
        f"{large}/source.tsv.gz",
        "--destination",
        f"{large}/destination.tsv.gz",
    ]
    with tempfile.NamedTemporaryFile() as data:
        for _ in range(200):
            data.write(os.urandom(1_000_000))
        data.flush()
        commands = {"md5sum on 200 MB": ["md5sum", data.name]}
        for rules in ("rules.aoa", "rules_with_casts.aoa.gz"):
            commands[f"aoa check {rules}"] = [
                sys.argv[1],
                "aoa",
                "check",
                str(large / rules),
                *inventories,
            ]
        # In turns, so that a busy spell slows all alike.
        rounds = [[measure(command) for command in commands.values()] for _ in range(ROUNDS)]
    best = [min(costs, key=lambda cost: cost.cpu_s) for costs in zip(*rounds, strict=True)]
    print(f"{'best of ' + str(ROUNDS):36}{'CPU':>9}{'of md5sum':>11}{'wall':>9}{'peak':>9}")
    for name, cost in zip(commands, best, strict=True):
        ratio = cost.cpu_s / best[0].cpu_s
        print(
            f"{name:36}{cost.cpu_s:7.3f} s{ratio:11.2f}{cost.wall_s:7.3f} s{cost.peak_mb:6.0f} MB"
        )


if __name__ == "__main__":
    main()
