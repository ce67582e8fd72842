"""Writes synthetic runs to compare."""

import json

from tools.synthetic.ascend_writer import Writer


class RunFile:
    """A run file. An operator's name is its key, and `key#2` is another with the same key."""

    def __init__(self, step_count=0):
        self.ranks = [{"step_count": step_count}] if step_count else []
        self.nodes, self.steps, self.operators = [], [], {}

    def add(self, kind, parents=(), **fields):
        self.nodes.append({"kind": f"NODE_KIND_{kind}", **fields})
        self.steps += [{"from": parent, "to": len(self.nodes) - 1} for parent in parents]
        return len(self.nodes) - 1

    def operator(self, name, line=0, model="", **fields):
        if (model, name) not in self.operators:
            key = name.split("#")[0]
            place = {"file": "/src/net.py", "line": line} if line else {}
            lines = [self.add("SOURCE_LINE", text=f"x = {key}(x)", **place)] if line else []
            self.operators[model, name] = self.add(
                "OPERATOR", lines, text=name, match_key=key, **place, **fields
            )
        return self.operators[model, name]

    def kernel(self, name, operators, ns=1000, runs=1, ranks=(0,), model="", **fields):
        """`ns` is the time of one run. With no operators, the compiler inserted it."""
        timings = [{"rank": rank, "run_count": runs, "total_ns": ns * runs} for rank in ranks]
        fields = {"role": "KERNEL_ROLE_FUSION" if operators else "KERNEL_ROLE_INSERTED"} | fields
        members = [self.operator(operator, model=model) for operator in operators]
        self.add("KERNEL", members, text=name, model=model, timings=timings, **fields)
        return self

    def save(self, path):
        run = {"api_version": "opblame.run/v1", "nodes": self.nodes, "steps": self.steps}
        path.write_text(json.dumps(run | {"ranks": self.ranks}))
        return path


def write_run(path, *kernels, **options):
    """Each kernel is its operators, with spaces between. They are named k0, k1 and so on."""
    run = RunFile()
    for number, kernel in enumerate(kernels):
        run.kernel(f"k{number}", kernel.split(), **options)
    return run.save(path)


def write_capture(folder, kernels, rank=-1, steps=1):
    """An Ascend capture of a static graph whose kernels, lists of operators, take 2 µs each."""
    writer = Writer(rank=rank)
    places = [(3 + number // 60000, number % 60000) for number in range(len(kernels))]
    with writer.load(1, "net"):
        for number, operators in enumerate(kernels):
            writer.launch(f"fused_{number}", "Add", *places[number])
            writer.fusion(f"fused_{number}", operators)
    for step in range(steps):
        with writer.model_call("ModelExecute", 1, step):
            pass
        writer.step_mark(0, iteration=step + 1)
        for place in places:
            writer.run(*place, 2000)
        writer.step_mark(1, iteration=step + 1)
    return writer.save(folder)


def summary(response):
    """The kind and the kernels of each change."""
    return [
        (change["kind"].removeprefix("CHANGE_KIND_").lower(), change["before"], change["after"])
        for change in response["changes"]
    ]
