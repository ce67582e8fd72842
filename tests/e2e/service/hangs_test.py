"""Clients and databases that stop answering. Each wait here would otherwise never end."""

import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import grpc

from tests.e2e.service.relay import Relay
from tests.e2e.service.runs import numbered, run_file, stalled
from tests.support.servers import chunks, failure, wait_until

# Its answer is larger than the buffers of two sockets.
LARGE = run_file({f"{i:1000}": 1 for i in range(6000)})


def test_a_client_that_does_not_read_holds_up_no_exit(opblame, serve):
    server = serve("--drain", "100ms")
    server.client().upload(LARGE, name="a")
    with Relay(server.address, stall_after=50_000) as relay:
        command = ["kernels", "run:a", "--json", "--server", relay.address]
        with opblame.start(*command, stdout=subprocess.DEVNULL) as reader:
            try:
                assert relay.stalled.wait(60)
                server.process.terminate()
                assert server.process.wait(30) == 0
            finally:
                reader.kill()
                server.process.kill()
    assert [run["name"] for run in opblame.json("runs")["runs"]] == ["a"]


def test_idle_clients_lose_their_calls(opblame, serve, gate):
    def nothing():
        gate.wait(200)
        yield from ()

    server = serve("--max-idle", "1s")
    client = server.client()
    calls = [
        client.start("runs", "ImportRun", stalled(gate, "a")),
        client.start("runs", "ImportRun", nothing()),
        client.start("runs", "ListRuns", nothing()),
    ]
    for call in calls:
        assert (call.code(), "--max-idle" in call.details()) == (grpc.StatusCode.ABORTED, True)
    server.wait_for_imports(0)
    assert server.temporary_files() == []
    assert opblame.json("runs")["runs"] == []


def test_an_answer_that_is_not_read_frees_its_place(serve):
    server = serve("--max-idle", "2s")
    unread = server.client().start("analysis", "Analyze", [{"kernels": {}}, *chunks(LARGE)])
    wait_until(lambda: server.events("call"))
    assert [line["code"] for line in server.events("call")] == ["ABORTED"]
    server.wait_for_imports(0)
    unread.cancel()


def test_a_slow_upload_is_not_idle(serve):
    def slowly():
        yield {"name": "a"}
        for _ in range(10):
            time.sleep(0.25)
            yield {"chunk": {"name": "run.json", "data": b" "}}
        yield from chunks(numbered(1))

    assert len(serve("--max-idle", "2s").client().stream("runs", "ImportRun", slowly())) == 1


def test_a_frozen_database_fails_every_call(serve, postgres):
    server = serve("--db", postgres.new_database(), env={"PGCONNECT_TIMEOUT": "2"})
    client = server.client()
    client.upload(numbered(1), name="a")

    def add_rank(rank):
        # They take turns, so one timeout after another would pass this deadline.
        return failure(client.upload, numbered(1), 60, name="a", add_ranks=True, first_rank=rank)

    with postgres.frozen(), ThreadPoolExecutor(50) as pool:
        failures = [pool.submit(failure, client.names) for _ in range(10)]
        failures += [pool.submit(add_rank, rank) for rank in range(1, 41)]
        assert {each.result()[0] for each in failures} == {"UNAVAILABLE"}
    wait_until(lambda: server.metrics()["opblame_store_up"] == 1)
    assert client.names() == ["a"]


def test_a_database_that_is_only_slow_fails_no_call(serve, postgres):
    address = postgres.new_database()
    client = serve("--db", address).client()
    postgres.sql(
        address,
        "CREATE FUNCTION nap() RETURNS trigger LANGUAGE plpgsql "
        "AS 'BEGIN PERFORM pg_sleep(2.5); RETURN NULL; END';"
        "CREATE TRIGGER nap AFTER INSERT ON runs EXECUTE FUNCTION nap()",
    )
    assert client.upload(numbered(1), name="a").run.kernel_count == 1


def test_an_idle_connection_may_ping(serve):
    settings, ping, goaway, ack = 4, 6, 7, 1

    def frame(kind, flags=0, body=b""):
        return len(body).to_bytes(3, "big") + bytes([kind, flags, 0, 0, 0, 0]) + body

    server = serve()
    for address in (server.address, server.health_address):
        host, port = address.split(":")
        with socket.create_connection((host, port), 60) as wire, wire.makefile("rb") as frames:
            wire.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + frame(settings))
            for _ in range(10):
                wire.sendall(frame(ping, 0, bytes(8)))
                while (header := frames.read(9))[3:5] != bytes([ping, ack]):
                    assert header and header[3] != goaway
                    frames.read(int.from_bytes(header[:3], "big"))
                frames.read(8)
