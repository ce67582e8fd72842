"""Input just past the limits of docs/limits.md. The server's are in tests/e2e/service."""

import json
import pickle
import shutil
import struct
import tarfile

import pytest

from tests.e2e.limits.inputs import KERNEL, OPERATOR, hard_link, packed, run_file, tar_header

MIB, GIB = 2**20, 2**30
TAR_END = bytes(1024)


@pytest.fixture
def capture(tmp_path):
    """The folder, within `tmp_path`, of a raw Ascend capture that may be changed."""
    source = "examples/ascend/PROF_000001_SYNTHETIC"
    shutil.copytree(source, tmp_path / "PROF_1", copy_function=shutil.copyfile)
    return "PROF_1"


@pytest.fixture
def aoa(capped, write):
    def run(*command, rules, status, source=None):
        source = source or write("source.tsv", "t0\t1\tfloat32\n")
        return capped("aoa", *command, write("a.aoa", rules), "--source", source, status=status)

    return run


def doublings(count):
    return "".join(f"t{i}, t{i} -> t{i + 1}, axis=0\n" for i in range(count))


@pytest.mark.parametrize(
    ("command", "name", "head", "limit"),
    [
        ("kernels big.json", "big.json", '{"api_version": "opblame.run/v1"', 2 * GIB - 1),
        ("kernels big.csv", "big.csv", "Op Name,Task Duration(us)\n", 2 * GIB),
        ("diff big.lock big.lock", "big.lock", "", 2 * GIB),
        ("aoa check big.aoa --source a.tsv", "big.aoa", "", 2 * GIB),
        ("aoa check a.aoa --source big.tsv", "big.tsv", "", 2 * GIB),
        ("tree big.txt", "big.txt", "", 256 * MIB),
        ("layout big.json", "big.json", "", 256 * MIB),
    ],
    ids=["run", "csv", "lock", "rules", "inventory", "tree", "layout"],
)
def test_a_file_that_is_read_whole(capped, write, command, name, head, limit):
    write("a.aoa", "a -> b\n")
    write("a.tsv", "a\t1\tfloat32\n")
    write(name, head, size=limit + 1)
    error = capped(*command.split(), status=2).stderr
    assert name in error and "limit" in error and str(limit) in error


def test_gzip_is_refused_without_being_held(capped, write):
    bomb = write("bomb.gz", packed(bytes(MIB), 256) + packed(" "))
    error = capped("tree", bomb, status=2, memory=256 * MIB).stderr
    assert f"bomb.gz holds more than the limit of {256 * MIB} bytes" in error


def test_an_endless_pipe(capped):
    error = capped("kernels", "/dev/zero", status=2, memory=4 * GIB).stderr
    assert f"/dev/zero holds more than the limit of {2 * GIB} bytes" in error


def test_the_bytes_of_an_archive(capped, write):
    first = packed(tar_header("a", size=16 * MIB)) + packed(bytes(MIB), 16)
    archive = write("a.tgz", first + packed(hard_link("b", "a") * 2**10, 16) + packed(TAR_END))
    error = capped("kernels", archive, status=2).stderr
    assert f"a.tgz unpacks past the limit of {256 * GIB} bytes" in error


def test_an_entry_that_declares_too_much_is_not_unpacked(capped, write):
    hole = 256 * GIB
    sparse = {"GNU.sparse.size": str(hole + 1), "GNU.sparse.map": f"{hole},1"}
    archive = write("a.tar", tar_header("a", size=1, pax_headers=sparse) + bytes(512) + TAR_END)
    assert "a.tar unpacks past the limit" in capped("kernels", archive, status=2).stderr


def test_the_entries_of_an_archive(capped, write):
    folder = tar_header("a", type=tarfile.DIRTYPE)
    archive = write("a.tgz", packed(folder * 1000, 1000) + packed(folder + TAR_END))
    error = capped("kernels", archive, status=2).stderr
    assert "a.tgz unpacks past the limit" in error and "1000000 files" in error


def test_the_names_in_an_archive(capped, write):
    entry = tar_header("n" * 2**16, type=tarfile.DIRTYPE)
    archive = write("a.tgz", packed(entry, 4097) + packed(TAR_END))
    error = capped("kernels", archive, status=2).stderr
    assert "a.tgz: the names of its files take over 256 MiB" in error


def test_an_archive_within_an_archive(capped, write):
    run = run_file([KERNEL]).ljust(512).encode()
    entries = tar_header("run.json", size=512) + run + tar_header("inner.zip")
    warning = capped("kernels", write("a.tar", entries + TAR_END), status=0).stderr
    assert "nested_archive" in warning and "a.tar/inner.zip" in warning


