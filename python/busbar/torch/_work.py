"""Busbar's asynchronous calls, as PyTorch expects them."""

from __future__ import annotations

import sys
import threading
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist

from busbar.collectives import Work
from busbar.torch import _callbacks

Tensors = Sequence[torch.Tensor]


class TorchWork(dist.Work):  # type: ignore[misc]
    """Its tensors are complete for every CUDA stream once it has ended."""

    _is_collective = True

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
        if not self._works:
            ended.set_result(None)
        elif self._is_collective and not _is_called_by_ddp_itself():
            _callbacks.run_after(self._works[-1], lambda: ended.set_result(None))
        else:
            self._works[-1].add_done_callback(lambda _: ended.set_result(None))
        return future

    def _cut(self, flat: torch.Tensor) -> None:
        with torch.inference_mode():
            for tensor, piece in zip(self._tensors, flat.split(counts_of(self._tensors))):
                tensor.copy_(piece.view(tensor.shape))
        if flat.is_cuda:
            torch.cuda.current_stream(flat.device).synchronize()


class PeerWork(TorchWork):
    """A send or a receive. No later call waits for it, since that call may be what the peer needs."""

    _is_collective = False


def _is_called_by_ddp_itself() -> bool:
    """DDP's built-in hook makes no calls in its callbacks, so any number of buckets may be under way."""
    caller = sys._getframe(1).f_back
    return caller is None or caller.f_globals.get("__name__") == "torch.autograd.graph"


def counts_of(tensors: Tensors) -> list[int]:
    return [tensor.numel() for tensor in tensors]
