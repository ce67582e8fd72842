"""Small SYNTHETIC Ascend captures that between them have every family that is decoded."""

import struct

from tools.synthetic.ascend_writer import (
    ACL,
    COMMUNICATION,
    MIX_AIC,
    NODE,
    RUNTIME,
    Writer,
    pack_tensors,
)

PIPES = ("PipeUtilization", "0x8,0xa,0x9,0xb,0xc,0xd,0x54,0x55")


def static_graph(platform):
    writer = Writer(platform)
    writer.count_events(PIPES, ("Memory", "0x15,0x16"))
    with writer.load(1, "net"):
        writer.launch("k", "Conv", 1, 0)
        writer.fusion("k", list("abcdefghi"))
    for mark in (0, 2, 3, 4, 1, 60000, 60001):
        writer.step_mark(mark)
    for _ in range(2):
        writer.run(1, 0, 100)
        writer.counters(1, 0, 8000, range(8))
    return writer


def flips():
    writer = Writer(rank=3, devices=(0, 1))
    writer.host_record("compact.expand_stream_spec", RUNTIME, 804, b"\1")
    for number in (1, 2, 65535):
        writer.eager(f"op{number}", "Add", 2, 65000, 20)
        writer.host_flip(2, number)
        writer.device_flip(2, number)
    writer.device = 1
    writer.eager("other", "Add", 2, 0, 20)
    return writer


def mixed_kernel():
    writer = Writer()
    writer.count_events(PIPES, PIPES)
    writer.device_record("lpmFreqConv", struct.pack("<QQI", 1, writer.device_tick(), 500), 888)
    with writer.call(ACL, "aclnnLaunch"), writer.call(NODE, "launch", "mix"):
        writer.describe("mix", "Attention", MIX_AIC, blocks=2 << 16 | 1)
        writer.tensors("mix", [(0, 2, 1, [4, -1]), (1, 3, 27, [])])
        attributes = struct.pack("<QIQ", writer.hash("mix"), 0, writer.hash("axis:1"))
        writer.host_record("compact.node_attr_info", NODE, 9, attributes)
        writer.contexts("mix", [0])
        writer.track(2, 0, "FFTS_PLUS")
    writer.run(2, 0, 1000, context=0, kind=6)
    for kind in ("mixed", "vector block"):
        writer.counters(2, 0, 8000, range(8), kind)
    return writer


def data_movement():
    writer = Writer()
    with writer.call(NODE, "launch", "hcom"):
        writer.describe("hcom", "allReduce", 9)
        writer.collective(256, "world")
        with writer.call(COMMUNICATION, "master", "allReduce"):
            writer.contexts("allReduce", [0, 1], COMMUNICATION)
            writer.transfer("Memcpy", "world", 512, 0)
            writer.track(3, 0, "FFTS_PLUS")
    writer.run(3, 0, 1000, context=0, kind=8)
    writer.track(1, 0, "MEMCPY_ASYNC")
    copy = struct.pack("<QQH", 100, 64, 1)
    writer.host_record("compact.memcpy_info", RUNTIME, 801, copy, writer.now_ns)
    writer.run(1, 0, 20, kind=11)
    return writer


def captured_graph():
    writer = Writer()
    stream = struct.pack("<5H", 0, 9, 2, 5, 0)
    writer.host_record("compact.capture_stream_info", RUNTIME, 803, stream)
    writer.track(9, 0, binary="add_1f3a")
    fields = (5, 0, 9, 0, 2, 16, writer.hash("aclnnAdd"), writer.hash("Add"), 0, 0, 0, 1)
    payload = struct.pack("<6I4Q2I", *fields) + pack_tensors([(0, 2, 0, [3])])
    writer.host_record("additional.capture_op_info", RUNTIME, 805, payload)
    record = writer.streams["host/data/aging.additional.capture_op_info"]
    writer.streams["host/data/aging.variable.capture_op_info"] = record[: 24 + len(payload)]
    writer.run(9, 0, 20)
    return writer


def writers():
    graphs = [static_graph(platform) for platform in (4, 5, 7)]
    return [*graphs, flips(), mixed_kernel(), data_movement(), captured_graph()]
