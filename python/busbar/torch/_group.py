"""PyTorch's process group, on a communicator. PyTorch chooses the names and the arguments."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import torch
import torch.distributed as dist

from busbar.collectives import Communicator, ReduceOp
from busbar.torch import _callbacks
from busbar.torch._work import PeerWork, Tensors, TorchWork, counts_of

BACKEND = "busbar"

_OPERATORS = {
    "SUM": ReduceOp.SUM,
    "MIN": ReduceOp.MIN,
    "MAX": ReduceOp.MAX,
    "PRODUCT": ReduceOp.PRODUCT,
    "AVG": ReduceOp.AVERAGE,
    "BAND": ReduceOp.AND,
    "BOR": ReduceOp.OR,
    "BXOR": ReduceOp.XOR,
}


class Group(dist.ProcessGroup):  # type: ignore[misc]
    def __init__(self, comm: Communicator, name: str) -> None:
        super().__init__(comm.rank, comm.size)
        self._comm = comm
        self._name = name

    def has_ended(self) -> bool:
        return self._comm._session.has_ended()

    def getBackendName(self) -> str:
        return BACKEND

    def getGroupName(self) -> str:
        return self._name

    @property
    def _device_types(self) -> list[torch.device]:
        """PyTorch's own lists the devices of C++ backends, and a group in Python has none."""
        return [torch.device("cpu"), torch.device("cuda")]

    def _get_backend(self, device: torch.device) -> Group:
        return self

    def shutdown(self) -> None:
        self._comm.close()

    def abort(self) -> None:
        self._comm._session.close("it aborted its process group.")

    def barrier(self, opts: Any = None) -> TorchWork:
        return TorchWork([self._comm.barrier(async_op=self._later(opts))], [])

    def allreduce(self, tensors: Tensors, opts: Any = None) -> TorchWork:
        op, later = _operator(opts), self._later(opts)
        return TorchWork([self._comm.all_reduce(t, op, async_op=later) for t in tensors], tensors)

    allreduce_coalesced = allreduce

    def broadcast(self, tensors: Tensors, opts: Any) -> TorchWork:
        root, later = opts.rootRank, self._later(opts)
        return TorchWork([self._comm.broadcast(t, root, async_op=later) for t in tensors], tensors)

    def reduce(self, tensors: Tensors, opts: Any) -> TorchWork:
        op, root, later = _operator(opts), opts.rootRank, self._later(opts)
        return TorchWork([self._comm.reduce(t, op, root, async_op=later) for t in tensors], tensors)

    def allgather(self, outputs: Sequence[Tensors], inputs: Tensors, opts: Any = None) -> TorchWork:
        (blocks,), (mine,) = outputs, inputs
        whole = _room_for(blocks)
        work = self._comm.all_gather(mine, whole, counts_of(blocks), async_op=self._later(opts))
        return TorchWork([work], blocks, whole)

    def allgather_into_tensor_coalesced(
        self, outputs: Tensors, inputs: Tensors, opts: Any = None
    ) -> TorchWork:
        later = self._later(opts)
        works = [self._comm.all_gather(i, o, async_op=later) for i, o in zip(inputs, outputs)]
        return TorchWork(works, outputs)

    def _allgather_base(self, whole: Any, mine: Any, opts: Any = None) -> TorchWork:
        return self.allgather_into_tensor_coalesced([whole], [mine], opts)

    def reduce_scatter(
        self, outputs: Tensors, inputs: Sequence[Tensors], opts: Any = None
    ) -> TorchWork:
        (mine,), (blocks,) = outputs, inputs
        work = self._comm.reduce_scatter(
            _joined(blocks), mine, _operator(opts), counts_of(blocks), async_op=self._later(opts)
        )
        return TorchWork([work], outputs)

    def reduce_scatter_tensor_coalesced(
        self, outputs: Tensors, inputs: Tensors, opts: Any = None
    ) -> TorchWork:
        op, later = _operator(opts), self._later(opts)
        pairs = zip(inputs, outputs)
        works = [self._comm.reduce_scatter(i, o, op, async_op=later) for i, o in pairs]
        return TorchWork(works, outputs)

    def _reduce_scatter_base(self, mine: Any, whole: Any, opts: Any = None) -> TorchWork:
        return self.reduce_scatter_tensor_coalesced([mine], [whole], opts)

    def gather(self, outputs: Sequence[Tensors], inputs: Tensors, opts: Any) -> TorchWork:
        blocks = outputs[0] if outputs else []
        whole, counts = (_room_for(blocks), counts_of(blocks)) if blocks else (None, None)
        later = self._later(opts)
        work = self._comm.gather(inputs[0], whole, opts.rootRank, counts, async_op=later)
        return TorchWork([work], blocks, whole)

    def gather_single(self, whole: Any, mine: Any, opts: Any) -> TorchWork:
        root, later = opts.rootRank, self._later(opts)
        target = whole if root == self._comm.rank else None
        return TorchWork([self._comm.gather(mine, target, root, async_op=later)], [whole])

    def scatter(self, outputs: Tensors, inputs: Sequence[Tensors], opts: Any) -> TorchWork:
        whole, counts = (_joined(inputs[0]), counts_of(inputs[0])) if inputs else (None, None)
        later = self._later(opts)
        work = self._comm.scatter(whole, outputs[0], opts.rootRank, counts, async_op=later)
        return TorchWork([work], outputs)

    def alltoall(self, outputs: Tensors, inputs: Tensors, opts: Any = None) -> TorchWork:
        whole, later = _room_for(outputs), self._later(opts)
        work = self._comm.all_to_all(
            _joined(inputs), whole, counts_of(inputs), counts_of(outputs), async_op=later
        )
        return TorchWork([work], outputs, whole)

    def alltoall_base(
        self,
        incoming: Any,
        outgoing: Any,
        in_rows: Sequence[int],
        out_rows: Sequence[int],
        opts: Any = None,
    ) -> TorchWork:
        counts = self._counts(outgoing, out_rows), self._counts(incoming, in_rows)
        work = self._comm.all_to_all(outgoing, incoming, *counts, async_op=self._later(opts))
        return TorchWork([work], [incoming])

    # The names that PyTorch calls since 2.13.
    all_gather_single = _allgather_base
    all_gather_single_coalesced = allgather_into_tensor_coalesced
    reduce_scatter_single = _reduce_scatter_base
    reduce_scatter_single_coalesced = reduce_scatter_tensor_coalesced
    all_to_all_single = alltoall_base

    def send(self, tensors: Tensors, to: int, tag: int = 0) -> TorchWork:
        _check_untagged(tag)
        return PeerWork([self._comm.send(t, to, async_op=True) for t in tensors], tensors)

    def recv(self, tensors: Tensors, source: int, tag: int = 0) -> TorchWork:
        _check_untagged(tag)
        return PeerWork([self._comm.receive(t, source, async_op=True) for t in tensors], tensors)

    def recv_anysource(self, tensors: Tensors, tag: int = 0) -> TorchWork:
        raise ValueError("Busbar receives from a given rank only. Pass src.")

    def _later(self, opts: Any) -> bool:
        """A blocking call is quicker, but would shut out the callbacks of calls that go on."""
        _callbacks.await_earlier()
        return bool(getattr(opts, "asyncOp", True)) or not self._comm._session.is_idle()

    def _counts(self, tensor: Any, rows: Sequence[int]) -> list[int]:
        size = self._comm.size
        return [n * math.prod(tensor.shape[1:]) for n in rows or [len(tensor) // size] * size]


def _operator(opts: Any) -> ReduceOp:
    name = "SUM" if opts is None else opts.reduceOp.op.name
    if name not in _OPERATORS:
        raise ValueError(f"Busbar has no {name}. Use one of {', '.join(_OPERATORS)}.")
    return _OPERATORS[name]


def _room_for(blocks: Tensors) -> Any:
    return blocks[0].new_empty(sum(counts_of(blocks)))


def _joined(blocks: Tensors) -> Any:
    return torch.cat([block.detach().reshape(-1) for block in blocks])


def _check_untagged(tag: int) -> None:
    if tag != 0:
        raise ValueError("Busbar matches sends and receives by their order. Leave out the tag.")
