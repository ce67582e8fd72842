"""The real server on loopback: from the command line, from grpcurl, and from Python."""

import json
import os
import subprocess
import threading
from pathlib import Path

import grpc
import pytest

from tools.synthetic.ascend_writer import Writer

EXAMPLE = "examples/ascend"
QUESTIONS = [["kernels"], ["blame", "--by", "module"], ["why", "Softmax"], ["records"]]


@pytest.fixture
def channel(server):
    with grpc.insecure_channel(server, options=[("grpc.enable_http_proxy", 0)]) as opened:
        yield opened


@pytest.fixture
def call(channel, proto):
    """Calls a method with nothing but its .proto file. Streams are lists."""

    def call(file, name, request):
        [service] = proto(file).DESCRIPTOR.services_by_name.values()
        method = service.methods_by_name[name]
        reply = method.output_type
        reply = getattr(proto(Path(reply.file.name).stem), reply.name)
        is_stream = not hasattr(request, "SerializeToString")
        return list(
            channel.stream_stream(
                f"/{service.full_name}/{name}",
                request_serializer=lambda message: message.SerializeToString(),
                response_deserializer=reply.FromString,
            )(iter(request if is_stream else [request]), timeout=60)
        )

    return call


def chunks(proto, folder):
    files = [path for path in sorted(Path(folder).rglob("*")) if path.is_file()]
    return [
        proto("runs").ImportRunRequest(chunk={"name": str(path), "data": path.read_bytes()})
        for path in files
    ]


def test_an_import_through_the_server_gives_the_local_answers(opblame, server):
    opblame.run("import", EXAMPLE, "--name", "a", "--server", server)
    assert opblame.json("runs")["runs"] == []
    for question in QUESTIONS:
        for form in (opblame.json, opblame.text):
            assert form(*question, "run:a", "--server", server) == form(*question, EXAMPLE)
    opblame.run("runs", "--delete", "a", "--server", server)
    assert "no run named `a`" in opblame.error("kernels", "run:a", "--server", server)


def test_files_are_answered_without_being_kept(opblame, server):
    for question in [*QUESTIONS, ["records", "--family", "stars_soc"]]:
        assert opblame.json(*question, EXAMPLE, "--server", server) == opblame.json(
            *question, EXAMPLE
        )
    assert opblame.json("runs", "--server", server)["runs"] == []


def test_an_argument_that_is_not_utf8_is_refused(opblame, server):
    assert "not valid UTF-8" in opblame.error("why", "\udcff", EXAMPLE, "--server", server)


def test_a_large_answer_is_streamed_or_paged(opblame, server, call, proto, tmp_path):
    writer = Writer()
    for i in range(1200):
        writer.eager(f"{i}" + "é" * 2500, "Add", 1, i, 20 * (i + 1))
    capture = writer.save(tmp_path / "PROF_1")
    opblame.run("import", capture, "--name", "big", "--server", server)
    for form in (opblame.json, opblame.text):
        local = form("kernels", capture, "--top", 0)
        assert form("kernels", "run:big", "--top", 0, "--server", server) == local

    # Python's client keeps gRPC's limit of 4 MiB a message, and the names alone are 6 MB.
    expected = [20 * i for i in range(1200, 0, -1)]
    parts = call("analysis", "Analyze", [proto("analysis").AnalyzeRequest(kernels={"run": "big"})])
    assert [kernel.total_ns for part in parts for kernel in part.kernels.kernels] == expected
    request = proto("kernels").ListKernelsRequest(run="big", page_size=1000, render={})
    times = []
    for _ in expected:
        [page] = call("analysis", "ListKernels", request)
        times += [kernel.total_ns for kernel in page.kernels]
        request.page_token = page.next_page_token
        if not request.page_token:
            break
    assert times == expected


def test_runs_are_listed_in_pages(call, proto):
    runs = proto("runs")
    for name in "cab":
        call("runs", "ImportRun", [runs.ImportRunRequest(name=name), *chunks(proto, EXAMPLE)])
    [first] = call("runs", "ListRuns", runs.ListRunsRequest(page_size=2))
    [last] = call("runs", "ListRuns", runs.ListRunsRequest(page_token=first.next_page_token))
    assert [[run.name for run in page.runs] for page in (first, last)] == [["a", "b"], ["c"]]
    assert last.next_page_token == ""


