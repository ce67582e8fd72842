"""Writes synthetic Kineto traces. Times are in microseconds."""

import itertools
import json
from contextlib import contextmanager


class Trace:
    def __init__(self, pid=100, rank=None):
        self.pid, self.events, self.now, self.device_free = pid, [], 1000, 0
        self.header = {} if rank is None else {"distributedInfo": {"rank": rank}}
        self.ids = itertools.count(1)

    def add(self, category, name, start, duration, place, **args):
        event = {"ph": "X", "cat": category, "name": name, "pid": place[0], "tid": place[1]}
        self.events.append(event | {"ts": start, "dur": duration, "args": args})

    @contextmanager
    def span(self, category, name, **args):
        start = self.now
        self.now += 1
        yield
        self.now += 1
        self.add(category, name, start, self.now - start, (self.pid, 1), **args)

    def module(self, name):
        return self.span("python_function", f"nn.Module: {name}")

    def frame(self, name):
        return self.span("python_function", name)

    def range(self, name):
        return self.span("user_annotation", name)

    def op(self, name, us, kernel="k", category="kernel", start=None, stream=7, **args):
        """An operator that launches one kernel, which runs at `start` or else as soon as it can."""
        correlation = next(self.ids)
        with (
            self.span("cpu_op", name, **args),
            self.span("cuda_runtime", "cudaLaunchKernel", correlation=correlation),
        ):
            start = start or max(self.now, self.device_free)
        self.add(category, kernel, start, us, (0, stream), correlation=correlation)
        self.device_free = start + us
        return self

    def save(self, path):
        path.write_text(json.dumps({"schemaVersion": 1, **self.header, "traceEvents": self.events}))
        return path


def layers(names, steps, rank=None):
    """In each step every module launches one kernel, of 1 µs, 2 µs and so on."""
    trace = Trace(rank=rank)
    for _ in range(steps):
        for us, name in enumerate(names, 1):
            with trace.module(f"{name}_0"):
                trace.op(f"aten::{name}", us, kernel=f"{name}<{'float, ' * 70}>")
    return trace
