"""Makes input that is small on disk and large or costly once read."""

import gzip
import hashlib
import json
import tarfile

OPERATOR = {"kind": "NODE_KIND_OPERATOR", "text": "op"}
KERNEL = {"kind": "NODE_KIND_KERNEL", "text": "kernel", "timings": [{"total_ns": 1}]}


def packed(data, times=1):
    """Gzip that holds `data` so many times. Such pieces may be joined."""
    return gzip.compress(data.encode() if isinstance(data, str) else data, 1) * times


def tar_header(name, **fields):
    entry = tarfile.TarInfo(name)
    for field, value in fields.items():
        setattr(entry, field, value)
    return entry.tobuf(tarfile.PAX_FORMAT if entry.pax_headers else tarfile.GNU_FORMAT)


def hard_link(name, target):
    return tar_header(name, type=tarfile.LNKTYPE, linkname=target)


def run_file(nodes, steps=(), **fields):
    steps = [dict(zip(["from", "to", "pass"], step, strict=False)) for step in steps]
    return json.dumps({"api_version": "opblame.run/v1", "nodes": nodes, "steps": steps} | fields)


def log_record(kind, payload):
    """A record of PyTorch's compile log."""
    checksum = hashlib.md5(payload.encode()).hexdigest()
    envelope = json.dumps({"artifact": {"name": kind}, "frame_id": 0, "has_payload": checksum})
    return f"V0101 00:00:00 1 log.py:1] {envelope}\n\t" + payload.replace("\n", "\n\t") + "\n"
