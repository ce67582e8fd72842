"""Damage costs only the records that it touches, and is reported with its place."""

import json
import random
import shutil

import pytest

pytest_plugins = ["tests.parser.msprof.helpers"]
TRACKS = "host/data/aging.compact.task_track"
MARKS = "device_0/data/stars_soc.data.0"
TIMES = {f"op{i}": 20 * (i + 1) for i in range(12)}


@pytest.fixture(autouse=True)
def twelve_operators(case):
    for task, (name, ns) in enumerate(TIMES.items()):
        case.writer.eager(name, "Add", 1, task, ns)


def without(*numbers):
    return {name: ns for name, ns in TIMES.items() if int(name[2:]) not in numbers}


def place(case, kind):
    [problem] = [p for p in case.kernels()["problems"] if p["kind"] == kind]
    return problem["file"].removeprefix(f"{case.folder}/"), int(problem["offset_bytes"])


@pytest.mark.parametrize("slice_bytes", [7, 100, 333])
def test_records_and_lines_may_straddle_slices(case, slice_bytes):
    case.save(slice_bytes)
    assert (case.times(), case.problems()) == (TIMES, {})


@pytest.mark.parametrize("broken", [[0], [5], [11], [3, 4, 5]])
def test_a_bad_magic_costs_one_record(case, broken):
    for record in broken:
        case.writer.streams[TRACKS][64 * record] = 0
    assert case.times() == without(*broken)
    assert case.problems() == {"bad_record": len(broken), "run_without_launch": len(broken)}
    assert place(case, "bad_record") == (f"{TRACKS}.slice_0", 64 * broken[0])


def test_a_bad_device_record_or_unknown_tag_costs_itself(case):
    case.writer.streams[MARKS][64 * 4 + 2] = 0
    case.writer.device_record("ts_track", b"\1\x63", 40)
    assert (case.times(), case.problems()["bad_record"]) == (without(2), 2)
    assert place(case, "unpaired_task") == (f"{MARKS}.slice_0", 64 * 5)


def test_an_unknown_level_is_kept_as_a_number(case):
    case.writer.host_record("additional.fusion_op_info", 1234, 2, b"")
    assert (case.fusions()[0]["level"], case.fusions()[0]["type"]) == (1234, "2")


@pytest.mark.parametrize("lost", [1, 30, 63])
def test_a_cut_tail_costs_the_last_record(case, lost):
    del case.writer.streams[TRACKS][-lost:]
    assert case.times() == without(11)
    assert place(case, "cut_record") == (f"{TRACKS}.slice_0", 64 * 11)


def test_bytes_lost_in_the_middle_cost_one_record(case):
    del case.writer.streams[TRACKS][64 * 4 + 20 : 64 * 4 + 27]
    assert case.times() == without(4)


@pytest.mark.parametrize(("number", "lost"), [(0, (0, 1)), (3, (4, 5, 6))])
def test_reading_goes_on_after_a_missing_slice(case, number, lost):
    (case.save(100) / f"{TRACKS}.slice_{number}").unlink()
    assert (case.times(), case.problems()["missing_slice"]) == (without(*lost), 1)


def test_a_lost_last_slice_is_noticed(case):
    (case.save(256) / f"{TRACKS}.slice_2").unlink()
    assert (case.times(), case.problems()["missing_slice"]) == (without(8, 9, 10, 11), 1)


def test_the_time_of_a_launch_whose_call_is_lost_is_unjoined(case):
    case.writer.streams["host/data/aging.api_event.data"][40 * 5] = 0
    assert (case.times(), case.kernels()["input"]["unjoined_ns"]) == (without(5), "120")


def test_a_slice_that_was_copied_in_part_is_noticed(case):
    path = case.save(256) / f"{TRACKS}.slice_1"
    path.write_bytes(path.read_bytes()[:128])
    assert case.times() == without(6, 7)
    assert place(case, "short_slice") == (f"{TRACKS}.slice_1", 128)


