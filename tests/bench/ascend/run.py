"""Times opblame on an Ascend capture, beside md5sum of the same slices.

python3 -m tests.bench.ascend.run CAPTURE... [--peer 'COMMAND {}'] [--write-fusions N]
"""

import argparse
import os
import random
import shlex
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from tools.synthetic.ascend_writer import Writer


def measure(command, repeats, before=lambda: None):
    """The wall seconds, CPU seconds and peak megabytes of the quickest run."""
    results = []
    for _ in range(repeats):
        before()
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != 0:
            raise SystemExit(f"{shlex.join(map(str, command))} failed")
        seconds = time.perf_counter() - start
        results.append((seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024))
    return min(results)


def report(name, result, baseline):
    wall, cpu, megabytes = result
    ratio = wall / baseline[0]
    print(f"  {name:16}{wall:7.2f} s {ratio:6.2f}x md5sum {cpu:7.2f} s CPU {megabytes:6.0f} MB")


def bench(capture, options, scratch):
    slices = [path for path in capture.rglob("*.slice_*") if path.suffix[7:].isdigit()]
    print(f"{capture}: {sum(path.stat().st_size for path in slices) / 1e6:.0f} MB")
    baseline = measure(["md5sum", *slices], options.repeats)
    report("md5sum", baseline, baseline)
    out = scratch / "out"

    def clear():
        shutil.rmtree(out, ignore_errors=True)

    jobs = {
        "kernels": ["kernels", capture],
        "import": ["import", capture, "--name", "a", "--db", out / "runs.db"],
        **{
            f"export {form}": ["export", capture, "--format", form, "--out", out]
            for form in options.formats
        },
    }
    for name, arguments in jobs.items():
        report(name, measure([options.binary, *arguments], options.repeats, clear), baseline)
    if options.peer:
        clear()
        shutil.copytree(capture, out)  # The vendor's parser writes into its input.
        report(
            "peer",
            measure(["sh", "-c", options.peer.replace("{}", shlex.quote(str(out)))], 1),
            baseline,
        )


def write_fusions(count, is_scrambled, folder):
    """A synthetic capture of fusions of 1 to 8 operators, over 100,000 names.

    Each name has its own operators, unless scrambled: then every record is another kernel.
    """
    writer, chance = Writer(), random.Random(1)
    names = [f"layers.{i // 100}/op_{i % 100}" for i in range(100_000)]

    def draw():
        return chance.choices(names, k=chance.randint(1, 8))

    operators = {name: draw() for name in names}
    with writer.load(1, "synthetic"):
        for name in chance.choices(names, k=count):
            writer.fusion(name, draw() if is_scrambled else operators[name])
    writer.run(1, 0, 20, kind=3)
    writer.save(folder, 2**25)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("captures", nargs="*", type=Path)
    parser.add_argument("--binary", default="out/opblame")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--formats", nargs="*", default=["csv"])
    parser.add_argument("--peer", help="a command to time too; {} is a copy of the capture")
    parser.add_argument(
        "--write-fusions", type=int, metavar="N", help="only write CAPTURE, with N fusions"
    )
    parser.add_argument("--scrambled", action="store_true")
    options = parser.parse_args()
    for capture in options.captures:
        if options.write_fusions:
            write_fusions(options.write_fusions, options.scrambled, capture)
            continue
        with tempfile.TemporaryDirectory() as scratch:
            bench(capture, options, Path(scratch))


if __name__ == "__main__":
    main()
