"""A compiled model with a graph break in an inner module."""

import torch
from torch import nn


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.up = nn.Linear(32, 64, bias=False)
        self.down = nn.Linear(64, 32, bias=False)

    def forward(self, x):
        hidden = self.up(x)  # up
        hidden = torch.tanh(hidden)  # gate
        torch._dynamo.graph_break()
        return self.down(hidden)  # down


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.block = Block()

    def forward(self, x):
        return self.block(x)


model = Net()
model.compile()
for _ in range(6):
    model(torch.ones(16, 32)).sum().backward()
