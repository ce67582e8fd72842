"""Runs the OCI image with bubblewrap, in place of a container engine."""

import json
import os
import signal
import subprocess
from contextlib import contextmanager

from tests.install.programs import output


class Image:
    def __init__(self, archive, folder):
        """Copies the image as a push would, which checks its digests, and unpacks it."""
        output(
            "skopeo", f"--tmpdir={folder}", "copy", f"oci-archive:{archive}", f"oci:{folder}/o:t"
        )
        output("umoci", "unpack", "--rootless", f"--image={folder}/o:t", folder / "bundle")
        self.config = json.loads(output("skopeo", "inspect", "--config", f"oci:{folder}/o:t"))
        self.root = folder / "bundle/rootfs"

    def command(self, args=None, env=None, mounts=None, options=()):
        """Runs as process 1 and as the image's user, on a root that cannot be written to."""
        config = self.config["config"]
        user, group = config["User"].split(":")
        command = ["bwrap", "--unshare-user", "--uid", user, "--gid", group, "--cap-drop", "ALL"]
        command += ["--unshare-pid", "--as-pid-1", "--die-with-parent", "--clearenv", *options]
        command += ["--bind", self.root, "/", "--proc", "/proc", "--dev", "/dev"]
        for inside, outside in (mounts or {}).items():
            command += ["--bind", outside, inside]
        for name, value in (
            dict(pair.split("=", 1) for pair in config["Env"]) | (env or {})
        ).items():
            command += ["--setenv", name, value]
        command += ["--remount-ro", "/", "--chdir", config["WorkingDir"]]
        return [*map(str, command), *config["Entrypoint"], *(args or config["Cmd"])]

    @contextmanager
    def serving(self, options=(), **container):
        """Gives the address of a server, and checks that it ends well on SIGTERM."""
        read_end, write_end = os.pipe()
        command = self.command(options=["--info-fd", write_end, *options], **container)
        streams = {"stdout": subprocess.PIPE, "text": True, "pass_fds": [write_end]}
        with subprocess.Popen(command, **streams) as process, open(read_end) as info:
            os.close(write_end)
            try:
                pid = json.load(info)["child-pid"]
                line = process.stdout.readline()
                assert line.startswith("listening on ")
                yield line.split()[-1]
                os.kill(pid, signal.SIGTERM)
                assert process.wait(60) == 0
            finally:
                process.kill()
