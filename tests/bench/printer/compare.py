"""Runs the printer and its peers by turns, and prints the best CPU time of each. See run.sh."""

import ast
import gc
import hashlib
import itertools
import json
import subprocess
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

RECORDS = 13_600  # A million nodes.
DOC_SHA256 = "d9c5e73338788bd9"  # The start of the hash of prettier's output.

Times = dict[str, float]


def run(*command: object) -> Times:
    times: Times = json.loads(subprocess.check_output([str(part) for part in command]))
    return times


def total(times: Times) -> float:
    return times.get("build", 0) + times["print"]


def best(rounds: int, *jobs: Callable[[], Times]) -> list[Times]:
    """Jobs take turns, so that a busy spell of the machine falls on all of them."""
    results = [[job() for job in jobs] for _ in range(rounds)]
    return [
        {key: min(times[key] for times in runs) for key in runs[0]}
        for runs in zip(*results, strict=True)
    ]


def report(name: str, times: Times, remark: str = "") -> None:
    build = f"{times['build']:.1f}" if "build" in times else "-"
    print(f"{name:<38}{build:>9}{times['print']:>10.1f}  {remark}".rstrip(), flush=True)


def library_statements() -> Iterator[ast.stmt]:
    warnings.simplefilter("ignore")
    for path in itertools.cycle(sorted(Path(ast.__file__).parent.glob("*.py"))):
        yield from ast.parse(path.read_bytes()).body


def library_tree(nodes: int) -> ast.Module:
    """Statements of the standard library, up to about that many nodes."""
    module = ast.Module(body=[], type_ignores=[])
    statements = library_statements()
    while nodes > 0:
        module.body.append(next(statements))
        nodes -= sum(1 for _ in ast.walk(module.body[-1]))
    return module


def time_dump(tree: ast.AST) -> Times:
    start = time.process_time()
    ast.dump(tree, indent=3)
    return {"print": 1000 * (time.process_time() - start)}


def compare_documents(ours: Path, peer: Path, output: Path) -> None:
    small, peers = best(15, lambda: run(ours, "doc", RECORDS, output), lambda: run(peer, RECORDS))
    if not hashlib.sha256(output.read_bytes()).hexdigest().startswith(DOC_SHA256):
        sys.exit("the document's layout is wrong")
    [large] = best(3, lambda: run(ours, "doc", 10 * RECORDS, output))
    report("document, 1M nodes: OCaml Format", peers)
    report("document, 1M nodes", small, f"{total(peers) / total(small):.1f}x as fast; right hash")
    report("document, 10M nodes", large, f"{total(large) / total(small):.1f}x as long")


def compare_trees(ours: Path, output: Path) -> None:
    small, large = output.with_name("small.dump"), output.with_name("large.dump")
    small.write_text(ast.dump(library_tree(100_000)), encoding="utf-8")
    tree = library_tree(1_000_000)
    large.write_text(ast.dump(tree), encoding="utf-8")
    [peers] = best(3, lambda: time_dump(tree))
    report("tree, 1M nodes: ast.dump(indent=3)", peers)
    for style in ("autograph", "readable"):
        tenth, whole = best(
            5,
            lambda style=style: run(ours, style, small, output),
            lambda style=style: run(ours, style, large, output),
        )
        report(f"tree, 100k nodes: {style}", tenth)
        report(
            f"tree, 1M nodes: {style}",
            whole,
            f"prints {peers['print'] / whole['print']:.1f}x as fast; "
            f"{whole['print'] / tenth['print']:.1f}x as long as 100k; "
            f"{output.stat().st_size / 1e6:.0f} MB",
        )


def main() -> None:
    gc.disable()  # The peer at its best.
    ours, peer, scratch = map(Path, sys.argv[1:])
    output = scratch / "output"
    print(f"{'CPU milliseconds':<38}{'build':>9}{'print':>10}")
    compare_documents(ours, peer, output)
    compare_trees(ours, output)
    report("table, 100k rows", *best(3, lambda: run(ours, "table", 100_000, output)))


if __name__ == "__main__":
    main()
