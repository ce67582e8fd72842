"""One run of PyTorch's profiler, with the lines that ran meanwhile."""

import os
import tempfile
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from time import time_ns
from types import FrameType
from typing import Any

from . import folder, inductor
from .garbage import Collections
from .kineto import Trace
from .messages import say_once
from .modules import Names, Place
from .sources import Snapshot
from .spans import SpanBuilder
from .tracer import ThreadLog, Tracer

_SUFFIX = ".trace.json.gz"


def rank_in(torch: Any) -> int | None:
    if torch.distributed.is_available() and torch.distributed.is_initialized():
        return int(torch.distributed.get_rank())
    given = os.environ.get("RANK", "")
    return int(given) if given.isdecimal() else None


def _warn_of_untimed_device(torch: Any) -> None:
    """A trace with no device's work is read as a CPU's, whose operators are its kernels."""
    advice = {"cuda": "", "xpu": "", "npu": "; record with torch_npu.profiler instead"}
    for name, remedy in advice.items():
        if getattr(getattr(torch, name, None), "is_initialized", lambda: False)():
            say_once(
                f"torch.{name} is in use, but PyTorch's profiler saw no work on it, so the times "
                f"are those of the host and not of the device{remedy}"
            )


@dataclass
class Shared:
    """What the sessions of a process have in common."""

    torch: Any
    tracer: Tracer
    snapshot: Snapshot
    names: Names
    captures: dict[int, "TorchSession"] = field(default_factory=dict)  # By their graphs' ids.
    is_own_call: bool = False

    @contextmanager
    def own_call(self) -> Iterator[None]:
        self.is_own_call = True
        try:
            yield
        finally:
            self.is_own_call = False

    def is_in_backward(self) -> bool:
        return bool(getattr(self.torch._C, "_current_graph_task_id", lambda: -1)() != -1)


class TorchSession:
    can_cut = True

    def __init__(self, shared: Shared, frame: FrameType | None, may_start_gpu: bool = False):
        self._shared = shared
        torch = shared.torch
        if not torch.autograd.kineto_available():
            raise RuntimeError("this build of PyTorch lacks Kineto, its profiler; install another")
        self._rank = rank_in(torch)
        self._thread = threading.get_native_id()
        self._ranges: weakref.WeakSet[Any] = weakref.WeakSet()
        self._replayed: dict[int, TorchSession] = {}
        self._logs: list[ThreadLog] = []
        self._end_ns = 0
        activities = set(torch.profiler.supported_activities())
        # Profiling would take GPU memory from a program that uses none.
        if not (torch.cuda.is_initialized() or (may_start_gpu and torch.cuda.is_available())):
            activities.discard(torch.profiler.ProfilerActivity.CUDA)
        # Earlier versions corrupt the heap if another thread is in an operator when they stop.
        self.has_all_threads = inductor.torch_version() >= (2, 14)
        options = {}
        if self.has_all_threads:
            config = torch._C._profiler._ExperimentalConfig(profile_all_threads=True)
            options["experimental_config"] = config
        self._profiler = torch.profiler.profile(
            activities=activities, record_shapes=True, **options
        )
        with shared.own_call():
            self._profiler.start()
        self.is_running = True
        self._start_ns = time_ns()
        self._collections = Collections()
        shared.tracer.start_log(frame)

    def can_stop_here(self) -> bool:
        # The autograd engine restores the thread's profiler after each node.
        return self.has_all_threads or (
            threading.get_native_id() == self._thread and not self._shared.is_in_backward()
        )

    def mark_step(self) -> None:
        """Marks are added when it is known which steps stay."""

    def note_range(self, annotation: Any) -> None:
        if self.is_running:
            self._ranges.add(annotation)

    def note_replay(self, key: int) -> None:
        if self.is_running and key in self._shared.captures:
            self._replayed[key] = self._shared.captures[key]

    def stop(self) -> None:
        if not self.is_running:
            return
        self.is_running, self._end_ns = False, time_ns()
        self._logs = self._shared.tracer.stop_log()
        self._collections.stop()
        try:
            self._end_ranges()
        finally:
            with self._shared.own_call():
                self._profiler.stop()

    def _end_ranges(self) -> None:
        """One that ended during a later session would write to this one's freed memory."""
        end = self._shared.torch.ops.profiler._record_function_exit
        for annotation in list(self._ranges):
            if getattr(annotation, "record", None) is not None:
                end(annotation.record)
            elif hasattr(annotation, "handle"):
                end(annotation.handle)

    def save(self, out: Path, times_ns: list[int], are_steps: bool) -> int:
        self._shared.names.join_trees(self._shared.torch.nn.Module)
        trace, files = self._build(times_ns[0], times_ns[-1])
        if not trace.has_device_work():
            _warn_of_untimed_device(self._shared.torch)
        if are_steps:
            trace.add_steps(times_ns, os.getpid(), self._thread)
        with folder.claim(out, self._rank, _SUFFIX) as (path, rank):
            trace.write(path, rank)
        stem = path.name.removesuffix(_SUFFIX)
        files |= inductor.LOG.write(out / f"{stem}.compile.log", rank)
        for number, capture in enumerate(self._replayed.values()):
            trace, more = capture._build(capture._start_ns, capture._end_ns)
            # Without the GPU's events, it would be read as time that was spent.
            if trace.has_capture():
                trace.write(out / f"{stem}.capture{number:04}{_SUFFIX}", rank)
                files |= more
        self._shared.snapshot.save(files, out)
        return rank

    def _build(self, start_ns: int, end_ns: int) -> tuple[Trace, set[str]]:
        with tempfile.TemporaryDirectory(prefix="opblame-") as scratch:
            self._profiler.export_chrome_trace(os.path.join(scratch, "trace.json"))
            trace = Trace(Path(scratch, "trace.json"))
        trace.cut(start_ns, end_ns)
        if self.has_all_threads:
            trace.drop_helper_threads({log.thread for log in self._logs})
        elif any(
            isinstance(what, Place) and what.tree.has_parameters
            for log in self._logs
            if not trace.has_thread(log.thread)
            for ns, what in log
            if start_ns < ns < end_ns
        ):
            say_once("modules also ran in other threads, which PyTorch records only from 2.14 on")
        spans = SpanBuilder(self._logs, self._end_ns).build()
        for thread, span in self._collections.spans:
            spans.setdefault(thread, []).append(span)
        return trace, trace.add_spans(spans, start_ns, end_ns, os.getpid())
