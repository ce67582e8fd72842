"""Small synthetic runs to upload."""

import json
from pathlib import Path

from tests.support.servers import chunks


def run_file(times, rank=0, host="", members=None, **fields):
    """Files with one run of these kernels and their times. Each is made from two operators."""
    nodes, steps = [], []
    for name, ns in times.items():
        operators = (members or {}).get(name, [f"{name}/a", f"{name}/b"])
        kernel = len(nodes) + len(operators)
        steps += [{"from": len(nodes) + i, "to": kernel} for i in range(len(operators))]
        nodes += [{"kind": "NODE_KIND_OPERATOR", "text": text} for text in operators]
        timings = [{"rank": rank, "total_ns": ns}]
        nodes.append({"kind": "NODE_KIND_KERNEL", "text": name, "timings": timings})
    run = {
        "api_version": "opblame.run/v1",
        "format": "test",
        "ranks": [{"number": rank, "host": host}],
        "nodes": nodes,
        "steps": steps,
    }
    return {"run.json": json.dumps(run | fields).encode()}


def numbered(count, ns=10):
    return run_file({f"k{i}": ns for i in range(count)})


def save(files, folder):
    folder.mkdir()
    for name, data in files.items():
        (folder / name).write_bytes(data)
    return folder


def files_in(folder):
    return {str(path): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def stalled(gate, name, files=None):
    """An import that sends all but its end, and waits."""
    yield {"name": name}
    yield from chunks(files or numbered(3))
    gate.wait(200)