def test_an_event_of_a_trace(capped, write):
    event = '{"ph": "X", "cat": "kernel", "ts": 0, "dur": 1, "name": "'
    trace = packed('{"traceEvents": [' + event) + packed("x" * MIB, 64)
    trace += packed('"}, ' + event + 'kept"}]}')
    response = json.loads(capped("kernels", write("a.gz", trace), "--json", status=0).stdout)
    assert [kernel["name"] for kernel in response["kernels"]] == ["kept"]
    assert ("bad_json", "a.gz") in [(p["kind"], p["file"]) for p in response["problems"]]


def test_an_ascend_dictionary(capped, write, capture):
    name = write(f"{capture}/host/data/unaging.additional.hash_dic.slice_0", size=4 * GIB + 1)
    error = capped("kernels", capture, status=2).stderr
    assert f"{name}: the dictionary is larger than the limit of 4 GiB" in error


def test_an_ascend_side_file(capped, write, capture):
    name = write(f"{capture}/host/info.json", size=64 * MIB + 1)
    warning = capped("kernels", capture, status=0).stderr
    assert "bad_side_file" in warning and f"{name} holds more than the limit" in warning


def test_the_rows_above_a_heading(capped, write):
    table = "Op Name,Task Duration(us)\nk,1\n"
    capped("kernels", write("a.csv", "title\n" * 19 + table), status=0)
    error = capped("kernels", write("a.csv", "title\n" * 20 + table), status=2).stderr
    assert "there is no profile in a.csv" in error


def test_the_frames_of_an_xla_stack(capped, write):
    def blamed(count):
        rows = range(1, count + 1)
        lines = [
            "HloModule m",
            'FileNames\n1 "model.py"\n2 "/jax/_src/core.py"\nFunctionNames\n1 "f"\nFileLocations',
            *(f"{i} {{file_name_id={i} function_name_id=1 line=1}}" for i in (1, 2)),
            "StackFrames",
            *(f"{i} {{file_location_id={min(i, 2)} parent_frame_id={i - 1}}}" for i in rows),
            "ENTRY main {",
            f'a = f32[] add(), metadata={{op_name="add" stack_frame_id={count}}}',
            "}",
        ]
        return capped("save", write("m.txt", "\n".join(lines)), "--json", status=0).stdout

    assert "model.py" in blamed(256)
    assert "model.py" not in blamed(257)


def test_the_nesting_of_a_run_file(capped, write):
    def nested(depth):
        return write("a.json", run_file([])[:-1] + ', "x": {"x": 0' * depth + "}" * (depth + 1))

    capped("kernels", nested(99), status=0)
    assert "a.json: Message too deep" in capped("kernels", nested(100), status=2).stderr


def test_the_total_time_of_a_run(capped, write):
    run = write("a.json", run_file([KERNEL | {"timings": [{"total_ns": str(2**62 + 1)}]}]))
    assert "a.json: its kernels take over a century" in capped("kernels", run, status=2).stderr


def test_the_problems_of_a_run_file(capped, write):
    run = write("a.json", run_file([KERNEL], problems=[{"kind": f"p{i}"} for i in range(1001)]))
    assert "a.json lists over 1000 problems" in capped("kernels", run, status=2).stderr


def test_the_steps_that_kernels_share(capped, write):
    count = 5000
    steps = [(i, i + 1) for i in range(count - 1)] + [(count - 1, count + i) for i in range(count)]
    run = write("a.json", run_file([OPERATOR] * count + [KERNEL] * count, steps))
    assert "a.json: its kernels share too many steps" in capped("blame", run, status=2).stderr


def test_the_ranks_of_a_lock(capped, write):
    header = capped("lock", write("a.json", run_file([KERNEL])), status=0).stdout.splitlines()[0]
    lock = write("a.lock", f"{header}\nranks 0-{2**20}\n")
    error = capped("diff", lock, lock, status=2).stderr
    assert "a.lock:2: there are over a million ranks" in error


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--name", "n" * 201], "a run's name must have 1 to 200 bytes"),
        (["--name", "n", "--rank", 10**9 + 1], "a rank is from 0 to 1000000000"),
    ],
)
def test_the_name_and_rank_of_an_import(capped, write, options, message):
    run = write("a.json", run_file([KERNEL]))
    assert message in capped("import", run, *options, status=2).stderr


def explain(capped, write, nodes, steps):
    run = write("a.json", run_file(nodes, steps))
    capped("why", "kernel", run, status=0)
    response = json.loads(capped("why", "kernel", run, "--json", status=0).stdout)
    [explanation] = response["explanations"]
    assert explanation["truncated"]
    return explanation["chains_into"]


