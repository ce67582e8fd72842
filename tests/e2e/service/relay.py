"""A TCP relay to a test's server, which can stall, or connect as another user."""

import os
import socket
import threading
from contextlib import suppress


class Relay:
    def __init__(self, address, user=None, stall_after=None):
        """It passes on only `stall_after` bytes from the server, and then sets `stalled`."""
        host, port = address.rsplit(":", 1)
        self.target, self.user, self.stall_after = (host.strip("[]"), int(port)), user, stall_after
        self.stalled = threading.Event()
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self.listener.getsockname()[1]}"
        self.sockets = [self.listener]
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for each in self.sockets:
            with each, suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    def _accept(self):
        with suppress(OSError):
            while True:
                near = self.listener.accept()[0]
                far = socket.socket(socket.AF_INET6 if ":" in self.target[0] else socket.AF_INET)
                self.sockets += [near, far]
                if self.user is not None:
                    os.fchown(far.fileno(), self.user, -1)
                far.connect(self.target)
                for ends in ((near, far, None), (far, near, self.stall_after)):
                    threading.Thread(target=self._pump, args=ends, daemon=True).start()

    def _pump(self, source, sink, limit):
        count = 0
        with suppress(OSError):
            while data := source.recv(4096):
                sink.sendall(data)
                count += len(data)
                if limit is not None and count > limit:
                    self.stalled.set()
                    return
