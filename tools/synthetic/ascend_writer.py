"""Writes SYNTHETIC Ascend captures, for the example and the tests.

Every record is invented. The host counts nanoseconds and the device 20 ns ticks, on one timeline
that moves on as records are added.
"""

import hashlib
import json
import struct
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

ACL, MODEL, NODE, COMMUNICATION, RUNTIME = 20000, 15000, 10000, 5500, 5000
NONE = 2**32 - 1
AI_CORE, AI_CPU, AI_VECTOR_CORE, MIX_AIC, FFTS_PLUS = 0, 1, 2, 4, 6
HWTS_PLATFORMS = (1, 4)
NS_PER_TICK = 20
START_NS = 1_000_000_000  # On the monotonic clock.
START_EPOCH_US = 1_767_225_600_000_000
DEVICE_START_TICK = 7_000_000

TYPES = {
    (ACL, 0x60001): "aclnnLaunch",
    (MODEL, 0): "graph_id_map",
    (MODEL, 1): "ModelExecute",
    (MODEL, 2): "ModelLoad",
    (NODE, 0): "node_basic_info",
    (NODE, 1): "tensor_info",
    (NODE, 2): "fusion_op_info",
    (NODE, 4): "context_id_info",
    (NODE, 5): "launch",
    (NODE, 9): "node_attr_info",
    (NODE, 10): "hccl_op_info",
    (COMMUNICATION, 0x10001): "master",
    (COMMUNICATION, 0x10002): "slave",
    (RUNTIME, 0): "KERNEL_AICORE",
    (RUNTIME, 1): "KERNEL_AICPU",
    (RUNTIME, 2): "EVENT_RECORD",
    (RUNTIME, 5): "MEMCPY_ASYNC",
    (RUNTIME, 6): "MAINTENANCE",
    (RUNTIME, 14): "NOTIFY_WAIT",
    (RUNTIME, 52): "FFTS_PLUS",
    (RUNTIME, 66): "KERNEL_AIVEC",
    (RUNTIME, 98): "FLIP_TASK",
    (RUNTIME, 200): "KERNEL_MIX_AIC",
    (RUNTIME, 801): "memcpy_info",
    (RUNTIME, 802): "task_track",
}
TYPE_NUMBERS = {name: number for (_, number), name in TYPES.items()}


def pack_tensors(tensors: Sequence[tuple[int, int, int, Sequence[int]]]) -> bytes:
    return b"".join(
        struct.pack(f"<3I{len(shape)}i", way, form, kind, *shape).ljust(44, b"\0")
        for way, form, kind, shape in tensors
    )


