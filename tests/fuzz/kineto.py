"""SYNTHETIC traces of torch.profiler, so short that most damage lands on what is read."""

import json

GPU = {"pid": 0, "tid": 7}
LOG = (
    b'V0101 a.py:1] {"artifact": {"name": "inductor_provenance_tracking_node_mappings"},'
    b' "frame_id": 0, "frame_compile_id": 0}\n'
    b'\t{"cppCodeToPost": {"triton_poi_fused_0:1": ["add"], "extern_kernels.mm:2": ["mm"]}}\n'
)


def span(category, name, start, duration, arguments=(), **more):
    event = {"ph": "X", "cat": category, "name": name, "pid": 9, "tid": 1}
    return event | {"ts": start, "dur": duration, "args": dict(arguments)} | more


def launch(kernel, at, thread=1, call="cudaLaunchKernel", category="kernel"):
    """A launch and its work, whose correlation is the time of the launch."""
    return [
        span("cuda_runtime", call, at, 1, {"correlation": at}, tid=thread),
        span(category, kernel, at + 5.125, 8, {"correlation": at}, **GPU),
    ]


def trace(events, **header):
    return json.dumps({"schemaVersion": 1, **header, "traceEvents": events}).encode()


def linear(at, thread=1):
    arguments = {"Sequence number": at, "Input Dims": [[8, 4], [[2]], []]}
    arguments["Input type"] = ["c10::Half", "TensorList", "Scalar"]
    return [
        span("python_function", "nn.Module: Linear_0", at, 9, tid=thread),
        span("python_function", "net.py(8): forward", at, 8, tid=thread),
        span("cpu_op", "aten::linear", at + 1, 6, arguments, tid=thread),
    ]


def host_step():
    node = {"Sequence number": 10, "Fwd thread id": 1}
    link = {"cat": "fwdbwd", "id": 1, "pid": 9}
    return [
        span("user_annotation", "ProfilerStep#1", 5, 60),
        span("user_annotation", "ProfilerStep#2", 65, 30),
        span("user_annotation", "encoder", 8, 6),
        span("python_function", "nn.Module: Net_0", 6, 20),
        *linear(10),
        link | {"ph": "s", "tid": 1, "ts": 11},
        link | {"ph": "f", "tid": 2, "ts": 30},
        span("cpu_op", "autograd::engine::evaluate_function: MmBackward0", 29, 30, node, tid=2),
        span("cpu_op", "MmBackward0", 30, 28, node, tid=2),
        span("python_function", "torch/utils/checkpoint.py(9): recompute_fn", 31, 12, tid=2),
        *linear(32, thread=2),
        span("cpu_op", "aten::mm", 45, 5, tid=2),
        span("user_annotation", "gloo:all_reduce", 52, 5, tid=3),
        span("user_annotation", "Optimizer.step#SGD.step", 70, 9),
        span("cpu_op", "aten::add_", 71, 5),
    ]


def training(**header):
    work = [span("kernel", "early", 2, 3, {"correlation": 1}, **GPU)]
    work += launch("gemm", 12) + launch("gemm", 34, 2) + launch("gemm", 46, 2)
    work += launch("ncclDevKernel_Generic", 53, 3)
    work += launch("Memset", 72, call="cudaMemsetAsync", category="gpu_memset")
    return trace(host_step() + work, **header)


def compiled(call="triton_poi_fused_0", on_gpu=True):
    events = []
    for at in (10, 110):
        events += [
            span("user_annotation", "Torch-Compiled Region: 0/0", at, 90),
            span("user_annotation", "## Call CompiledFxGraph fkey ##", at + 1, 80),
            span("cpu_op", call, at + 2, 9, {"External id": at}),
            span("cpu_op", "aten::mm", at + 20, 9),
        ]
        if on_gpu:
            events.append(span("kernel", call, at + 9, 5, {"External id": at}, **GPU))
            events += launch("gemm", at + 21)
    return trace(events)


def capture(kernel):
    """Only ROCm's launches name their kernel."""
    calls = [
        span("cuda_runtime", "hipStreamBeginCapture", 5, 1),
        span("cuda_runtime", "hipLaunchKernel", 12, 1, {"kernel": kernel} if kernel else {}),
        span("cuda_runtime", "hipStreamEndCapture", 25, 1),
    ]
    return trace(linear(10) + calls)


def replay():
    return trace(launch("gemm", 50, call="hipGraphLaunch"))


def traces():
    """Those that need no other file."""
    yield training(distributedInfo={"rank": 1}, deviceProperties=[{"name": "H100"}], host_name="a")
    yield trace(host_step())
    yield compiled()
    yield compiled("aten::sin", on_gpu=False)
    yield replay()
    # Merged from two ranks, told apart by a label and then by an argument.
    step = linear(10) + launch("gemm", 12)
    yield trace([e | {"pid": f"[TP{n}] {e['pid']}"} for n in (0, 1) for e in step])
    yield trace([e | {"args": e["args"] | {"rank": n}} for n in (0, 1) for e in step])
    # PyTorch 1.9's categories, and quotes that are not escaped.
    old = trace([span("Operator", "say 'hi'", 8, 9), *launch("gemm", 12, category="Kernel")])
    yield old.replace(b"cuda_runtime", b"Runtime").replace(b"'", b'"')
