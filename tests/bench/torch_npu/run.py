"""Times `blame --by line` on each form of a SYNTHETIC torch_npu profile, beside md5sum.

python3 -m tests.bench.torch_npu.run [--steps N]
"""

import argparse
import multiprocessing
import tempfile
from contextlib import ExitStack
from pathlib import Path

from tests.bench.ascend.run import measure
from tools.synthetic.torch_npu_writer import Job, train

FORMS = ("raw", "trace", "database")
# As in the real profiles, a stack has about 20 frames, most of them PyTorch's.
TORCH = "/home/user/.local/lib/python3.9/site-packages/torch/nn/modules/module.py"
DEPTH = 16


def write(folder, steps):
    job = Job(rank=0)
    with ExitStack() as frames:
        for depth in range(DEPTH):
            frames.enter_context(job.function(TORCH, 1500 + depth, "_call_impl", 1520 + depth))
        train(job, steps)
    for form in FORMS:
        job.save(folder / f"{form}_ascend_pt", [form])


def bench(name, path, binary):
    files = [at for at in path.rglob("*") if at.is_file()]
    megabytes = sum(at.stat().st_size for at in files) / 1e6
    baseline, *_ = measure(["md5sum", *files], 3)
    seconds, _, memory = measure([binary, "blame", path, "--by", "line"], 3)
    print(
        f"{name:9}{megabytes:6.0f} MB: {seconds:5.2f} s, {megabytes / seconds:4.0f} MB/s, "
        f"{memory:4.0f} MB of memory; md5sum {baseline:5.2f} s"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=30_000, help="of six kernels each")
    parser.add_argument("--binary", default="out/opblame")
    parser.add_argument("--keep", type=Path, help="a folder for the profiles, to use them again")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        if not (folder / "raw_ascend_pt").exists():
            # A command's peak memory starts at that of the process that runs it.
            writer = multiprocessing.Process(target=write, args=(folder, options.steps))
            writer.start()
            writer.join()
        for form in FORMS:
            bench(form, folder / f"{form}_ascend_pt", options.binary)


if __name__ == "__main__":
    main()
