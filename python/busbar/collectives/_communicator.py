"""The calls of one rank."""

from __future__ import annotations

import contextlib
import operator
import pickle
from collections.abc import Sequence
from types import TracebackType
from typing import Any, Callable, Optional

import numpy as np
import numpy.typing as npt

from busbar.collectives import _small
from busbar.collectives._operands import operand_of
from busbar.collectives._requests import Request
from busbar.collectives._results import Merge, pickled
from busbar.collectives._session import Session
from busbar.collectives._types import ReduceOp

Counts = Optional[Sequence[int]]


class Communicator:
    """One rank's end of a group of tasks that exchange data.

    Every rank makes the same calls in the same order, with the same count, type and operator. An
    array counts as its elements in the order of their indices, whatever its layout. Where it has a
    block for each rank, they are of equal size, unless ``counts`` gives the elements of each.

    With ``async_op=True`` a call returns a :class:`Work` at once. Bad arguments raise TypeError or
    ValueError, and the communicator goes on. Any other failure raises :class:`CollectiveError` on
    every rank.
    """

    def __init__(self, session: Session) -> None:
        """Use :func:`busbar.collectives.open`."""
        self._session = session

    @property
    def rank(self) -> int:
        """This rank's number, from 0: the partition of its task, unless it has been split."""
        return self._session.rank

    @property
    def size(self) -> int:
        """The number of ranks."""
        return self._session.size

    def barrier(self, *, async_op: bool = False) -> Any:
        """Returns once every rank has made this call."""
        return self._session.call(Request.BARRIER, None, None, async_op)

    def all_reduce(
        self, data: Any, op: ReduceOp | str = ReduceOp.SUM, *, async_op: bool = False
    ) -> Any:
        """Replaces each element by its reduction over all ranks. All get the same bits."""
        if (
            type(data) is np.ndarray
            and not async_op
            and data.nbytes <= _small.MAX_BYTES
            and data.flags.writeable
        ):
            return self._session.all_reduce_small(data, op)
        both = operand_of(data, True, True)
        return self._session.call(Request.ALL_REDUCE, both, None, async_op, op)

    def broadcast(self, data: Any, root: int = 0, *, async_op: bool = False) -> Any:
        """Replaces the data of every rank by that of the root."""
        both = operand_of(data, root == self.rank, root != self.rank)
        return self._session.call(Request.BROADCAST, both, None, async_op, peer=root)

    def reduce(
        self, data: Any, op: ReduceOp | str = ReduceOp.SUM, root: int = 0, *, async_op: bool = False
    ) -> Any:
        """Replaces the root's data by the reduction. The others' data is not changed."""
        both = operand_of(data, True, root == self.rank)
        return self._session.call(Request.REDUCE, both, None, async_op, op, root)

    def scan(self, data: Any, op: ReduceOp | str = ReduceOp.SUM, *, async_op: bool = False) -> Any:
        """Replaces each element by its reduction over the ranks up to and including this one."""
        return self._session.call(Request.SCAN, operand_of(data, True, True), None, async_op, op)

    def all_gather(
        self, mine: Any, whole: Any, counts: Counts = None, *, async_op: bool = False
    ) -> Any:
        """Fills ``whole`` with every rank's ``mine``."""
        return self._exchange(Request.ALL_GATHER, mine, whole, async_op, _listed(counts))

    def reduce_scatter(
        self,
        whole: Any,
        mine: Any,
        op: ReduceOp | str = ReduceOp.SUM,
        counts: Counts = None,
        *,
        async_op: bool = False,
    ) -> Any:
        """Reduces ``whole``, and puts this rank's block of the result in ``mine``."""
        return self._exchange(Request.REDUCE_SCATTER, whole, mine, async_op, _listed(counts), op=op)

    def gather(
        self,
        mine: Any,
        whole: Any = None,
        root: int = 0,
        counts: Counts = None,
        *,
        async_op: bool = False,
    ) -> Any:
        """Fills the root's ``whole`` with every rank's ``mine``. Only the root needs ``whole``."""
        source = operand_of(mine, True, False)
        target = operand_of(whole, False, True) if root == self.rank else None
        return self._session.call(
            Request.GATHER, source, target, async_op, None, root, _listed(counts)
        )

    def scatter(
        self, whole: Any, mine: Any, root: int = 0, counts: Counts = None, *, async_op: bool = False
    ) -> Any:
        """Gives each rank its block of the root's ``whole``. The others may pass None for it."""
        source = operand_of(whole, True, False) if root == self.rank else None
        target = operand_of(mine, False, True)
        return self._session.call(
            Request.SCATTER, source, target, async_op, None, root, _listed(counts)
        )

    def all_to_all(
        self,
        outgoing: Any,
        incoming: Any,
        out_counts: Counts = None,
        in_counts: Counts = None,
        *,
        async_op: bool = False,
    ) -> Any:
        """Sends block r of ``outgoing`` to rank r, and fills block r of ``incoming`` from it."""
        counts = None
        if out_counts is not None or in_counts is not None:
            sides = [_listed(side) or [] for side in (out_counts, in_counts)]
            if any(len(side) != self.size for side in sides):
                raise ValueError(
                    f"Pass {self.size} out_counts and {self.size} in_counts, or neither."
                )
            counts = sides[0] + sides[1]
        return self._exchange(Request.ALL_TO_ALL, outgoing, incoming, async_op, counts)

    def send(self, data: Any, to: int, *, async_op: bool = False) -> Any:
        """Sends to one rank, whose nth :meth:`receive` gets the nth send. It may wait for that."""
        return self._session.call(
            Request.SEND, operand_of(data, True, False), None, async_op, peer=to
        )

    def receive(self, data: Any, source: int, *, async_op: bool = False) -> Any:
        """Fills the data from a :meth:`send` of the same count and type."""
        target = operand_of(data, False, True)
        return self._session.call(Request.RECEIVE, target, None, async_op, peer=source)

    def broadcast_object(self, value: Any = None, root: int = 0, *, async_op: bool = False) -> Any:
        """Returns a copy of the root's value."""
        parts = [pickled(value) if root == self.rank else b""]
        return self._on_parts(Request.BROADCAST_OBJECT, parts, _only_object, async_op, root)

    def all_gather_objects(self, value: Any, *, async_op: bool = False) -> Any:
        """Returns a list of every rank's value, in rank order."""
        return self._on_parts(Request.ALL_GATHER_OBJECTS, [pickled(value)], _objects, async_op)

    def all_reduce_object(
        self, value: Any, merge: Merge = operator.add, *, async_op: bool = False
    ) -> Any:
        """Returns every rank's value merged, in rank order.

        ``merge`` must be associative, but need not commute. It gets copies, on another thread.
        """
        if not callable(merge):
            raise TypeError(f"merge must be a function of two values, not {merge!r}.")
        parts = [pickled(value)]
        return self._on_parts(Request.ALL_REDUCE_OBJECT, parts, _only_object, async_op, merge=merge)

    def all_reduce_sparse(
        self, length: int, indices: npt.ArrayLike, values: npt.ArrayLike, *, async_op: bool = False
    ) -> Any:
        """Sums vectors of doubles that are mostly zeros, and returns the indices and the values.

        Indices ascend. The sum has every index once that is the smaller form.
        """
        given = np.asarray(indices)
        narrow = given.astype(np.int32)
        if not np.array_equal(given, narrow):
            raise ValueError("The indices must be integers below 2**31.")
        parts = [narrow.tobytes(), np.asarray(values, np.float64).tobytes()]
        return self._on_parts(Request.ALL_REDUCE_SPARSE, parts, _sparse, async_op, length)

    def split(self, color: int, key: int = 0) -> Communicator:
        """Returns a communicator of the ranks of one color, in the order of their keys."""
        return Communicator(self._session.split(color, key))

    def close(self) -> None:
        """Waits for this rank's asynchronous calls, and leaves the group."""
        self._session.close()

    def __enter__(self) -> Communicator:  # noqa: PYI034
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        trace: TracebackType | None,
    ) -> None:
        if error is None or isinstance(error, GeneratorExit):
            self._session.close()
        else:
            with contextlib.suppress(RuntimeError):  # The user's error is the one to show.
                self._session.close(f"{type(error).__name__}: {error}")

    def __reduce__(self) -> Any:
        raise TypeError("A communicator cannot leave its task. Open one in each.")

    def _exchange(
        self,
        request: Request,
        source: Any,
        target: Any,
        async_op: bool,
        counts: Counts,
        op: ReduceOp | str | None = None,
    ) -> Any:
        first, second = operand_of(source, True, False), operand_of(target, False, True)
        return self._session.call(request, first, second, async_op, op, counts=counts)

    def _on_parts(
        self,
        request: Request,
        parts: Sequence[bytes],
        decode: Callable[[list[memoryview]], Any],
        async_op: bool,
        peer: int = 0,
        merge: Merge | None = None,
    ) -> Any:
        work = self._session.start_on_parts(
            request, parts, lambda result: result and decode(result), peer, merge
        )
        return work if async_op else work.wait()


def _listed(counts: Counts) -> list[int] | None:
    return None if counts is None else [operator.index(count) for count in counts]


def _objects(parts: list[memoryview]) -> list[Any]:
    return [pickle.loads(part) for part in parts]


def _only_object(parts: list[memoryview]) -> Any:
    return pickle.loads(parts[0])


def _sparse(parts: list[memoryview]) -> tuple[npt.NDArray[np.int32], npt.NDArray[np.float64]]:
    return np.frombuffer(parts[0], np.int32).copy(), np.frombuffer(parts[1], np.float64).copy()
