"""usage: python3 -m tests.e2e.released.write BINARY

Writes the fixtures of the binary's version, from the recordings in that version's folder.
"""

import gzip
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.e2e.nsight.writer import training
from tests.support.answers import costs, times
from tests.support.postgres import Postgres
from tools.synthetic.torch_npu_writer import Job, train

RELEASED = Path("tests/e2e/released")


def measured(ask, path):
    """What a recording holds, apart from the estimates that a later version may improve."""
    kernels = ask("kernels", path)
    lines, modules = (costs(ask("blame", path, "--by", by)) for by in ("line", "module"))
    return {
        "kernels": times(kernels),
        "step_count": kernels["input"]["step_count"],
        "lines": sorted(lines),
        "modules": sorted(modules),
    }


def main(binary):
    def run(*arguments):
        return subprocess.check_output([binary, *map(str, arguments)])

    def write(name, data):
        (folder / name).write_bytes(gzip.compress(data, mtime=0) if ".gz" in name else data)

    def ask(*arguments):
        return json.loads(run(*arguments, "--json"))

    folder = RELEASED / run("--version").split()[-1].decode()
    recordings = {path.name: path for path in sorted((folder / "recordings").iterdir())}
    answers = {name: measured(ask, path) for name, path in recordings.items()}
    write("answers.json", json.dumps(answers, indent=1).encode() + b"\n")
    with tempfile.TemporaryDirectory() as scratch, Postgres() as server:
        inputs = recordings | {
            "ascend": "examples/ascend",
            "nsight": training().save(Path(scratch, "report.sqlite")),
            "torch_npu": train(Job(rank=5)).save(Path(scratch, "job_ascend_pt"), ["database"]),
        }
        file, address = Path(scratch, "store.db"), server.new_database()
        runs = {}
        for name, path in inputs.items():
            for db in (file, address):
                run("import", path, "--name", name, "--db", db)
            runs[name] = json.loads(run("save", f"run:{name}", "--db", file))
        write("runs.json.gz", json.dumps(runs).encode())
        write("store.db.gz", file.read_bytes())
        dump = [server.programs / "pg_dump", "--no-owner", "--no-privileges", address]
        # An older psql does not know these.
        write("store.sql.gz", re.sub(rb"\n\\(un)?restrict .*", b"", subprocess.check_output(dump)))
        write("inductor.pb", run("save", "run:inductor", "--format", "protobuf", "--db", file))
        write("inductor.lock", run("lock", "run:inductor", "--db", file))


if __name__ == "__main__":
    main(sys.argv[1])
