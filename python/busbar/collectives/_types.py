"""How each type of element travels, and is reduced."""

from __future__ import annotations

import enum
import functools
from typing import NamedTuple


class ReduceOp(enum.IntEnum):
    """How the ranks' elements are combined. Calls also take its names, such as ``"max"``."""

    SUM = 0
    MIN = 1
    MAX = 2
    PRODUCT = 3
    AVERAGE = 4
    AND = 5
    OR = 6
    XOR = 7


# In the order of the executor's DataType, with their sizes.
_NATIVE = {
    "int32": 4,
    "int64": 8,
    "float32": 4,
    "float64": 8,
    "int8": 1,
    "float16": 2,
    "bfloat16": 2,
}
_WIDER = {"uint8": "int32", "int16": "int32", "uint16": "int32", "uint32": "int64"}
_PAIRS = {"complex64": "float32", "complex128": "float64"}
_ON_BOOLS = {
    ReduceOp.SUM: ReduceOp.OR,
    ReduceOp.MAX: ReduceOp.OR,
    ReduceOp.PRODUCT: ReduceOp.AND,
    ReduceOp.MIN: ReduceOp.AND,
}


class Wire(NamedTuple):
    """What the executor is told of an array."""

    type: int
    op: int
    #: The executor's elements for each of the array's, and the size of one.
    units: int
    unit_bytes: int
    #: The type to which the elements are cast on the way, if they are.
    cast: str | None = None


@functools.lru_cache(maxsize=256, typed=True)
def wire_of(name: str, itemsize: int, op: ReduceOp | str | None) -> Wire:
    """Takes None for a call that only moves the elements."""
    if op is None:
        return _as(name, ReduceOp.SUM) if name in _NATIVE else _as("int8", ReduceOp.SUM, itemsize)
    op = _parsed(op)
    if name in _NATIVE:
        return _as(name, op)
    if name in _WIDER:
        return _as(_WIDER[name], op)._replace(cast=_WIDER[name])
    if name == "bool" and op != ReduceOp.AVERAGE:
        return _as("int8", _ON_BOOLS.get(op, op))
    if name == "uint64" and op not in (ReduceOp.MIN, ReduceOp.MAX, ReduceOp.AVERAGE):
        return _as("int64", op)
    if name in _PAIRS and op in (ReduceOp.SUM, ReduceOp.AVERAGE):
        return _as(_PAIRS[name], op, 2)
    raise TypeError(f"{op.name} cannot reduce {name}. Convert it to one of {', '.join(_NATIVE)}.")


def _as(name: str, op: ReduceOp, units: int = 1) -> Wire:
    return Wire(list(_NATIVE).index(name), int(op), units, _NATIVE[name])


def _parsed(op: object) -> ReduceOp:
    if isinstance(op, ReduceOp):
        return op
    if isinstance(op, str) and op.upper() in ReduceOp.__members__:
        return ReduceOp[op.upper()]
    raise ValueError(
        f"The operator is {op!r}, but must be a busbar.collectives.ReduceOp, or its name: "
        f"{', '.join(ReduceOp.__members__).lower()}."
    )
