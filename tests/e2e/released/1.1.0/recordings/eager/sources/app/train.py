"""A small training loop. Tests find its lines by the names in its comments."""

import argparse
import contextlib
import os
import signal
import sys

import torch
from torch import nn


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.up = nn.Linear(32, 64)
        self.down = nn.Linear(64, 32)

    def forward(self, x):
        hidden = self.up(x)  # up
        hidden = torch.tanh(hidden) * torch.sigmoid(hidden)  # gate
        return x + self.down(hidden)  # down


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.blocks = nn.ModuleList([Block(), Block()])

    def forward(self, x):
        for block in self.blocks:
            x = block(x)
        return x


def end(how):
    if how == "raise":
        raise ValueError("the program's own fault")
    if how == "_exit":
        os._exit(7)
    if how == "wait":
        print("waiting", flush=True)
        while True:
            signal.pause()


def train(options):
    torch.manual_seed(0)
    model = Net()
    if "RANK" in os.environ:
        torch.distributed.init_process_group("gloo")
        model = nn.parallel.DistributedDataParallel(model)
    if options.compile:
        model = torch.compile(model, backend=options.compile)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    x = torch.randn(16, 32)
    with torch.no_grad():
        for _ in range(options.evaluations):
            model(x)
    for step in range(options.steps):
        for _ in range(options.accumulate):
            loss = model(x).square().mean()  # loss
            loss.backward()
        with torch.profiler.record_function("update"):
            optimizer.step()  # step
        optimizer.zero_grad()
        print("step", step, loss.item(), flush=True)
    end(options.end)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--steps", type=int, default=10)
    parser.add_argument("--accumulate", type=int, default=1)
    parser.add_argument("--evaluations", type=int, default=0)
    parser.add_argument("--compile", metavar="BACKEND")
    parser.add_argument("--end", choices=["raise", "_exit", "wait"])
    parser.add_argument("--own-profile", metavar="FILE")
    options = parser.parse_args()
    own = torch.profiler.profile() if options.own_profile else contextlib.nullcontext()
    try:
        with own:
            train(options)
    finally:
        print("cleaned up", file=sys.stderr)
    if options.own_profile:
        own.export_chrome_trace(options.own_profile)
        train(options)


if __name__ == "__main__":
    main()
