"""All that a server does, at once. Under --config=tsan, a data race fails it."""

import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import grpc

from tests.e2e.pytorch.writer import layers
from tests.e2e.service.runs import files_in, numbered, stalled
from tests.support.servers import chunks

# These are not built with the sanitizer, which therefore cannot see their locks.
LIBRARIES = ["libgrpc.so", "libgrpc++.so", "libgpr.so", "libabsl_synchronization.so"]
# gRPC's own health service runs there too, but calls templates that the binary also instantiates.
# No handler of ours runs under these.
HEALTH_SERVICE = ["grpc::internal::Callback", "grpc::Server::CallbackRequest"]


def test_many_calls_at_once(serve, db, tmp_path):
    suppressions = tmp_path / "suppressions"
    suppressions.write_text(
        "".join(f"called_from_lib:{name}\n" for name in LIBRARIES)
        + "".join(f"race:{name}\n" for name in HEALTH_SERVICE)
    )
    tokens = tmp_path / "tokens"
    tokens.write_text("write secret\n")
    server = serve(
        *("--db", db.location, "--tokens", tokens, "--keep-for", "9s", "--log-level", "debug"),
        env={"TSAN_OPTIONS": f"ignore_noninstrumented_modules=1 suppressions={suppressions}"},
    )
    capture, inductor = files_in("examples/ascend"), files_in("examples/inductor")
    archive = {"a.tar": subprocess.check_output(["tar", "ch", "examples/ascend"])}

    def work(number):
        client = server.client(token="secret")
        client.upload(capture, name="job", add_ranks=True, first_rank=number)
        client.upload(archive if number % 2 else inductor, name="latest", replace=True)
        for run in ("job", "latest"):
            with suppress(grpc.RpcError):  # On a slow machine it may have expired.
                client.kernels(run, render={})
                client.call("analysis", "Blame", run=run, render={})
                client.call("runs", "GetRun", name=run)
        assert len(list(client.start("export", "Export", [{}, *chunks(capture)]))) > 1
        with suppress(grpc.RpcError):
            client.upload(numbered(500), timeout=0.01 * number, name="hurried", replace=True)
        with suppress(grpc.RpcError):
            client.call("runs", "DeleteRun", name="hurried")
        gate = threading.Event()
        abandoned = client.start("runs", "ImportRun", stalled(gate, "abandoned"))
        client.health()
        abandoned.cancel()
        gate.set()
        server.metrics()
        return client.names()

    # Several threads read a long trace, and several ranks.
    for steps, ranks in ((1500, [0]), (3, range(4))):
        paths = [layers("ABC", steps, rank).save(tmp_path / f"{rank}.json") for rank in ranks]
        traces = {path.name: path.read_bytes() for path in paths}
        server.client(token="secret").upload(traces, name="traces", replace=True)
    with ThreadPoolExecutor(6) as pool:
        listed = [name for names in pool.map(work, range(18)) for name in names]
    server.stop()
    assert "latest" in listed and "abandoned" not in listed
    assert "ThreadSanitizer" not in server.log_path.read_text()
    codes = {line["code"] for line in server.events("call")}
    # An upload that is cut short can be found wrong before gRPC says that it was cancelled.
    assert codes <= {"OK", "NOT_FOUND", "CANCELLED", "DEADLINE_EXCEEDED", "INVALID_ARGUMENT"}
