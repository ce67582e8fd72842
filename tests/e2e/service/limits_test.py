"""Limits, deadlines and cancellation."""

import gzip
import io
import resource
import sqlite3
import subprocess
import zipfile
from contextlib import closing

import pytest

from tests.e2e.service.runs import numbered, run_file, save, stalled
from tests.support.sanitizers import SANITIZED
from tests.support.servers import SERVING, chunks, failure, wait_until

EXAMPLE = "examples/ascend"


@pytest.fixture
def serve(serve):
    """Servers under caps that guard the machine and say nothing of speed."""

    def capped(*arguments, **options):
        server = serve(*arguments, **options)
        resource.prlimit(server.process.pid, resource.RLIMIT_CPU, (300, 300))
        if not SANITIZED:  # A sanitizer reserves terabytes.
            resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (2**32, 2**32))
        return server

    return capped


def endless(name):
    yield {"name": name}
    while True:
        yield {"chunk": {"name": "zeros", "data": bytes(2**16)}}


def test_an_upload_is_refused_once_it_passes_the_limit(serve):
    server = serve("--max-upload", "1MiB")
    client = server.client()
    code, message = failure(client.stream, "runs", "ImportRun", endless("a"))
    assert (code, "1.00 MiB (--max-upload)" in message) == ("RESOURCE_EXHAUSTED", True)
    assert server.temporary_files() == []
    at_the_limit = numbered(1)["run.json"].ljust(2**20)
    assert client.upload({"run.json": at_the_limit}, name="a").run.kernel_count == 1


@pytest.mark.parametrize(
    ("file", "method", "request_"),
    [
        ("runs", "ImportRun", {"name": "a"}),
        ("analysis", "Analyze", {"kernels": {}}),
        ("analysis", "Analyze", {"records": {"family": "task_track"}}),
        ("export", "Export", {}),
    ],
)
def test_an_archive_cannot_expand_past_the_limit(serve, file, method, request_):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("zeros", bytes(2**21))
    client = serve(env={"OPBLAME_MAX_UPLOAD": "1MiB"}).client()
    requests = [request_, *chunks({"a.zip": packed.getvalue()})]
    code, message = failure(client.stream, file, method, requests)
    assert (code, "a.zip unpacks past the limit" in message) == ("RESOURCE_EXHAUSTED", True)


def test_a_message_is_limited(serve):
    large = [{"name": "a", "chunk": {"name": "r", "data": numbered(1)["run.json"].ljust(2**23)}}]
    assert len(list(serve().client().start("runs", "ImportRun", large))) == 1
    client = serve("--max-message", "8KiB").client()
    # Whether the first file is taken for the whole upload could be a matter of timing.
    after_a_file = [{"name": "b"}, *chunks(numbered(1)), {"chunk": {"data": bytes(2**14)}}]
    for requests in [large] + [after_a_file] * 100:
        assert failure(client.stream, "runs", "ImportRun", requests)[0] == "RESOURCE_EXHAUSTED"
    assert client.names() == ["a"]


def test_names_are_limited(serve):
    client = serve().client()
    [run] = numbered(1).values()
    client.upload({"f" * 4096: run}, name="n" * 200, request_id="r" * 200)
    for file, fields, cause in [
        ("f" * 4097, {"name": "a"}, "a file's name has over 4096 bytes"),
        ("f", {"name": "n" * 201}, "a run's name must have 1 to 200 bytes"),
        ("f", {"name": "a", "request_id": "r" * 201}, "`request_id` must have at most 200 bytes"),
    ]:
        code, message = failure(client.upload, {file: run}, **fields)
        assert (code, cause in message) == ("INVALID_ARGUMENT", True)
    assert client.names() == ["n" * 200]


def test_a_page_is_limited(serve):
    client = serve().client()
    client.upload(numbered(1001), name="a")
    page = client.kernels("a", page_size=1001)
    assert (len(page.kernels), bool(page.next_page_token)) == (1000, True)


