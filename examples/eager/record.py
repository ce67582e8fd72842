"""Records two training steps of model.py, in trace.json.gz."""

import torch
from model import Decoder, batch, loss_of
from torch.profiler import profile, schedule

torch.set_num_threads(1)
model = Decoder()
optimizer = torch.optim.AdamW(model.parameters())


def train_step(tokens):
    loss_of(model(tokens), tokens).backward()
    optimizer.step()
    optimizer.zero_grad()


steps = schedule(wait=2, warmup=1, active=2, repeat=1)
with profile(schedule=steps, with_stack=True, record_shapes=True) as profiler:
    for _ in range(5):
        train_step(batch())
        profiler.step()
profiler.export_chrome_trace("trace.json.gz")
