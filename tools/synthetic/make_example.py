"""Writes examples/ascend: a SYNTHETIC capture of a two-layer decoder, run for four steps.

Usage: python3 -m tools.synthetic.make_example FOLDER
"""

import random
import sys
from pathlib import Path

from tools.synthetic.ascend_writer import NS_PER_TICK, Writer

KIB = 1024
STEP_COUNT = 4
STREAM = 2
NORM = ["Cast", "Pow", "ReduceMean", "Add", "Sqrt", "Div", "Cast_1", "Mul", "Mul_1"]

# Kernel, operator type, module, its operators, microseconds, and KiB in, out and of weights.
LAYER = [
    ("rms_norm", "RmsNorm", "norm", NORM, 21, (2048, 2048, 8)),
    ("qkv", "MatMulV2", "attn", ["qkv_MatMul", "qkv_Add"], 186, (2048, 6144, 6144)),
    ("flash", "FlashAttention", "attn", ["QK", "Scale", "Softmax", "PV"], 342, (6144, 2048, 0)),
    ("PartitionedCall", "Transpose", "attn", ["Transpose"], 17, (2048, 2048, 0)),
    ("swiglu", "SwiGlu", "mlp", ["gate_MatMul", "Sigmoid", "Mul"], 268, (2048, 8192, 8192)),
    ("", "MatMulV2", "mlp", ["down_MatMul"], 204, (8192, 2048, 8192)),
]


def write(folder: Path) -> None:
    writer = Writer()
    times_us: list[int] = []

    def launch(name: str, op_type: str, time_us: int) -> None:
        writer.launch(name, op_type, STREAM, len(times_us))
        times_us.append(time_us)

    with writer.load(1, "decoder"):
        launch("trans_Cast_0", "Cast", 38)
        for layer in range(2):
            launch(f"trans_TransData_{layer + 1}", "TransData", 96)
            for kernel, op_type, module, operators, time_us, sizes in LAYER:
                members = [f"h.{layer}/{module}/{operator}" for operator in operators]
                name = f"{kernel}_{len(times_us)}" if kernel else members[0]
                launch(name, op_type, time_us)
                writer.fusion(name, members, [*(size * KIB for size in sizes), 0])
        writer.fusion("sample_15", ["head/Softmax", "head/TopK"], [256 * KIB, KIB, 0, 0])

    noise = random.Random(1)
    for step in range(1, STEP_COUNT + 1):
        with writer.model_call("ModelExecute", 1, step):
            for task, time_us in enumerate(times_us):
                ticks = int(time_us * 1000 * (0.97 + 0.06 * noise.random())) // NS_PER_TICK
                writer.run(STREAM, task, ticks * NS_PER_TICK)
    writer.save(folder / "PROF_000001_SYNTHETIC")


if __name__ == "__main__":
    write(Path(sys.argv[1]))
