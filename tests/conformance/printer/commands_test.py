"""The real binary against what prettier and AutoGraph's pretty_printer were recorded as giving."""

import json
import subprocess

import pytest

from tests.support.sanitizers import SANITIZED

# A sanitized binary starts slowly, and printer_cases_test gives the sanitizers every case.
STRIDE = 10 if SANITIZED else 1


def cases(shared, file, key):
    with open(shared / "printer" / file, encoding="utf-8") as lines:
        found = [case for case in map(json.loads, lines) if key in case]
    assert found
    return found[::STRIDE]


@pytest.fixture
def pipe(opblame):
    """Pipes text through a command as bytes, so that a carriage return stays one."""

    def pipe(text, command, *options):
        arguments = [opblame.binary, command, "-", *map(str, options)]
        output = subprocess.check_output(
            arguments, input=text.encode(), env=opblame.env, timeout=120
        )
        return output.decode()

    return pipe


def test_layouts_equal_prettiers(pipe, shared):
    for case in cases(shared, "doc_cases.jsonl", "layouts"):
        for layout in case["layouts"]:
            output = pipe(json.dumps(case["doc"]), "layout", "--width", layout["width"])
            assert output == layout["output"] + "\n", (case["id"], layout["width"])


def test_trees_equal_autographs(pipe, shared, server):
    for case in cases(shared, "tree_cases.jsonl", "plain"):
        command = ["tree", "--style", "autograph", *["--noanno"] * case["noanno"]]
        for recorded in filter(None, [case, case.get("ast")]):
            tree = json.dumps(recorded["tree"])
            assert pipe(tree, *command) == recorded["plain"], case["id"]
            for where in ([], ["--server", server]):
                output = pipe(tree, *command, "--color", "always", *where)
                assert output == recorded["color"], case["id"]


def test_dumps_print_as_their_trees_do(pipe, shared):
    for case in cases(shared, "tree_cases.jsonl", "dumps"):
        for dump in case["dumps"]:
            assert pipe(dump["text"], "tree", "--style", "autograph") == dump["plain"], case["id"]


def test_trees_on_which_autograph_fails_are_printed(pipe, shared):
    for case in cases(shared, "tree_cases.jsonl", "error"):
        output = pipe(json.dumps(case["tree"]), "tree", "--style", "autograph")
        assert output.startswith(case["tree"]["type"] + ":\n"), case["id"]
