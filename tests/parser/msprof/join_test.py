"""From launches to runs: ids, flips, subtasks, threads and ranks."""

import pytest

from tools.synthetic.ascend_writer import COMMUNICATION, FFTS_PLUS, MIX_AIC, NODE, Writer

pytest_plugins = ["tests.parser.msprof.helpers"]
DESTROYED = 65535


def write_batches(writer, numbers, lost_on_host=(), lost_on_device=()):
    """Every batch uses the same ids for other operators. Returns each operator's time."""
    times = {}
    for number in numbers:
        if number != numbers[0] and number not in lost_on_host:
            writer.host_flip(2, number)
        if number != numbers[0] and number not in lost_on_device:
            writer.device_flip(2, number)
        for task in (1, 30000, 65534):
            name = f"op_{number}_{task}"
            times[name] = 20 * (len(times) + 1)
            writer.eager(name, "Add", 2, task, times[name])
    return times


@pytest.mark.parametrize("numbers", [range(4), range(7, 11)])
def test_flips_tell_uses_of_an_id_apart(case, numbers):
    expected = write_batches(case.writer, numbers)
    assert (case.times(), case.problems()) == (expected, {})


@pytest.mark.parametrize("side", ["lost_on_host", "lost_on_device"])
@pytest.mark.parametrize("lost", [[1], [2], [3], [1, 2, 3]])
def test_a_lost_flip_shifts_nothing(case, side, lost):
    expected = write_batches(case.writer, range(4), **{side: lost})
    assert (case.times(), case.problems()) == (expected, {"missing_flip": len(lost)})


