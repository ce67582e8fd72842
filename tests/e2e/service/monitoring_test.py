"""The log and the metrics."""

import subprocess

from tests.e2e.service.runs import numbered
from tests.support.servers import Client, failure


def test_calls_are_counted_and_logged(serve):
    server = serve()
    client = server.client()
    files = numbered(2)
    client.upload(files, name='a"b')
    client.kernels('a"b')
    failure(client.kernels, "no\nsuch")
    metrics = server.metrics()
    assert metrics['opblame_calls_total{code="OK",method="ListKernels"}'] == 1
    assert metrics['opblame_calls_total{code="NOT_FOUND",method="ListKernels"}'] == 1
    assert metrics['opblame_call_duration_seconds_count{method="ListKernels"}'] == 2
    assert metrics["opblame_upload_bytes_total"] == len(files["run.json"])
    imported, failed = server.events("call")
    assert (imported["method"], imported["code"], imported["run"]) == ("ImportRun", "OK", 'a"b')
    assert (failed["code"], "`no\nsuch`" in failed["message"]) == ("NOT_FOUND", True)


def test_a_flag_overrides_the_environment(serve):
    for arguments, count in (([], 0), (["--log-level", "debug"], 1)):
        server = serve(*arguments, env={"OPBLAME_LOG_LEVEL": "error"})
        server.client().names()
        assert len(server.events("call")) == count


def test_a_log_that_nobody_reads_stalls_no_call(opblame, proto):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with opblame.start("serve", "--listen", "127.0.0.1:0", **pipes) as process:
        client = Client(proto, process.stdout.readline().split()[-1])
        with client.channel:
            codes = {failure(client.kernels, "x" * 900)[0] for _ in range(300)}
        process.terminate()
        assert process.wait(60) == 0
    assert codes == {"NOT_FOUND"}
