"""SYNTHETIC run files and traces, with numbers from which results are easy to work out."""

import json

from tests.e2e.pytorch.writer import Trace

SIGNATURE = (
    "void at::native::vectorized_elementwise_kernel<4, at::native::clamp_kernel(float), "
    "std::array<char*, 2ul> >(int, std::array<char*, 2ul>)"
)

# Each name, and how a reader must see it.
HOSTILE = {
    "</script><script>document.title='owned'</script>": None,
    "<!--<script>": None,
    "<img src=x onerror=alert(1)>": None,
    "__proto__": None,
    "constructor": None,
    '{body}{0}"\\': None,
    "a\u202eb\u2066c\u2028": "a\\u202eb\\u2066c\\u2028",
    "\x1b[31m\x00\n": "\\x1b[31m\\x00\\n",
}


class RunFile:
    def __init__(self, **fields):
        self.data = {"api_version": "opblame.run/v1", "format": "synthetic", **fields}
        self.data |= {"nodes": [], "steps": []}

    def node(self, kind, text, parents=(), step="", **fields):
        index = len(self.data["nodes"])
        self.data["nodes"].append({"kind": f"NODE_KIND_{kind}", "text": text, **fields})
        for parent in parents:
            self.step(parent, index, step)
        return index

    def step(self, origin, made, name, **fields):
        self.data["steps"].append({"from": origin, "to": made, "pass": name, **fields})

    def line(self, number, text, file="net.py"):
        return self.node("SOURCE_LINE", text, file=file, line=number)

    def operator(self, name, line=None, **fields):
        if line is None:
            return self.node("OPERATOR", name, **fields)
        place = {key: self.data["nodes"][line][key] for key in ("file", "line")}
        return self.node("OPERATOR", name, [line], "trace", **place, **fields)

    def kernel(self, name, operators, ns=None, runs=1, rank=0, ranks=1, **fields):
        times = {"run_count": runs, "total_ns": ns}
        timings = [] if ns is None else [times | {"rank": rank + i} for i in range(ranks)]
        return self.node("KERNEL", name, operators, "fuse", timings=timings, **fields)

    def write(self, path):
        path.write_text(json.dumps(self.data))
        return path


def small(is_timed=True, file="net.py"):
    """1,000 µs: line 2 has 400 of `fused`, line 3 its other 200 and all 250 of `tail`, line 4 has
    100, and 50 are inserted."""
    run = RunFile()

    def time(us):
        return us * 1000 if is_timed else None

    first = run.line(2, "y = relu(conv(x))", file)
    second = run.line(3, "y = norm(y)", file)
    third = run.line(4, "return head(y)", file)
    conv, relu = (run.operator(name, first, module="stem/block") for name in ("conv", "relu"))
    mean, scale = (run.operator(name, second, module="stem") for name in ("mean", "scale"))
    fused = run.kernel("fused", [], time(600), runs=2)
    for member in (conv, relu, mean):
        run.step(member, fused, "fuse", effort={"weight": 1})
    run.kernel("tail", [scale], time(250), runs=5)
    run.kernel("gemm", [run.operator("linear", third, module="head")], time(100), runs=1)
    run.kernel("copy", [], time(50), runs=10, role="KERNEL_ROLE_INSERTED")
    return run


def large(count, is_split=False, ranks=1):
    """Kernel i takes i + 1 µs, and is made from two operators, on lines 2i + 1 and 2i + 2."""
    run = RunFile()
    for i in range(count):
        # Letters, since a diff takes changes that differ only in numbers for repeats.
        word = "".join(chr(ord("a") + int(digit)) for digit in str(i))
        operators = [
            run.operator(f"{op}_{word}", run.line(2 * i + j, f"x = {op}_{word}(x)"))
            for j, op in enumerate(["mul", "add"], 1)
        ]
        for part in [operators[:1], operators[1:]] if is_split else [operators]:
            run.kernel(f"kernel_{i}", part, 1000 * (i + 1), ranks=ranks)
    return run


def hostile(is_split=False):
    run = RunFile(format="<b>", notes=list(HOSTILE))
    run.data["problems"] = [
        {"kind": "<i>", "count": 1, "message": "</script><h1>", "file": "<!--"},
    ]
    for i, name in enumerate(HOSTILE):
        line = run.line(1, name, file=name)
        fields = {"module": name, "op_type": name, "model": name}
        operators = [run.operator(name + suffix, line, **fields) for suffix in ("", "!")]
        for part in [operators[:1], operators[1:]] if is_split else [operators]:
            run.kernel(name, part, 1000 * (100 - i), model=name)
    return run


def job(folder):
    """Four steps on three H100s, of which rank 2 pauses for 3 ms at line 4 as the others wait.

    In each, rank r copies for 200 µs, and computes for 10, 2000 + 1000r, 8000 and 700 µs. Its first
    matmul has 4096(r + 1) rows, and is otherwise 8192 square.
    """
    folder.mkdir()
    for rank in range(3):
        trace = Trace(rank=rank)
        trace.header["deviceProperties"] = [{"name": "NVIDIA H100 80GB HBM3"}]
        for step in range(4):
            with trace.range(f"ProfilerStep#{step}"):
                add_step(trace, rank, step)
                trace.now = trace.device_free - 10
        trace.save(folder / f"rank{rank}.json")
    return folder


def add_step(trace, rank, step):
    def line(number):
        return trace.span("python_line", f"train.py({number}): step")

    shapes = {"Input Dims": [[4096 * (rank + 1), 8192], [8192, 8192]]}
    shapes["Input type"] = ["c10::BFloat16"] * 2
    sequence = {"Sequence number": step}
    with line(2), trace.range("load"):
        trace.op("aten::to", 200, "Memcpy HtoD", "gpu_memcpy")
    with line(3):
        trace.op("aten::relu", 10, SIGNATURE)
    with line(4):
        trace.now += 3000 * (rank == 2)
    with line(5), trace.module("Net_0"), trace.module("Linear_0"):
        trace.op("aten::mm", 2000 + 1000 * rank, "gemm", **shapes, **sequence)
    backward = "autograd::engine::evaluate_function: MmBackward0"
    with line(6), trace.span("cpu_op", backward, **sequence, **{"Fwd thread id": 1}):
        trace.op("aten::mm", 8000, "gemm")
        trace.op("c10d::allreduce_", 100 + 3000 * (rank != 2), "ncclKernel_AllReduce")
    with line(7), trace.range("Optimizer.step#SGD.step"):
        trace.op("aten::_foreach_add_", 700, "multi_tensor_apply")