class Writer:
    """Collects one process's records. `streams` holds them, and may be damaged before `save`."""

    def __init__(self, platform: int = 5, rank: int = -1, devices: Sequence[int] = (0,)) -> None:
        self.platform = platform
        self.rank = rank
        self.devices = devices
        self.streams: dict[str, bytearray] = defaultdict(bytearray)
        self.names: dict[str, int] = {}
        self.sample: dict[str, str] = {"profLevel": "l1"}
        self.now_ns = START_NS + 1_000_000
        # These apply to the records that follow.
        self.age = "aging"
        self.thread = 7001
        self.device = devices[0]

    def advance(self, ns: int = 100) -> int:
        self.now_ns += ns
        return self.now_ns

    def device_tick(self, ns: int = 100) -> int:
        return DEVICE_START_TICK + (self.advance(ns) - START_NS) // NS_PER_TICK

    def hash(self, name: str) -> int:
        digest = hashlib.sha256(name.encode(errors="surrogateescape")).digest()
        return self.names.setdefault(name, int.from_bytes(digest[:8], "little")) if name else 0

    def host_record(
        self, family: str, level: int, kind: int, payload: bytes, tick: int = 0, word: int = -1
    ) -> None:
        size = {"api_event": 40, "compact": 64, "additional": 256}[family.split(".")[0]]
        word = len(payload) if word < 0 else word
        head = struct.pack(
            "<HHIIIQ", 0x5A5A, level, kind, self.thread, word, tick or self.advance()
        )
        self.streams[f"host/data/{self.age}.{family}"] += (head + payload).ljust(size, b"\0")

    def device_record(self, family: str, record: bytes, size: int) -> None:
        stream = f"device_{self.device}/data/{family}.data.{self.device}"
        self.streams[stream] += record.ljust(size, b"\0")

    @contextmanager
    def call(self, level: int, kind: str, item: str = "") -> Iterator[None]:
        begin = self.advance()
        yield
        payload = struct.pack("<QQ", self.advance(), self.hash(item))
        self.host_record("api_event.data", level, TYPE_NUMBERS[kind], payload, begin, 0)

    @contextmanager
    def model_call(self, kind: str, model_id: int, request: int = 0) -> Iterator[None]:
        event = struct.pack("<QQ", 2**64 - 1, model_id)
        self.host_record("api_event.data", MODEL, TYPE_NUMBERS[kind], event, word=request)
        yield
        self.host_record("api_event.data", MODEL, TYPE_NUMBERS[kind], event, word=request)

    @contextmanager
    def load(self, model_id: int, name: str) -> Iterator[None]:
        """Within it, launches and fusions belong to a static graph."""
        self.age = "unaging"
        with self.model_call("ModelLoad", model_id):
            yield
            if name:
                payload = struct.pack("<QII", self.hash(name), NONE, model_id)
                self.host_record("additional.graph_id_map", MODEL, 0, payload)
        self.age = "aging"

    def fusion(
        self,
        name: str,
        originals: Sequence[str],
        sizes: Sequence[int] = (1, 2, 4, 8),
        tick: int = 0,
    ) -> None:
        """`sizes` are the input, output, weight and workspace bytes."""
        tick = tick or self.advance()
        for first in range(0, len(originals), 8):
            hashes = [self.hash(original) for original in originals[first : first + 8]]
            fields = (self.hash(name), len(hashes), *sizes, sum(sizes) % 2**64, *hashes)
            payload = struct.pack(f"<QI5Q{len(hashes)}Q", *fields)
            self.host_record("additional.fusion_op_info", NODE, 2, payload, tick)

    def describe(self, name: str, op_type: str, task_type: int = AI_CORE, blocks: int = 8) -> None:
        payload = struct.pack("<QIQII", self.hash(name), task_type, self.hash(op_type), blocks, 0)
        self.host_record("compact.node_basic_info", NODE, 0, payload)

    def contexts(self, name: str, ids: Sequence[int], level: int = NODE) -> None:
        payload = struct.pack(f"<QI{len(ids)}I", self.hash(name), len(ids), *ids)
        self.host_record("additional.context_id_info", level, 4, payload)

    def track(
        self, stream: int, task: int, kind: str = "KERNEL_AICORE", binary: str = "", flip: int = 0
    ) -> None:
        fields = (self.device, stream, task, flip, TYPE_NUMBERS[kind], self.hash(binary))
        self.host_record("compact.task_track", RUNTIME, 802, struct.pack("<4HQQ", *fields))

    def launch(self, name: str, op_type: str, stream: int, task: int) -> None:
        with self.call(NODE, "launch", name):
            self.describe(name, op_type)
            self.track(stream, task)

    def tensors(self, name: str, tensors: Sequence[tuple[int, int, int, Sequence[int]]]) -> None:
        """Each is a direction (1 for an output), a format, a data type and a shape."""
        tick = self.advance()
        for first in range(0, len(tensors), 5):
            part = tensors[first : first + 5]
            payload = struct.pack("<QI", self.hash(name), len(part)) + pack_tensors(part)
            self.host_record("additional.tensor_info", NODE, 1, payload, tick)

    def collective(self, count: int, group: str) -> None:
        """An FP16 ring."""
        payload = struct.pack("<BBQQQ", 0, 3, self.hash("RING"), count, self.hash(group))
        self.host_record("compact.hccl_op_info", NODE, 10, payload)

    def transfer(self, name: str, group: str, size: int, context: int = NONE) -> None:
        """From rank 0 to rank 1 of 2, by SDMA over HCCS."""
        head = struct.pack(
            "<3Q6IQ", self.hash(name), 0, self.hash(group), 0, 1, 2, 0, 0, context, 0
        )
        tail = struct.pack("<2Id3Q5I", 0, 0, 1.0, 0, 0, size, 0, 3, 1, 0, NONE)
        self.host_record("additional.hccl_info", COMMUNICATION, 0, head + tail)

    def step_mark(
        self, mark: int, model_id: int = 1, iteration: int = 1, after_ns: int = 100
    ) -> None:
        fields = (1, 10, 40, 0, self.device_tick(after_ns), iteration, model_id, 1, 0, mark)
        self.device_record("ts_track", struct.pack("<BBHIQQQ3H", *fields), 40)

    def count_events(self, cube: tuple[str, str], vector: tuple[str, str]) -> None:
        """Each is a metric set, and its events."""
        for core, (metrics, events) in {"ai_core": cube, "aiv": vector}.items():
            self.sample[f"{core}_metrics"] = metrics
            self.sample[f"{core}_profiling_events"] = events
            self.sample[f"{core}_profiling_mode"] = "task-based"
            self.sample[f"{core}_profiling"] = "on"

    def counters(
        self, stream: int, task: int, cycles: int, events: Sequence[int], kind: str = "cube"
    ) -> None:
        """For the run that has just ended. `kind` is cube, vector, mixed or vector block."""
        if self.platform in HWTS_PLATFORMS:
            head = struct.pack("<BBHHHIIQQ", 0, 0, 0x6BD3, 0, task, 0, 0, cycles, 0)
            self.device_record("aicore", head + struct.pack("<8QI", *events, stream), 128)
            return
        function, subtask_type, flags = {
            "cube": (0x28, 0, 0),
            "vector": (0x28, 0, 1 << 13),
            "mixed": (0x28, 6, 4 << 13),
            "vector block": (0x29, 6, 4 << 13 | 1),
        }[kind]
        tick = self.device_tick(0)
        head = struct.pack("<4HQ4H", function, 0x6BD3, stream, task, 0, subtask_type, 0, flags, 0)
        body = struct.pack("<13Q", 0, cycles, 0, *events, tick - 1, tick)
        self.device_record("ffts_profile", head + body, 128)

    def mark(self, stream: int, task: int, tick: int, function: int, tail: bytes = b"") -> None:
        head = struct.pack("<4HQ", function, 0x6BD3, stream, task, tick)
        self.device_record("stars_soc", head + tail, 64)

    def run(self, stream: int, task: int, ns: int, context: int = -1, kind: int = 0) -> None:
        """`kind` is the SQE type, or with a context the subtask type."""
        for is_end, tick in enumerate((self.device_tick(), self.device_tick(ns))):
            if self.platform in HWTS_PLATFORMS:
                fields = (is_end, kind, 0x6BD3, 0, task, tick, stream)
                self.device_record("hwts", struct.pack("<BBHHHQI", *fields), 64)
            elif context < 0:
                self.mark(stream, task, tick, is_end | kind << 10)
            else:
                tail = struct.pack("<4H", kind, context, 4 << 13, 0)
                self.mark(stream, task, tick, 0x22 | is_end, tail)

    def eager(self, name: str, op_type: str, stream: int, task: int, ns: int) -> None:
        self.launch(name, op_type, stream, task)
        self.run(stream, task, ns)

    def host_flip(self, stream: int, number: int, task: int = 0) -> None:
        self.track(stream, task, "FLIP_TASK", flip=number)

    def device_flip(self, stream: int, number: int, task: int = 0) -> None:
        fields = (1, 14, 40, 0, self.device_tick(), stream, number, 98, task)
        self.device_record("ts_track", struct.pack("<BBHIQ4H", *fields), 40)

    def save(self, folder: Path, slice_bytes: int = 2**21) -> Path:
        """A small `slice_bytes` makes records and dictionary lines straddle slices."""
        hashes = "".join(f"{key}:{name}\n" for name, key in self.names.items())
        types = "".join(f"{level}_{kind}:{name}\n" for (level, kind), name in TYPES.items())
        streams: dict[str, bytes | bytearray] = {
            "host/data/unaging.additional.hash_dic": hashes.encode(errors="surrogateescape"),
            "host/data/unaging.additional.type_info_dic": types.encode(),
            **self.streams,
        }
        self._save_side_files(folder / "host", None)
        for device in self.devices:
            self._save_side_files(folder / f"device_{device}", device)
        for stream, data in streams.items():
            for number, offset in enumerate(range(0, len(data), slice_bytes)):
                path = folder / f"{stream}.slice_{number}"
                size = path.write_bytes(data[offset : offset + slice_bytes])
                Path(f"{path}.done").write_text(f"filesize:{size}\n")
        return folder

    def _save_side_files(self, folder: Path, device: int | None) -> None:
        (folder / "data").mkdir(parents=True)
        cores = {"ai_core_num": 20, "aiv_num": 40, "aic_frequency": "1000", "aiv_frequency": "1000"}
        info = {
            "version": "1.0",
            "hostname": "synthetic",
            "pid": "7000",
            "devices": "" if device is None else str(device),
            "platform_version": str(self.platform),
            "drvVersion": 467731,
            "rank_id": self.rank,
            "CPU": [{"Frequency": ""}],
            "DeviceInfo": [] if device is None else [{"hwts_frequency": "50", **cores}],
        }
        length_us = (self.now_ns - START_NS) // 1000 + 1000
        clock = f"clock_monotonic_raw: {START_NS}\ncntvct: {DEVICE_START_TICK}\n"
        files = {
            "info.json": json.dumps(info),
            "start_info": _moment("collectionTimeBegin", 0),
            "end_info": _moment("collectionTimeEnd", length_us),
            "host_start.log": f"[Host]\n{clock}cntvct_diff: 0\n",
            **({} if device is None else {"dev_start.log": clock}),
        }
        for name, text in files.items():
            (folder / (name if device is None else f"{name}.{device}")).write_text(text)
        sample = {"devices": str(64 if device is None else device), **self.sample}
        (folder / "sample.json").write_text(json.dumps(sample))


def _moment(key: str, after_us: int) -> str:
    monotonic = START_NS + after_us * 1000
    return json.dumps({key: str(START_EPOCH_US + after_us), "clockMonotonicRaw": str(monotonic)})
