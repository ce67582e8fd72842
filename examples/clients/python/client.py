"""Uploads a profile as a run, and asks where its costliest kernel came from."""
# The API's modules are generated, and gRPC has no type stubs.
# mypy: disable-error-code="import-not-found, import-untyped"

import argparse
import os
import sys
from collections.abc import Iterator
from pathlib import Path

import grpc
from opblame.v1 import analysis_pb2_grpc, chains_pb2, kernels_pb2, runs_pb2, runs_pb2_grpc

CHUNK_BYTES = 1 << 20
LOOPBACK = ("localhost", "127.0.0.1", "[::1]")


def upload(name: str, files: list[Path]) -> Iterator[runs_pb2.ImportRunRequest]:
    yield runs_pb2.ImportRunRequest(name=name, replace=True)
    for path in files:
        yield runs_pb2.ImportRunRequest(chunk={"name": path.as_posix()})
        with path.open("rb") as file:
            while data := file.read(CHUNK_BYTES):
                yield runs_pb2.ImportRunRequest(chunk={"data": data})


def report(channel: grpc.Channel, name: str, files: list[Path]) -> None:
    token = os.environ.get("OPBLAME_TOKEN")
    call = {"metadata": [("authorization", f"Bearer {token}")] if token else [], "timeout": 300}
    imported = runs_pb2_grpc.RunServiceStub(channel).ImportRun(upload(name, files), **call)
    print(f"{imported.run.name}: {imported.run.kernel_count} kernels")

    # Text, as the command line prints it.
    analysis = analysis_pb2_grpc.AnalysisServiceStub(channel)
    request = kernels_pb2.ListKernelsRequest(run=name, top=3, render={"width": 100})
    listed = analysis.ListKernels(request, **call)
    print(listed.rendered, end="")

    # Data.
    for kernel in listed.kernels[:1]:
        request = chains_pb2.ListChainsRequest(run=name, name=kernel.name, top=1)
        for chain in analysis.ListChains(request, **call).explanations[0].chains_into:
            print(" -> ".join(node.text for node in chain.nodes))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("server", metavar="HOST:PORT")
    parser.add_argument("name", help="what to call the run; one of that name is replaced")
    parser.add_argument("profile", type=Path, help="a folder, a file or an archive")
    args = parser.parse_args()
    if not args.profile.exists():
        sys.exit(f"{args.profile} does not exist")
    files = [path for path in [args.profile, *sorted(args.profile.rglob("*"))] if path.is_file()]

    if ca := os.environ.get("OPBLAME_TLS_CA"):
        credentials = grpc.ssl_channel_credentials(Path(ca).read_bytes())
        channel = grpc.secure_channel(args.server, credentials)
    elif os.environ.get("OPBLAME_TOKEN") and args.server.rpartition(":")[0] not in LOOPBACK:
        sys.exit("the token would travel in the clear; set OPBLAME_TLS_CA")
    else:
        channel = grpc.insecure_channel(args.server)
    with channel:
        try:
            report(channel, args.name, files)
        except grpc.RpcError as error:
            sys.exit(f"{error.code().name}: {error.details()}")


if __name__ == "__main__":
    main()