@pytest.mark.parametrize("kept", [3, 7])
def test_the_oldest_launches_may_have_aged_out(case, kept):
    times = write_batches(case.writer, range(4))
    del case.writer.streams["host/data/aging.compact.task_track"][: -64 * kept]
    assert case.times() == dict(list(times.items())[-(kept - kept // 4) :])
    assert int(case.kernels()["input"]["unjoined_ns"]) == sum(times.values()) - sum(
        case.times().values()
    )


def test_other_threads_may_take_the_first_ids_before_the_flip(case):
    writer = case.writer
    for name, task in [("old", 0), ("last", 65534), ("new", 0)]:
        writer.launch(name, "Add", 2, task)
    writer.host_flip(2, 1, task=1)
    for task, ns in [(0, 20), (65534, 40), (0, 60)]:
        writer.run(2, task, ns)
    writer.device_flip(2, 1, task=1)
    assert case.times() == {"old": 20, "last": 40, "new": 60}


@pytest.mark.parametrize("device_notes_it", [True, False])
def test_a_destroyed_stream_can_be_made_again(case, device_notes_it):
    case.writer.eager("first", "Add", 2, 0, 20)
    case.writer.host_flip(2, DESTROYED, DESTROYED)
    if device_notes_it:
        case.writer.device_flip(2, DESTROYED, DESTROYED)
    case.writer.eager("second", "Add", 2, 0, 40)
    assert (case.times(), case.problems()) == ({"first": 20, "second": 40}, {})


def test_launches_with_one_key_are_told_apart_by_time(case):
    case.writer.eager("first", "Add", 2, 0, 20)
    case.writer.eager("second", "Add", 2, 0, 40)
    assert (case.times(), case.problems()) == ({"first": 20, "second": 40}, {"ambiguous_launch": 2})


def test_a_long_static_graph_does_not_look_like_a_wrap(case):
    with case.writer.load(1, "net"):
        case.writer.launch("head", "Add", 2, 0)
        case.writer.launch("tail", "Add", 2, 59000)
    for _ in range(3):
        case.writer.run(2, 0, 20)
        case.writer.run(2, 59000, 40)
    assert (case.times(), case.problems()) == ({"head": 60, "tail": 120}, {})


@pytest.mark.parametrize(
    ("is_expanded", "stream", "packed"),
    [
        (False, 5, (0xB005, 0x0BCD)),
        (False, 5, (0x2BCD, 0xA005)),
        (False, 5, (0x8005, 0xABCD)),
        (True, 3000, (3000, 0xABCD)),
        (True, 3000, (0x8000 | 0x2BCD, 0x8000 | 3000)),
    ],
)
def test_ids_are_unpacked(case, is_expanded, stream, packed):
    case.writer.host_record("compact.expand_stream_spec", 5000, 804, bytes([is_expanded]))
    case.writer.launch("k", "Add", stream, 0xABCD)
    case.writer.run(*packed, 100)
    assert case.times() == {"k": 100}


def test_flips_of_streams_above_2047(case):
    case.writer.host_record("compact.expand_stream_spec", 5000, 804, b"\1")
    case.writer.eager("first", "Add", 3000, 1, 20)
    case.writer.host_flip(3000, 1)
    case.writer.device_flip(3000, 1)
    case.writer.eager("second", "Add", 3000, 1, 40)
    assert (case.times(), case.problems()) == ({"first": 20, "second": 40}, {})


def test_subtasks_are_timed_and_their_parent_is_not(case):
    writer = case.writer
    with writer.call(NODE, "launch", "graph"):
        writer.describe("graph", "Graph", FFTS_PLUS)
        for name, ids in [("a", [0, 1]), ("b", [2])]:
            writer.describe(name, "Add")
            writer.contexts(name, ids)
        writer.track(2, 0, "FFTS_PLUS")
    writer.mark(2, 0, writer.device_tick(), 0)
    for context, ns in enumerate([20, 40, 100]):
        writer.run(2, 0, ns, context)
    writer.mark(2, 0, writer.device_tick(), 1)
    assert (case.times(), case.problems()) == ({"a": 60, "b": 100}, {})


@pytest.mark.parametrize(("logs_subtasks", "expected"), [(True, 100), (False, 300)])
def test_a_mixed_kernel_is_counted_once(case, logs_subtasks, expected):
    writer = case.writer
    with writer.call(NODE, "launch", "mix"):
        writer.describe("mix", "FlashAttention", MIX_AIC)
        writer.contexts("mix", [0])
        writer.track(2, 0, "FFTS_PLUS")
    writer.mark(2, 0, writer.device_tick(), 0)
    if logs_subtasks:
        writer.run(2, 0, 100, context=0, kind=6)
    writer.mark(2, 0, writer.device_tick(300), 1)
    assert case.times() == {"mix": expected}


def test_only_compute_tasks_are_kernels(case):
    writer = case.writer
    with writer.call(NODE, "launch", "level0_op"):
        writer.track(2, 0)
        writer.track(2, 1, "MEMCPY_ASYNC")
    writer.track(2, 2, "KERNEL_AIVEC", binary="bare_kernel")
    with writer.call(NODE, "launch", "hcom"), writer.call(COMMUNICATION, "master", "allReduce"):
        writer.track(2, 3, "KERNEL_AIVEC")
    for task in range(4):
        writer.run(2, task, 20 * (task + 1))
    assert case.times() == {"level0_op": 20, "bare_kernel": 60}


def test_calls_on_other_threads_do_not_mix(case):
    writer = case.writer
    with writer.call(NODE, "launch", "outer"):
        writer.thread = 2
        with writer.call(NODE, "launch", "inner"):
            writer.describe("inner", "Mul")
            writer.track(3, 0)
            writer.thread = 7001
            writer.describe("outer", "Add")
            writer.track(2, 0)
            writer.thread = 2
        writer.thread = 7001
    writer.run(2, 0, 20)
    writer.run(3, 0, 40)
    assert case.times() == {"outer": 20, "inner": 40}


def test_marks_may_be_logged_out_of_order(case):
    case.writer.launch("k", "Add", 2, 0)
    start, end = case.writer.device_tick(), case.writer.device_tick(500)
    case.writer.mark(2, 0, end, 1)
    case.writer.mark(2, 0, start, 0)
    assert case.times() == {"k": 500}


def test_each_device_is_a_rank(case):
    case.writer = Writer(devices=(2, 10))
    for case.writer.device in (2, 10):
        case.writer.eager("both", "Add", 1, 0, 20 * case.writer.device)
    case.writer.eager("one", "Add", 1, 1, 20)
    assert case.times() == {"both": 240, "one": 20}
    assert case.times("--rank", 0) == {"both": 40}


@pytest.mark.parametrize(("recorded", "numbers"), [((9, 4), (9, 4)), ((0, 0), (0, 1))])
def test_each_capture_of_a_folder_is_a_rank(case, recorded, numbers):
    for i, rank in enumerate(recorded):
        writer = Writer(rank=rank)
        with writer.load(i + 1, "net"):
            writer.launch("k", "Add", 1, 0)
            writer.fusion("k", ["a", "b"])
        writer.run(1, 0, 100 * (i + 1))
        writer.save(case.folder / f"worker_{i}_ascend_pt/PROF_{i}")
    assert case.times() == {"k": 300}
    assert [case.times("--rank", number)["k"] for number in numbers] == [100, 200]
