"""PyTorch training loops under its profiler. CI has no PyTorch, so their traces are kept in tests/traces."""

import time
from collections.abc import Iterator

import torch
from torch.profiler import ProfilerActivity, profile, schedule, tensorboard_trace_handler
from torch.utils.data import DataLoader, Dataset

from workloads import Truth
from workloads.clock import timed_steps

_STEPS = 6
_BATCH = 4
_WIDTH = 256
_KEPT_BYTES = 2**20


class _Samples(Dataset):
    def __init__(self, delay_s: float) -> None:
        self.delay_s = delay_s

    def __len__(self) -> int:
        return _BATCH * (_STEPS + 2)

    def __getitem__(self, index: int) -> torch.Tensor:
        time.sleep(self.delay_s)
        return torch.ones(_WIDTH)


def _training(delay_s: float, fetch_ms: list[float]) -> Iterator[None]:
    torch.set_num_threads(1)
    model = torch.nn.Sequential(torch.nn.Linear(_WIDTH, _WIDTH), torch.nn.ReLU(), torch.nn.Linear(_WIDTH, 1))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    batches = iter(DataLoader(_Samples(delay_s), batch_size=_BATCH))
    while True:
        began = time.perf_counter()
        batch = next(batches)
        fetch_ms.append((time.perf_counter() - began) * 1e3)
        optimizer.zero_grad()
        model(batch).square().mean().backward()
        optimizer.step()
        yield


def slow_loader(logdir: str) -> Truth:
    """Steps marked by a schedule. Each sample takes 5 ms to load, and each step keeps a tensor."""
    fetch_ms: list[float] = []
    training, kept = _training(0.005, fetch_ms), []

    def step() -> None:
        next(training)
        kept.append(torch.zeros(_KEPT_BYTES, dtype=torch.uint8))

    step_ms = []
    with profile(
        activities=[ProfilerActivity.CPU],
        schedule=schedule(wait=0, warmup=1, active=_STEPS, repeat=1),
        on_trace_ready=tensorboard_trace_handler(logdir, "worker0", use_gzip=True),
        record_shapes=True,
        profile_memory=True,
    ) as profiler:
        for _ in range(_STEPS + 1):
            step_ms += timed_steps(step, 1)
            profiler.step()
    return {"train_step_ms": step_ms[1:], "fetch_ms": fetch_ms[1:], "kept_bytes": _KEPT_BYTES}


def unmarked(logdir: str) -> Truth:
    """No schedule, so no step is marked. It has Python frames."""
    fetch_ms: list[float] = []
    training = _training(0.005, fetch_ms)
    next(training)
    handler = tensorboard_trace_handler(logdir, "worker0", use_gzip=True)
    with profile(activities=[ProfilerActivity.CPU], on_trace_ready=handler, with_stack=True):
        step_ms = timed_steps(lambda: next(training), 4)
    return {"train_step_ms": step_ms, "fetch_ms": fetch_ms[1:]}