def test_a_traceback_is_limited(serve):
    client = serve().client()
    for length, macro, cause in [(1001, "m", "1000 expressions"), (17, "m" * 2**20, "16 MiB")]:
        request = {"errors": [{"chain": ["e"] * length}], "expansions": [{"macro": macro}]}
        code, message = failure(client.call, "traceback", "BuildTracebacks", **request)
        assert (code, cause in message) == ("RESOURCE_EXHAUSTED", True)


def test_text_for_the_printer_is_limited_over_all_messages(serve):
    requests = [{"text": " " * 2**20}] * 257
    code, message = failure(serve().client().stream, "printer", "RenderTree", requests)
    assert (code, f"past the limit of {2**28} bytes" in message) == ("INVALID_ARGUMENT", True)


def test_the_health_port_takes_only_small_messages(serve):
    server = serve()
    client = server.client(server.health_address)
    check = client.channel.unary_unary("/grpc.health.v1.Health/Check")
    assert failure(check, b"\x0a\xfe\x1f" + b"s" * 4094, timeout=60)[0] == "RESOURCE_EXHAUSTED"
    assert client.health() == SERVING


def test_the_command_line_fits_a_small_limit_on_messages(opblame, serve, tmp_path):
    folder = save({"run.json": numbered(1)["run.json"].ljust(2**21)}, tmp_path / "run")
    address = serve("--max-message", "1MiB").address
    opblame.run("import", folder, "--name", "a", "--raw", "--server", address)


def test_an_upload_that_ends_in_a_bad_message_is_not_kept(serve):
    client = serve().client()
    requests = [{"name": "a"}, *chunks(numbered(1)), b"\x7a\x03\x0a\x01\xff"]
    assert failure(client.stream, "runs", "ImportRun", requests)[0] == "INVALID_ARGUMENT"
    assert client.names() == []


def test_imports_past_the_limit_are_refused_and_can_wait(opblame, serve, gate):
    server = serve("--max-imports", 2)
    client = server.client()
    client.upload(numbered(1), name="first")
    held = [client.start("runs", "ImportRun", stalled(gate, name)) for name in "ab"]
    server.wait_for_imports(2)
    code, message = failure(client.upload, numbered(1), name="c")
    assert (code, "--max-imports" in message) == ("RESOURCE_EXHAUSTED", True)
    opblame.run("kernels", "run:first", "--server", server.address)
    command = ["import", EXAMPLE, "--name", "c", "--server", server.address, "--retry-for"]
    assert "busy" in opblame.error(*command, 0)
    with opblame.start(*command, "90s", stdout=subprocess.DEVNULL) as patient:
        refused = 'opblame_calls_total{code="RESOURCE_EXHAUSTED",method="ImportRun"}'
        wait_until(lambda: server.metrics()[refused] >= 4)
        gate.set()
    assert patient.returncode == 0
    assert [len(list(call)) for call in held] == [1, 1]
    assert client.names() == ["a", "b", "c", "first"]


@pytest.mark.skipif(SANITIZED, reason="ASan holds on to freed memory")
def test_work_past_the_memory_limit_is_stopped(serve):
    server = serve("--max-memory", "100MiB")
    client = server.client()
    gigabyte = gzip.compress(numbered(1)["run.json"]) + gzip.compress(b" " * 2**24, 1) * 64
    code, message = failure(client.upload, {"run.json.gz": gigabyte}, name="a")
    assert (code, "--max-memory" in message) == ("RESOURCE_EXHAUSTED", True)
    assert client.health() == SERVING
    assert client.upload(numbered(100), name="a").run.kernel_count == 100


@pytest.mark.parametrize("code", ["CANCELLED", "DEADLINE_EXCEEDED"])
def test_an_abandoned_upload_leaves_nothing(serve, gate, code):
    server = serve()
    client = server.client()
    call = client.start("runs", "ImportRun", stalled(gate, "a"), 100 if code == "CANCELLED" else 5)
    wait_until(server.temporary_files)
    if code == "CANCELLED":
        call.cancel()
    assert call.code().name == code
    wait_until(lambda: not server.temporary_files())
    server.wait_for_imports(0)
    assert client.names() == []


