"""Times `blame --by module` on a large PyTorch trace: plain, gzipped, and as several ranks.

python3 -m tests.bench.compilers.kineto_blame TRACE.json [--peer 'COMMAND {}']...

The baselines are md5sum, and each inflater that is installed: Debian has them in isal,
libdeflate-tools and gzip.
"""

import argparse
import re
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.bench.ascend.run import measure

INFLATERS = ("igzip", "libdeflate-gzip", "gzip")


def report(name, result, baseline_name, baseline):
    wall, cpu, megabytes = result
    ratio = f"{wall / baseline[0]:6.2f}x {baseline_name}"
    print(f"{name:24}{wall:7.2f} s {ratio:22}{cpu:7.2f} s CPU {megabytes:6.0f} MB")


def write_ranks(trace, folder, count):
    """Copies that differ in their rank, so that none is taken for a copy."""
    folder.mkdir()
    for rank in range(count):
        with trace.open("rb") as source, (folder / f"rank{rank}.json").open("wb") as copy:
            head = re.sub(rb'"distributedInfo"', b'"unusedInfo"', source.read(1 << 16))
            copy.write(head.replace(b"{", b'{"distributedInfo": {"rank": %d}, ' % rank, 1))
            shutil.copyfileobj(source, copy)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trace", type=Path)
    parser.add_argument("--binary", default="out/opblame")
    parser.add_argument("--peer", action="append", default=[], help="{} stands for the trace")
    parser.add_argument("--ranks", type=int, default=4)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()

    def blame(path):
        return measure([options.binary, "blame", path, "--by", "module"], options.repeats)

    print(f"{options.trace}: {options.trace.stat().st_size / 1e6:.0f} MB")
    md5sum = measure(["md5sum", options.trace], options.repeats)
    report("md5sum", md5sum, "md5sum", md5sum)
    plain = blame(options.trace)
    report("blame", plain, "md5sum", md5sum)
    for peer in options.peer:
        command = [word.replace("{}", str(options.trace)) for word in shlex.split(peer)]
        report(peer[:23], measure(command, 1), "blame", plain)
    with tempfile.TemporaryDirectory() as scratch:
        packed, ranks = Path(scratch, "trace.json.gz"), Path(scratch, "ranks")
        with packed.open("wb") as out:
            subprocess.run(["gzip", "-c", options.trace], stdout=out, check=True)
        inflaters = {
            name: measure([name, "-t", packed], options.repeats)
            for name in filter(shutil.which, INFLATERS)
        }
        fastest = min(inflaters, key=inflaters.get)
        for name, result in (inflaters | {"blame, gzipped": blame(packed)}).items():
            report(name, result, fastest, inflaters[fastest])
        write_ranks(options.trace, ranks, options.ranks)
        report(f"blame, {options.ranks} ranks", blame(ranks), "one rank", plain)


if __name__ == "__main__":
    main()
