"""Kills, a full disk, a lost database, and SIGTERM."""

import itertools
import random
import resource
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from tests.e2e.service.runs import numbered, stalled
from tests.support.sanitizers import SANITIZED
from tests.support.servers import NOT_SERVING, SERVING, failure, wait_until

READINESS = "opblame.v1.RunService"
KERNEL_COUNT = 400
FILES = numbered(KERNEL_COUNT)


class Job:
    """Makes imports that are whole runs or ranks of one run, and keeps what was acknowledged."""

    def __init__(self):
        self.numbers, self.acknowledged, self.in_doubt = itertools.count(), set(), set()

    def send(self, client, number):
        if number % 2:
            client.upload(FILES, name="job", add_ranks=True, first_rank=number)
        else:
            client.upload(FILES, name=f"run {number}", request_id=str(number))
        self.acknowledged.add(number)

    def send_until_killed(self, client):
        for number in self.numbers:
            try:
                self.send(client, number)
            except grpc.RpcError as error:
                assert error.code() == grpc.StatusCode.UNAVAILABLE, error
                self.in_doubt.add(number)
                return

    def stored(self, client):
        """The numbers in the store. Each must be there whole."""
        numbers, token = set(), ""
        while True:
            page = client.call("runs", "ListRuns", page_size=1000, page_token=token)
            for run in page.runs:
                ranks = client.call("runs", "GetRun", name=run.name).ranks
                kernels = client.kernels(run.name, top=1)
                assert kernels.kernel_count == KERNEL_COUNT
                assert kernels.total_ns == run.total_ns == 10 * KERNEL_COUNT * len(ranks)
                is_job = run.name == "job"
                numbers |= {rank.number for rank in ranks} if is_job else {int(run.name[4:])}
            if not (token := page.next_page_token):
                return numbers

    def check(self, client):
        assert self.acknowledged and self.in_doubt
        assert self.acknowledged <= self.stored(client) <= self.acknowledged | self.in_doubt
        for number in self.in_doubt:
            self.send(client, number)
        assert self.stored(client) == self.acknowledged


@pytest.mark.skipif(SANITIZED, reason="a killed server reports nothing")
def test_fifty_kills_on_sqlite_lose_nothing(serve, tmp_path):
    server, job, chance = serve("--db", tmp_path / "runs.db"), Job(), random.Random(1)
    with ThreadPoolExecutor(3) as pool:
        for round_number in range(50):
            goal = len(job.acknowledged) + round_number % 2
            senders = [pool.submit(job.send_until_killed, server.client()) for _ in range(3)]
            wait_until(lambda goal=goal: len(job.acknowledged) >= goal)
            time.sleep(chance.uniform(0, 0.08))
            server.kill()
            for sender in senders:
                sender.result()
            server.stop()
            server.start()
    job.check(server.client())
    assert list((tmp_path / "home").iterdir()) == []


def test_a_replica_killed_in_mid_import_loses_nothing(serve, postgres):
    address, job = postgres.new_database(), Job()
    doomed, survivor = serve("--db", address), serve("--db", address)
    with ThreadPoolExecutor(4) as pool:
        senders = [pool.submit(job.send_until_killed, doomed.client()) for _ in range(3)]
        for _ in range(6):
            job.send(survivor.client(), next(job.numbers))
        # Holds each import within its transaction, after it has written its nodes.
        with subprocess.Popen(postgres.psql(address), stdin=subprocess.PIPE, text=True) as psql:
            print("BEGIN; LOCK lists IN SHARE MODE;", file=psql.stdin, flush=True)
            query = "SELECT 1 FROM pg_locks WHERE NOT granted AND mode = 'RowExclusiveLock'"
            wait_until(lambda: postgres.sql(address, query))
            doomed.kill()
        for sender in senders:
            sender.result()
    assert job.in_doubt - job.stored(survivor.client())
    job.check(survivor.client())
    orphans = "SELECT 1 FROM node_rows WHERE run_id NOT IN (SELECT id FROM runs)"
    assert postgres.sql(address, orphans) == []


