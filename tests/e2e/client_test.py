"""The command line against mock servers on loopback that misbehave."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import grpc

EXAMPLE = "examples/ascend"


@contextmanager
def mock(answer):
    """A server whose every method takes the whole upload, and sends back `answer(context)`."""

    def method(messages, context):
        list(messages)
        yield answer(context)

    class Handler(grpc.GenericRpcHandler):
        def service(self, _):
            return grpc.stream_stream_rpc_method_handler(method)

    with ThreadPoolExecutor(1) as pool:
        server = grpc.server(pool, handlers=[Handler()])
        port = server.add_insecure_port("127.0.0.1:0")
        server.start()
        try:
            yield f"127.0.0.1:{port}"
        finally:
            server.stop(0).wait()


def test_an_answer_that_is_not_valid_passes_no_gate(opblame):
    with mock(lambda _: b"\x0a\x05ab") as address:
        assert "is not valid" in opblame.error("diff", EXAMPLE, EXAMPLE, "--server", address)


def test_an_import_that_a_stopping_server_cancels_is_tried_again(opblame):
    calls = []

    def answer(context):
        calls.append(context)
        if len(calls) == 1:
            context.abort(grpc.StatusCode.CANCELLED, "")
        return b""

    with mock(answer) as address:
        opblame.run("import", EXAMPLE, "--name", "a", "--server", address, "--retry-for", "1m")
    assert len(calls) == 2
