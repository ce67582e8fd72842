"""Real servers on loopback, and a client that has nothing but the .proto files."""

import json
import subprocess
import time
import urllib.request
from pathlib import Path

import grpc

from tests.support.sanitizers import SANITIZED

SERVING, NOT_SERVING = b"\x08\x01", b"\x08\x02"


def wait_until(condition):
    """Bounds a wait for what must happen. It says nothing of speed."""
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def failure(call, /, *arguments, **options):
    """The status with which the call must fail, as its code's name and its message."""
    try:
        call(*arguments, **options)
    except grpc.RpcError as error:
        return error.code().name, error.details()
    raise AssertionError("the call succeeded")


class Client:
    def __init__(self, proto, address, token=None, credentials=None):
        self.proto = proto
        options = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]
        self.channel = (
            grpc.secure_channel(address, credentials, options)
            if credentials
            else grpc.insecure_channel(address, options)
        )
        self.metadata = [("authorization", f"Bearer {token}")] if token else []

    def start(self, file, name, requests, timeout=100):
        """The responses to a stream of requests, each a message, its fields or its bytes."""
        [service] = self.proto(file).DESCRIPTOR.services_by_name.values()
        method = service.methods_by_name[name]
        request, response = (
            getattr(self.proto(Path(kind.file.name).stem), kind.name)
            for kind in (method.input_type, method.output_type)
        )

        def serialize(message):
            message = request(**message) if isinstance(message, dict) else message
            return message if isinstance(message, bytes) else message.SerializeToString()

        call = self.channel.stream_stream(
            f"/{service.full_name}/{name}", serialize, response.FromString
        )
        return call(iter(requests), timeout=timeout, metadata=self.metadata)

    def stream(self, file, method, requests):
        return list(self.start(file, method, requests))

    def call(self, file, method, /, **fields):
        [response] = self.start(file, method, [fields])
        return response

    def upload(self, files, timeout=100, **fields):
        """Imports files, given as names and bytes."""
        [response] = self.start("runs", "ImportRun", [fields, *chunks(files)], timeout)
        return response

    def names(self):
        return [run.name for run in self.call("runs", "ListRuns", page_size=1000).runs]

    def kernels(self, run, **fields):
        return self.call("analysis", "ListKernels", run=run, **fields)

    def health(self, service=""):
        request = bytes([10, len(service)]) + service.encode()
        return self.channel.unary_unary("/grpc.health.v1.Health/Check")(request, timeout=60)


def chunks(files):
    for name, data in files.items():
        for start in range(0, max(len(data), 1), 2**20):
            yield {"chunk": {"name": name, "data": data[start : start + 2**20]}}


class Server:
    """`opblame serve`, with metrics, and with its log in a file."""

    def __init__(self, opblame, proto, log_path, *arguments, env=None):
        self.proto, self.log_path, self.clients = proto, log_path, []
        self.command = [opblame.binary, "serve", *map(str, arguments)]
        self.env = opblame.env | {
            "OPBLAME_LISTEN": "127.0.0.1:0",
            "OPBLAME_HEALTH_LISTEN": "127.0.0.1:0",
            "OPBLAME_METRICS_LISTEN": "127.0.0.1:0",
            # It would wait two seconds for idle clients. A sanitizer needs time to report.
            "OPBLAME_DRAIN": "20s" if SANITIZED else "0",
            **(env or {}),
        }
        self.start()

    def start(self):
        with self.log_path.open("a") as log:
            self.process = subprocess.Popen(
                self.command, env=self.env, stdout=subprocess.PIPE, stderr=log, text=True
            )
        with self.process.stdout as out:
            lines = [out.readline() for _ in range(3)]
        assert all(lines), self.log_path.read_text()
        self.address, self.health_address, self.metrics_url = (line.split()[-1] for line in lines)

    def client(self, address=None, **options):
        self.clients.append(Client(self.proto, address or self.address, **options))
        return self.clients[-1]

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        while self.clients:
            self.clients.pop().channel.close()
        if self.process.returncode is None:
            self.process.terminate()
            assert self.process.wait(100) == 0, self.log_path.read_text()

    def events(self, event):
        lines = [json.loads(line) for line in self.log_path.read_text().splitlines()]
        return [line for line in lines if line["event"] == event]

    def metrics(self):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(self.metrics_url, timeout=60) as response:
            lines = response.read().decode().splitlines()
        samples = (line.rsplit(" ", 1) for line in lines if not line.startswith("#"))
        return {name: float(value) for name, value in samples}

    def wait_for_imports(self, count):
        wait_until(lambda: self.metrics()["opblame_imports_in_progress"] == count)

    def temporary_files(self):
        """Those that it has open. They have no names."""
        links = []
        for descriptor in Path(f"/proc/{self.process.pid}/fd").iterdir():
            try:
                links.append(str(descriptor.readlink()))
            except FileNotFoundError:
                continue
        starts = tuple(f"{self.env['TMPDIR']}/{start}" for start in ("#", "opblame."))
        return [link for link in links if link.startswith(starts)]