def two_ways(count):
    return [(i, i + 1, way) for i in range(count) for way in "ab"]


def test_the_number_of_chains(capped, write):
    assert len(explain(capped, write, [OPERATOR] * 40 + [KERNEL], two_ways(40))) == 1000


def test_the_length_of_a_chain(capped, write):
    steps = [(i, i + 1) for i in range(101)]
    assert explain(capped, write, [OPERATOR] * 101 + [KERNEL], steps) == []


def test_the_bytes_of_chains(capped, write):
    nodes = [OPERATOR | {"text": "x" * MIB}] + [OPERATOR] * 4 + [KERNEL]
    assert len(explain(capped, write, nodes, two_ways(5))) == 16


def test_the_depth_of_modules(capped, write):
    run = run_file([OPERATOR | {"module": "/".join("m" * 33)}, KERNEL], [(0, 1)])
    result = capped("blame", write("a.json", run), "--by", "module", "--json", status=0)
    assert len(json.loads(result.stdout)["module_tree"]) == 32


def test_a_source_file(capped, write):
    line = {"kind": "NODE_KIND_SOURCE_LINE", "text": "x = 1", "file": "model.py", "line": 2}
    run = write("a.json", run_file([line, OPERATOR, KERNEL], [(0, 1), (1, 2)]))
    for size, is_shown in [(None, True), (64 * MIB + 1, False)]:
        write("model.py", "def around():\n    x = 1\n", size)
        assert ("def around" in capped("blame", run, "--by", "line", status=0).stdout) == is_shown


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ("w[0:32000001] -> x", "past the limit of 32000000 names"),
        ("w" * 4295 + "[0:1000000] -> x", f"past the limit of {4 * GIB} bytes of names"),
        (doublings(63), "longer than 2^63"),
    ],
    ids=["names", "bytes", "extent"],
)
def test_what_rules_make(aoa, rules, message):
    report = aoa("check", rules=rules, status=1).stdout
    assert message in report and "a.aoa:" in report


def test_the_pieces_of_a_tensor(aoa):
    error = aoa("why", "t20", rules=doublings(20), status=2).stderr
    assert "cannot trace `t20`: it has more than 1000000 pieces" in error


def test_the_axes_of_a_tensor(aoa, write):
    source = write("a.tsv", "a\t" + ",".join("1" * 65) + "\tfloat32\n")
    error = aoa("check", rules="a -> b", source=source, status=2).stderr
    assert "a.tsv:1: `a` has 65 axes; the limit is 64" in error


def test_a_safetensors_header(aoa, write):
    source = write("a.safetensors", struct.pack("<Q", 10**8 + 1) + b"{", size=10**8 + 9)
    error = aoa("check", rules="a -> b", source=source, status=2).stderr
    assert "a.safetensors: this does not start with a safetensors header" in error


def test_the_shards_of_paddles_metadata(aoa, write):
    shards = [{"global_offset": [0], "global_shape": [1], "dtype": "float32"}] * 1000
    metadata = {"state_dict_metadata": {f"t{i}": shards for i in range(1000)}}
    source = write("a.metadata", pickle.dumps(metadata))
    error = aoa("check", rules="t0 -> b", source=source, status=2).stderr
    assert "a.metadata: it lists more shards than a file of its size can hold" in error


def test_the_output_of_layout(capped, write):
    document = {"op": "nest", "n": GIB + 1, "doc": [{"op": "hardline"}, "x"]}
    result = capped("layout", write("a.json", json.dumps(document)), status=2)
    assert f"the output is longer than the limit of {GIB} bytes" in result.stderr
    assert result.stdout == ""


def test_a_token_file(capped, write, server):
    token = write("token", size=MIB + 1)
    error = capped("runs", "--server", server, "--token-file", token, status=2).stderr
    assert f"token holds more than the limit of {MIB} bytes" in error


@pytest.mark.parametrize("options", ["--tokens big", "--tls-cert big --tls-key big"])
def test_the_files_of_a_server(capped, write, options):
    write("big", size=16 * MIB + 1)
    error = capped("serve", "--listen", "127.0.0.1:0", *options.split(), status=2).stderr
    assert "big " in error and "limit" in error and str(16 * MIB) in error


def test_the_members_of_kernels_that_share_a_computation(capped, write):
    body = "".join(f"m{i} = f32[] add()\n" for i in range(5000))
    entry = "".join(f"k{i} = f32[] fusion(), calls=%shared\n" for i in range(5000))
    module = write("a.txt", f"HloModule m\n%shared {{\n{body}}}\nENTRY e {{\n{entry}}}\n")
    assert "more than the limit of 1320000 members" in capped("kernels", module, status=2).stderr
