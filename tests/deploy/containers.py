"""Runs the OCI image with bubblewrap, in place of a container engine."""

import json
import os
import re
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import yaml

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
        """Gives a server's output, and checks that it ends well on SIGTERM."""
        read_end, write_end = os.pipe()
        command = self.command(options=["--info-fd", write_end, *options], **container)
        streams = {"stdout": subprocess.PIPE, "text": True, "pass_fds": [write_end]}
        with subprocess.Popen(command, **streams) as process, open(read_end) as info:
            os.close(write_end)
            try:
                pid = json.load(info)["child-pid"]
                yield process.stdout
                os.kill(pid, signal.SIGTERM)
                assert process.wait(60) == 0
            finally:
                process.kill()


class Pod:
    """A manifest's one container, given its settings as a kubelet would give them."""

    def __init__(self, manifest, folder, secrets, claims=None):
        spec = yaml.safe_load(Path("deploy/kubernetes", manifest).read_text())["spec"]
        [self.container] = spec["template"]["spec"]["containers"]
        self.env = {}
        for variable in self.container.get("env", []):
            source = variable["valueFrom"]["secretKeyRef"]
            self.env[variable["name"]] = secrets[source["name"]][source["key"]]
        volumes = {}
        for volume in spec["template"]["spec"]["volumes"]:
            place = volumes[volume["name"]] = folder / volume["name"]
            place.mkdir(parents=True)
            if "secret" in volume:
                for key, value in secrets[volume["secret"]["secretName"]].items():
                    (place / key).write_text(value)
                    (place / key).chmod(volume["secret"].get("defaultMode", 0o644))
            elif claim := volume.get("persistentVolumeClaim"):
                volumes[volume["name"]] = claims[claim["claimName"]]
        self.mounts = {m["mountPath"]: volumes[m["name"]] for m in self.container["volumeMounts"]}

    def settings(self, replace=("", ""), **added):
        """For Image. `replace` is a pattern in the arguments, and what to put for it."""
        env = self.env | added
        args = [
            re.sub(r"\$\((\w+)\)", lambda name: env[name[1]], a) for a in self.container["args"]
        ]
        return {"args": [re.sub(*replace, arg) for arg in args], "env": env, "mounts": self.mounts}