def test_a_deadline_stops_an_import_that_waits_for_the_store(opblame, serve, db, request):
    server = serve("--db", db.location)
    command = ["import", EXAMPLE, "--name", "a", "--server", server.address]

    def try_while_locked():
        assert "did not answer within --timeout" in opblame.error(*command, "--timeout", "3s")
        wait_until(lambda: server.events("call"))
        assert server.temporary_files() == []

    if db.kind == "sqlite":
        with closing(sqlite3.connect(db.location)) as other:
            other.execute("BEGIN IMMEDIATE")
            try_while_locked()
    else:
        psql = request.getfixturevalue("postgres").psql(db.location)
        with subprocess.Popen(
            psql, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        ) as other:
            print("BEGIN; LOCK runs; SELECT 'locked';", file=other.stdin, flush=True)
            assert other.stdout.readline() == "locked\n"
            try_while_locked()
            wait_until(lambda: not db.sql("SELECT 1 FROM pg_locks WHERE NOT granted"))
    assert server.client().names() == []
    opblame.run(*command)


def test_ranks_that_wait_for_their_run_hold_up_no_other(serve, postgres):
    address = postgres.new_database()
    server = serve("--db", address)
    client = server.client()
    client.upload(numbered(1), name="job")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(postgres.psql(address), text=True, **pipes) as other:
        print("BEGIN; SELECT name FROM runs FOR UPDATE;", file=other.stdin, flush=True)
        assert other.stdout.readline() == "job\n"
        firsts = [{"name": "job", "add_ranks": True, "first_rank": n} for n in range(1, 9)]
        ranks = [
            client.start("runs", "ImportRun", [first, *chunks(numbered(1))]) for first in firsts
        ]
        server.wait_for_imports(8)
        client.upload(numbered(1), name="other")
    assert max(response.run.rank_count for rank in ranks for response in rank) == 9


def test_no_page_is_too_large_for_a_default_client(opblame, serve):
    server = serve()
    client = server.client()
    names = ["x" * 9000, *(f"k{i}" for i in range(999))]
    ranks = [{"number": number, "source": "s" * 1000} for number in range(5000)]
    client.upload(run_file({name: len(name) for name in names}, ranks=ranks), name="a")

    def follow(file, method, field, **fields):
        pages = [client.call(file, method, **fields)]
        while token := pages[-1].next_page_token:
            pages.append(client.call(file, method, page_token=token, **fields))
        assert len(pages) > 1
        return [item for page in pages for item in getattr(page, field)]

    wide = {"page_size": 1000, "render": {"width": 10_000}}
    kernels = follow("analysis", "ListKernels", "kernels", run="a", **wide)
    assert sorted(kernel.name for kernel in kernels) == sorted(names)
    assert len(follow("runs", "GetRun", "ranks", name="a")) == 5000
    assert len(opblame.json("runs", "a", "--server", server.address)["ranks"]) == 5000
    errors = [{"chain": [str(number)] * 100} for number in range(200)]
    traces = follow("traceback", "BuildTracebacks", "traces", errors=errors)
    assert [trace.chain[0] for trace in traces] == [str(number) for number in range(200)]


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--max-upload=lots", "takes a size such as"),
        ("--max-memory=0", "takes a size such as"),
        ("--max-imports=0", "from 1 up"),
        ("--max-idle=0", "at least 1s"),
        ("--keep-for=30", "takes a time such as"),
        ("--keep-for=0s", "at least 1s"),
        ("--log-level=loud", "takes debug"),
    ],
)
def test_a_bad_setting_is_explained(opblame, option, message):
    assert message in opblame.error("serve", "--listen", "127.0.0.1:0", option)
