"""A short way for the allreduce of a small NumPy array, whose time is mostly the interpreter's."""

from __future__ import annotations

from typing import Any, NamedTuple, cast

import numpy as np
import numpy.typing as npt

from busbar.collectives._memory import Arena
from busbar.collectives._operands import operand_of
from busbar.collectives._requests import NO_OPERAND, Request, RequestBuffer, encode
from busbar.collectives._types import ReduceOp, wire_of

#: Up to here, copying costs less than finding out whether an array is shared.
MAX_BYTES = 32 << 10

_MAX_KNOWN = 256


class _Prepared(NamedTuple):
    staged: npt.NDArray[Any]
    request: bytes


class SmallAllReduce:
    """Checks the arguments and encodes the request once for each type, layout and operator."""

    def __init__(self, requests: RequestBuffer, arena: Arena) -> None:
        self._requests = requests
        self._arena = arena
        self._known: dict[tuple[object, ...], _Prepared] = {}
        self._room: tuple[int, int, npt.NDArray[np.uint8]] | None = None

    def run(self, data: npt.NDArray[Any], op: ReduceOp | str) -> None:
        """Takes a writable array of at most ``MAX_BYTES``. One thread calls it at a time."""
        # An operator equals a plain integer, which is refused.
        key = (data.dtype, data.shape, data.strides, op, type(op))
        staged, request = self._known.get(key) or self._prepare(key, data, op)
        staged[...] = data
        self._requests.ask_encoded(request)
        data[...] = staged

    def close(self) -> None:
        self._known.clear()
        self._room = None

    def _prepare(self, key: tuple[object, ...], data: Any, op: ReduceOp | str) -> _Prepared:
        operand = operand_of(data, True, True)
        wire = wire_of(operand.type_name, operand.itemsize, op)
        if self._room is None:
            size = 4 * MAX_BYTES  # Bytes without a sign travel as int32.
            segment, offset = self._arena.take(size)
            self._room = segment.name, offset, np.asarray(segment)[offset : offset + size]
        name, offset, room = self._room
        if len(self._known) == _MAX_KNOWN:
            self._known.clear()
        words = (0, wire.type, wire.op, 0, name, offset, data.size * wire.units, *2 * NO_OPERAND)
        prepared = self._known[key] = _Prepared(
            np.ndarray(data.shape, wire.cast or data.dtype.newbyteorder("="), cast(Any, room)),
            encode(Request.ALL_REDUCE, words),
        )
        return prepared
