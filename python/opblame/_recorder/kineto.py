"""Rewrites PyTorch's trace: cuts it to the recorded steps, and adds them and the Python spans."""

import gzip
import json
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from .spans import Span

_LAUNCHES = re.compile(r".*_(runtime|driver)|Runtime")
_DEVICE_WORK = {"kernel", "gpu_memcpy", "gpu_memset", "cuda_sync", "Kernel", "Memcpy", "Memset"}
_RANGES = {"user_annotation", "Trace"}
_BETWEEN_EVENTS = re.compile(r"[\s,]*")
_NEXT_EVENT = re.compile(r'\{\s*"(ph|name)":|\]\s*(,\s*"traceName"|\}\s*$)')

# A shorter span that holds no operator says nothing, and most lines are such.
_NOTABLE_NS = 100_000


class _Event(NamedTuple):
    start: int  # In the text.
    end: int
    category: str
    ns: int | None  # None for metadata.
    duration_ns: int
    thread: str
    correlation: int | None


class Trace:
    """Events keep their own text, since parsed they would take many times the memory."""

    def __init__(self, path: Path) -> None:
        self._text = path.read_text("utf-8", errors="replace")
        opening = re.search(r'"traceEvents"\s*:\s*\[', self._text)
        if opening is None:
            raise RuntimeError("PyTorch wrote a trace with no list of events")
        self._head = self._text[: opening.end()]
        self._tail = "]}"
        base = re.search(r'"baseTimeNanoseconds"\s*:\s*(\d+)', self._head + self._text[-4096:])
        self._base_ns = int(base[1]) if base else 0
        self._has_nanoseconds = False
        self._events = list(self._read(opening.end()))
        self._added: list[str] = []

    def _read(self, position: int) -> Iterator[_Event]:
        text, decode = self._text, json.JSONDecoder(strict=False).raw_decode
        while gap := _BETWEEN_EVENTS.match(text, position):
            start = gap.end()
            if not text.startswith("{", start):
                break
            try:
                event, position = decode(text, start)
            except ValueError:
                # Kineto does not escape all that it writes. opblame reads what it can of those.
                following = _NEXT_EVENT.search(text, start + 1)
                position = following.start() if following else len(text)
                position = start + len(text[start:position].rstrip(", \n"))
                event = _salvage(text[start:position])
            yield self._summarise(event, start, position)
        self._tail = text[position:]

    def _summarise(self, event: dict[str, Any], start: int, end: int) -> _Event:
        ts = None if event.get("ph") == "M" else event.get("ts")
        self._has_nanoseconds |= isinstance(ts, float)
        category = event.get("cat", "")
        is_flow = "id" in event and category not in ("fwdbwd", "forward_backward")
        return _Event(
            start,
            end,
            "flow" if is_flow else category,
            None if ts is None else self._base_ns + round(ts * 1000),
            round(event.get("dur", 0) * 1000),
            str(event.get("tid")),
            event["id"] if is_flow else event.get("args", {}).get("correlation"),
        )

    def cut(self, start_ns: int, end_ns: int) -> None:
        """Keeps what the host did in that time, and the device's work for it, however late."""
        start_ns, end_ns = self._rounded(start_ns), self._rounded(end_ns)
        launches = {
            event.correlation: start_ns <= (event.ns or 0) < end_ns
            for event in self._events
            if event.correlation and _LAUNCHES.fullmatch(event.category)
        }
        kept = []
        for event in self._events:
            if event.ns is None:
                kept.append(event)
                continue
            first, last = max(event.ns, start_ns), min(event.ns + event.duration_ns, end_ns)
            is_within = start_ns <= event.ns < end_ns
            if event.category in _DEVICE_WORK or event.category == "flow":
                is_within = launches.get(event.correlation or 0, is_within)
            if event.category in _RANGES and 0 < last - first < event.duration_ns:
                self._added.append(self._moved(event, first, last))
            elif is_within:
                kept.append(event)
        self._events = kept

    def has_capture(self) -> bool:
        return "BeginCapture" in self._text

    def has_device_work(self) -> bool:
        return any(event.category in _DEVICE_WORK for event in self._events)

    def has_thread(self, thread: int) -> bool:
        name = str(thread)
        return any(at.thread == name and at.category == "cpu_op" for at in self._events)

    def drop_helper_threads(self, python_threads: set[int]) -> None:
        """The threads of an operator call operators too, whose time is already in its own."""
        wanted = set(map(str, python_threads))
        for event in self._events:
            if event.ns is None or event.thread in wanted:
                continue
            is_node = self._text.find("autograd::engine::", event.start, event.end) >= 0
            if is_node or event.category == "user_annotation" or event.correlation:
                wanted.add(event.thread)
        self._events = [at for at in self._events if at.category != "cpu_op" or at.thread in wanted]

    def add_steps(self, boundaries: list[int], process: int, thread: int) -> None:
        for number, (start_ns, end_ns) in enumerate(pairwise(boundaries)):
            span = Span("user_annotation", f"ProfilerStep#{number}", start_ns, end_ns)
            self._add(span, process, thread)

    def add_spans(
        self, threads: dict[int, list[Span]], start_ns: int, end_ns: int, process: int
    ) -> set[str]:
        """Returns the source files of those that it kept."""
        work = defaultdict(list)
        for event in self._events:
            if event.ns is not None and event.category not in _DEVICE_WORK:
                work[event.thread].append(event.ns)
        files = set()
        for thread, spans in threads.items():
            starts = sorted(work[str(thread)])
            for span in spans if starts else []:
                span.start_ns, span.end_ns = max(span.start_ns, start_ns), min(span.end_ns, end_ns)
                index = bisect_left(starts, self._rounded(span.start_ns))
                has_work = index < len(starts) and starts[index] < self._rounded(span.end_ns)
                if has_work or span.end_ns - span.start_ns >= _NOTABLE_NS:
                    self._add(span, process, thread)
                    files.add(span.file)
        return files - {""}

    def write(self, path: Path, rank: int) -> None:
        head = self._head
        if '"distributedInfo"' not in head + self._tail:
            head = head.replace("{", f'{{\n  "distributedInfo": {{"rank": {rank}}},', 1)
        events = [self._text[event.start : event.end] for event in self._events] + self._added
        with gzip.open(path, "wt", compresslevel=1, encoding="utf-8") as stream:
            stream.write(head + "\n")
            for first in range(0, len(events), 4096):
                stream.write((",\n" if first else "") + ",\n".join(events[first : first + 4096]))
            stream.write(self._tail)

    def _rounded(self, ns: int) -> int:
        """As PyTorch rounds, or an operator could seem to start before its line."""
        return ns if self._has_nanoseconds else ns - ns % 1000

    def _times(self, start_ns: int, end_ns: int) -> tuple[str, str]:
        start_ns, end_ns = self._rounded(start_ns), self._rounded(end_ns)
        return _microseconds(start_ns - self._base_ns), _microseconds(end_ns - start_ns)

    def _moved(self, event: _Event, start_ns: int, end_ns: int) -> str:
        ts, dur = self._times(start_ns, end_ns)
        text = re.sub(
            r'"ts":\s*[\d.]+', f'"ts": {ts}', self._text[event.start : event.end], count=1
        )
        return re.sub(r'"dur":\s*[\d.]+', f'"dur": {dur}', text, count=1)

    def _add(self, span: Span, process: int, thread: int) -> None:
        ts, dur = self._times(span.start_ns, span.end_ns)
        self._added.append(
            f'{{"ph": "X", "cat": "{span.category}", "name": {json.dumps(span.name)}, '
            f'"pid": {process}, "tid": {thread}, "ts": {ts}, "dur": {dur}}}'
        )


def _microseconds(ns: int) -> str:
    return f"{ns // 1000}.{ns % 1000:03}"


def _salvage(text: str) -> dict[str, Any]:
    members = re.findall(r'"(ph|cat|ts|dur|tid|correlation)":\s*("\w*"|-?\d+(?:\.\d+)?)', text)
    event = {key: json.loads(value) for key, value in reversed(members)}
    return event | {"args": event}