def test_a_lost_database_is_reported_and_found_again(serve, postgres):
    server = serve("--db", postgres.new_database())
    client, probe = server.client(), server.client(server.health_address)
    client.upload(FILES, name="a")
    assert (client.kernels("a").kernel_count, probe.health(READINESS)) == (KERNEL_COUNT, SERVING)
    postgres.crash()
    try:
        for call in (lambda: client.kernels("a"), lambda: client.upload(FILES, name="b")):
            code, message = failure(call)
            assert (code, "PostgreSQL database `test_" in message) == ("UNAVAILABLE", True)
        wait_until(lambda: probe.health(READINESS) == NOT_SERVING)
        assert probe.health() == SERVING
        wait_until(lambda: server.metrics()["opblame_store_up"] == 0)
    finally:
        postgres.start()
    client.upload(FILES, name="b")
    assert client.names() == ["a", "b"]
    wait_until(lambda: server.events("store_recovered"))
    assert probe.health(READINESS) == SERVING


def test_a_restart_of_the_database_between_calls_goes_unnoticed(serve, postgres):
    client = serve("--db", postgres.new_database()).client()
    client.upload(FILES, name="a")
    assert client.names() == ["a"]
    postgres.crash()
    postgres.start()
    client.upload(FILES, name="b")
    assert client.names() == ["a", "b"]


def test_a_lost_file_is_reported_and_found_again(serve, tmp_path):
    client = serve("--db", tmp_path / "data/runs.db").client()
    client.upload(FILES, name="a")
    (tmp_path / "data").rename(tmp_path / "lost")
    for call in (client.names, lambda: client.upload(FILES, name="b")):
        code, message = failure(call)
        assert (code, "runs.db has gone" in message) == ("UNAVAILABLE", True)
    (tmp_path / "lost").rename(tmp_path / "data")
    client.upload(FILES, name="b")
    assert client.names() == ["a", "b"]


def test_nothing_is_written_to_a_deleted_log(serve, tmp_path):
    server = serve("--db", tmp_path / "runs.db")
    server.client().upload(FILES, name="a")
    (tmp_path / "runs.db-wal").unlink()
    server.client().upload(FILES, name="b")
    server.kill()
    server.start()
    assert server.client().names() == ["a", "b"]


def test_a_full_disk_is_reported_and_recovered_from(serve, tmp_path):
    server = serve("--db", tmp_path / "runs.db")
    client = server.client()
    client.upload(FILES, name="first")
    unlimited = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (2**20, unlimited[1]))
    code, message = failure(client.upload, {"large": bytes(2**21)}, name="a")
    assert (code, "set TMPDIR to a folder with room" in message) == ("RESOURCE_EXHAUSTED", True)

    kept = ["first"]

    def fill():
        for number in range(100):
            kept.append(client.upload(FILES, name=f"run {number:02}").run.name)

    code, message = failure(fill)
    assert (code, "runs.db" in message, "make room" in message) == (
        "RESOURCE_EXHAUSTED",
        True,
        True,
    )
    assert client.names() == kept
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, unlimited)
    client.upload(FILES, name="z")
    assert [client.kernels(name).total_ns for name in [*kept, "z"]] == [4000] * (len(kept) + 1)


def test_sigterm_lets_an_import_finish(opblame, serve, gate):
    server = serve("--drain", "90s")
    call = server.client().start("runs", "ImportRun", stalled(gate, "a"))
    server.wait_for_imports(1)
    server.process.terminate()
    probe = server.client(server.health_address)
    wait_until(lambda: probe.health(READINESS) == NOT_SERVING)
    wait_until(lambda: server.events("draining"))
    gate.set()
    assert [response.run.name for response in call] == ["a"]
    assert server.process.wait(60) == 0
    assert [run["name"] for run in opblame.json("runs")["runs"]] == ["a"]


def test_sigterm_ends_an_import_that_outlasts_the_drain(opblame, serve, gate):
    server = serve("--drain", "100ms")
    call = server.client().start("runs", "ImportRun", stalled(gate, "a"))
    server.wait_for_imports(1)
    server.process.terminate()
    assert server.process.wait(60) == 0
    assert call.code() == grpc.StatusCode.UNAVAILABLE
    assert opblame.json("runs")["runs"] == []


def test_an_import_waits_for_a_server_that_is_restarting(opblame, serve):
    server = serve()
    server.stop()
    command = ["import", "examples/ascend", "--name", "a", "--server", server.address]
    with opblame.start(*command, "--retry-for", "90s", stdout=subprocess.DEVNULL) as process:
        time.sleep(0.5)
        client = serve("--listen", server.address).client()
    assert (process.returncode, client.names()) == (0, ["a"])
