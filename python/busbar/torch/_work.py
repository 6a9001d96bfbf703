"""Busbar's asynchronous calls, as PyTorch expects them."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist

from busbar.collectives import Work

Tensors = Sequence[torch.Tensor]


class TorchWork(dist.Work):  # type: ignore[misc]
    """Its tensors are complete for every CUDA stream once it has ended."""

    def __init__(
        self, works: Sequence[Work | None], tensors: Tensors, flat: torch.Tensor | None = None
    ) -> None:
        """Takes calls that end in order, or None for those that have, and what to cut into tensors."""
        super().__init__()
        self._works = [work for work in works if work is not None]
        self._tensors = list(tensors)
        self._flat = flat
        self._lock = threading.Lock()

    def wait(self, timeout: timedelta | None = None) -> bool:
        for work in self._works:
            work.wait(timeout.total_seconds() if timeout else None)
        with self._lock:
            if self._flat is not None:
                self._cut(self._flat)
                self._flat = None
        return True

    def is_completed(self) -> bool:
        return all(work.done() for work in self._works) and self.wait()

    def result(self) -> list[torch.Tensor]:
        self.wait()
        return self._tensors

    def get_future(self) -> Any:
        ended = torch.futures.Future()
        # PyTorch's C++ sees an error only if a callback has raised it.
        future = ended.then(lambda _: self.result())
        if self._works:
            self._works[-1].add_done_callback(lambda _: ended.set_result(None))
        else:
            ended.set_result(None)
        return future

    def _cut(self, flat: torch.Tensor) -> None:
        with torch.inference_mode():
            for tensor, piece in zip(self._tensors, flat.split(counts_of(self._tensors))):
                tensor.copy_(piece.view(tensor.shape))
        if flat.is_cuda:
            torch.cuda.current_stream(flat.device).synchronize()


def counts_of(tensors: Tensors) -> list[int]:
    return [tensor.numel() for tensor in tensors]