def test_a_damaged_tick_does_not_become_a_time(case):
    case.writer.streams[MARKS][64 * 1 + 14] = 0x7F
    assert case.times() == without(0)


def test_dictionary_damage_costs_only_its_line(case):
    folder = case.save() / "host/data"
    with open(folder / "unaging.additional.hash_dic.slice_0", "a") as file:
        file.write(f"garbage\n\n{case.writer.hash('op0')}:renamed\r\n")
    with open(folder / "unaging.additional.type_info_dic.slice_0", "a") as file:
        file.write("1_2_3:two underscores\n")
    assert case.times() == without(0) | {"renamed": 20}
    assert case.problems() == {"bad_dictionary_line": 2, "hash_conflict": 1}


def test_an_unfinished_capture_is_read(case):
    for pattern in ("*.done", "end_info*", "*type_info_dic*", "sample.json"):
        for path in list(case.save().rglob(pattern)):
            path.unlink()
    assert (case.times(), case.problems()) == (TIMES, {})


def test_the_vendors_markers_and_results_are_ignored(case):
    for name in (
        f"{TRACKS}.slice_0.complete",
        "host/data/all_file.complete",
        f"{MARKS}.slice_1.zip",
    ):
        (case.save() / name).write_text("x")
    assert (case.times(), case.problems()) == (TIMES, {})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_side_files_as_an_editor_saves_them(case, encoding):
    path = case.save() / "device_0/info.json.0"
    needed = {"platform_version": 5, "DeviceInfo": [{"hwts_frequency": 50}]}
    path.write_text(json.dumps(needed, indent=2), encoding, newline="\r\n")
    assert (case.times(), case.problems()) == (TIMES, {})


@pytest.mark.parametrize(
    ("info", "kind"),
    [
        ('{"platform_version": "5", "DeviceInfo": [', "bad_side_file"),
        ('{"platform_version": "5", "DeviceInfo": [{"hwts_frequency": "0"}]}', "bad_side_file"),
        (
            '{"platform_version": "99", "DeviceInfo": [{"hwts_frequency": "50"}]}',
            "unsupported_chip",
        ),
    ],
)
def test_without_a_device_clock_there_are_names_but_no_times(case, info, kind):
    (case.save() / "device_0/info.json.0").write_text(info)
    assert (case.times(), case.problems()[kind]) == (dict.fromkeys(TIMES, 0), 1)
    assert "has no times" in case.kernels()["problems"][-1]["message"]


def test_an_undecoded_family_is_named(case):
    case.writer.device_record("npu_mem", b"", 32)
    assert case.kernels()["input"]["notes"] == ["Not decoded: npu_mem."]


def test_strict_fails_on_any_problem_and_still_answers(case):
    case.opblame.run("kernels", case.save(), "--strict")
    shutil.rmtree(case.folder / "host")
    result = case.opblame.run("kernels", case.folder, "--strict", status=1)
    assert "1 × no_host_data" in result.stderr
    assert "Another 1.56 µs on the compute cores could be joined to no kernel" in result.stdout


def test_random_damage_never_breaks_the_sums(case):
    with case.writer.load(1, "net"):
        case.writer.launch("k", "Add", 2, 0)
        case.writer.fusion("k", list("abcdefghij"))
        case.writer.contexts("k", [1, 2])
    case.writer.device_flip(1, 1)
    files = sorted(path for path in case.save().rglob("*") if path.is_file())
    chance = random.Random(1)
    for _ in range(150):
        path = chance.choice(files)
        whole = path.read_bytes()
        at = chance.randrange(len(whole))
        path.write_bytes(whole[:at] + chance.randbytes(8) + whole[at + chance.choice([8, 8, 50]) :])
        blame = case.opblame.json("blame", case.folder)
        estimates = sum(int(entry["estimated_ns"]) for entry in blame["entries"])
        assert estimates + int(blame["unattributed_ns"]) == int(blame["total_ns"])
        path.write_bytes(whole)
