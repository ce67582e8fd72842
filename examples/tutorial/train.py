"""Trains a tiny next-token model on random tokens, and reports its top-5 accuracy."""

import torch
import torch.nn.functional as F
from torch import nn

VOCABULARY, WIDTH = 4096, 256


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(VOCABULARY, WIDTH)
        self.up = nn.Linear(WIDTH, 4 * WIDTH)
        self.down = nn.Linear(4 * WIDTH, WIDTH)
        self.head = nn.Linear(WIDTH, VOCABULARY)

    def forward(self, tokens):
        x = self.embed(tokens)
        x = x + self.down(F.gelu(self.up(x)))
        return self.head(x)


def top5_accuracy(logits, targets):
    best = logits.argsort(descending=True)[:, :5]
    return (best == targets[:, None]).any(dim=1).float().mean()


def main():
    torch.manual_seed(0)
    model = Model()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    for _ in range(20):
        tokens = torch.randint(VOCABULARY, (513,))
        logits = model(tokens[:-1])
        loss = F.cross_entropy(logits, tokens[1:])
        accuracy = top5_accuracy(logits.detach(), tokens[1:])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    print(f"loss {loss:.3f}, top-5 accuracy {accuracy:.3f}")


if __name__ == "__main__":
    main()
