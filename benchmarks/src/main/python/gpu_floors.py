"""Times PyTorch doing the bare arithmetic of Busbar's work on a GPU, for bin/busbar bench.

Each line of input names a function below and its arguments. The answer is a line of seconds.
"""

import functools
import sys
import time
from collections.abc import Callable

import torch


def seconds(work: Callable[[], object]) -> float:
    calls = 10
    work()
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(calls):
        work()
        torch.cuda.synchronize()
    return (time.perf_counter() - start) / calls


@functools.cache
def on_host(rows: int, width: int) -> torch.Tensor:
    return torch.rand(rows, width, dtype=torch.float64, device="cuda").cpu()


@functools.cache
def on_device(rows: int, width: int) -> torch.Tensor:
    return on_host(rows, width).cuda()


def upload(rows: int, width: int) -> float:
    target = on_device(rows, width)
    start = time.perf_counter()
    target.copy_(on_host(rows, width))
    torch.cuda.synchronize()
    return time.perf_counter() - start


def gram(rows: int, width: int) -> float:
    x = on_device(rows, width)
    return seconds(lambda: x.T @ x)


def multinomial(rows: int, width: int, classes: int) -> float:
    x = on_device(rows, width)
    weights = x[:classes] / width
    return seconds(lambda: torch.softmax(x @ weights.T, 1).T @ x)


def kmeans(rows: int, width: int, count: int) -> float:
    x = on_device(rows, width)
    centres = x[:count].clone()

    def step() -> torch.Tensor:
        scores = torch.addmm((centres * centres).sum(1), x, centres.T, alpha=-2)
        return torch.zeros_like(centres).index_add_(0, scores.argmin(1), x)

    return seconds(step)


def allreduce(size: int, ranks: int, host_ranks: int) -> float:
    """Sums all ranks' floats in one process. The host ranks' are in pinned memory."""
    parts = [torch.zeros(size // 4, device="cuda") for _ in range(ranks - host_ranks)]
    parts += [torch.zeros(size // 4).pin_memory() for _ in range(host_ranks)]

    def work() -> None:
        for part in parts[1:]:
            parts[0].add_(part.cuda(non_blocking=True))
        for part in parts[1:]:
            part.copy_(parts[0], non_blocking=True)

    return seconds(work)


def main() -> None:
    known: list[Callable[..., float]] = [upload, gram, multinomial, kmeans, allreduce]
    by_name = {function.__name__: function for function in known}
    for line in sys.stdin:
        name, *arguments = line.split()
        print(f"{by_name[name](*map(int, arguments)):.9f}", flush=True)


if __name__ == "__main__":
    main()