def test_html_is_escaped(opblame, server, call, proto, tmp_path):
    writer = Writer()
    writer.eager("<script>", "Add", 1, 0, 100)
    opblame.run("import", writer.save(tmp_path / "PROF_1"), "--name", "a", "--server", server)
    request = proto("blame").BlameRequest(run="a", render={"format": "TEXT_FORMAT_HTML"})
    [response] = call("analysis", "Blame", request)
    assert '<span class="op-name">&lt;script&gt;</span>' in response.rendered


def test_bad_requests_get_their_codes(call, proto):
    kernels, upload = proto("kernels").ListKernelsRequest, proto("runs").ImportRunRequest
    good = [upload(name="a"), *chunks(proto, EXAMPLE)]
    call("runs", "ImportRun", good)
    for file, method, request, code in [
        ("analysis", "ListKernels", kernels(run="b"), "NOT_FOUND"),
        ("analysis", "ListKernels", kernels(), "INVALID_ARGUMENT"),
        ("analysis", "ListKernels", kernels(run="a", page_token="x"), "INVALID_ARGUMENT"),
        ("analysis", "ListKernels", kernels(run="a", render={"width": -1}), "INVALID_ARGUMENT"),
        ("analysis", "Analyze", [], "INVALID_ARGUMENT"),
        ("runs", "ImportRun", good, "ALREADY_EXISTS"),
        ("runs", "ImportRun", [upload(name="b")], "INVALID_ARGUMENT"),
        ("runs", "ImportRun", [upload(name="b", chunk={"data": b"x"})], "INVALID_ARGUMENT"),
        ("runs", "ImportRun", [upload(name="b\n"), *good[1:]], "INVALID_ARGUMENT"),
    ]:
        with pytest.raises(grpc.RpcError) as caught:
            call(file, method, request)
        assert caught.value.code().name == code


def test_an_upload_that_breaks_off_is_not_kept(opblame, server, channel, proto):
    messages = [proto("runs").ImportRunRequest(name="half"), *chunks(proto, EXAMPLE)]
    sent, over = threading.Event(), threading.Event()

    def stream():
        yield from (message.SerializeToString() for message in messages)
        sent.set()
        over.wait(60)

    for _ in range(20):
        sent.clear()
        future = channel.stream_unary("/opblame.v1.RunService/ImportRun").future(stream())
        assert sent.wait(60)
        future.cancel()
    over.set()
    opblame.run("import", EXAMPLE, "--name", "whole", "--server", server)
    assert [run["name"] for run in opblame.json("runs", "--server", server)["runs"]] == ["whole"]


def test_grpcurl_needs_only_reflection(opblame, server):
    grpcurl = Path(os.environ.get("OPBLAME_TOOLS", "")) / "grpcurl"
    if not grpcurl.exists():
        pytest.skip("grpcurl is not installed")

    def ask(*arguments):
        return subprocess.check_output([grpcurl, "-plaintext", *arguments], text=True, timeout=60)

    opblame.run("import", EXAMPLE, "--name", "a", "--server", server)
    assert "opblame.v1.AnalysisService" in ask(server, "list").split()
    assert json.loads(ask(server, "grpc.health.v1.Health/Check")) == {"status": "SERVING"}
    request = json.dumps({"run": "a", "top": 20, "render": {"width": 90}})
    response = json.loads(ask("-d", request, server, "opblame.v1.AnalysisService/ListKernels"))
    assert response["rendered"] == opblame.text("kernels", EXAMPLE, "--width", 90)


def test_serve_refuses_an_open_or_taken_address(opblame, server):
    assert "--allow-unauthenticated" in opblame.error("serve", "--listen", "0.0.0.0:0")
    assert "the port is in use" in opblame.error("serve", "--listen", server)
    assert "is not HOST:PORT" in opblame.error("serve", "--listen", "7464")


def test_a_server_that_has_stopped_is_named(opblame):
    with opblame.start("serve", "--listen", "127.0.0.1:0", stdout=subprocess.PIPE) as process:
        address = process.stdout.readline().split()[-1]
        process.terminate()
    assert f"the server at {address} is unavailable" in opblame.error("runs", "--server", address)
