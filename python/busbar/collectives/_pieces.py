"""Passes a large array through two slots. The executor's ``PiecewiseAllReduce`` asks for each piece."""

from __future__ import annotations

import ctypes
from typing import cast

from busbar.collectives._operands import Operand
from busbar.collectives._staging import HostBlock, Pool
from busbar.collectives._types import Wire

#: With fewer, little of the copying would overlap with the reduction.
MIN_PIECES = 4


class Pieces:
    """An array in one allreduce."""

    def __init__(self, operand: Operand, wire: Wire, piece_bytes: int, pool: Pool) -> None:
        self._operand = operand  # It keeps the memory alive.
        self._address = operand.address_for(wire)
        self._size = operand.size * operand.itemsize
        self._piece_bytes = piece_bytes
        self._count = -(-self._size // piece_bytes)
        self._slots = slots = cast(HostBlock, pool.take(2 * piece_bytes))
        in_slots = (slots.name, slots.offset, 2 * piece_bytes // wire.unit_bytes)
        #: The words of the request, after its number.
        self.words = (wire.type, wire.op, operand.size * wire.units, *in_slots)

    def copy(self, piece: int) -> None:
        """Replaces the result of the slot's last piece by this one, as far as those exist."""
        slot = self._slots.address + piece % 2 * self._piece_bytes
        if piece >= 2:
            address, size = self._range_of(piece - 2)
            ctypes.memmove(address, slot, size)
        if piece < self._count:
            ctypes.memmove(slot, *self._range_of(piece))

    def finish(self, succeeded: bool) -> None:
        if succeeded:
            self.copy(self._count + 1)
        self._slots.pool.give(self._slots)

    def _range_of(self, piece: int) -> tuple[int, int]:
        start = piece * self._piece_bytes
        return self._address + start, min(self._piece_bytes, self._size - start)
