"""Host memory that the executor, and the others on its host, can map."""

from __future__ import annotations

import ctypes
import math
import operator
import os
import struct
import sys
import threading
import weakref
from collections.abc import Sequence
from typing import Any, SupportsIndex

import numpy as np
import numpy.typing as npt

from busbar.collectives import _libc

# The page in front of the data is that of the executor's SharedSegment.
_PREFIX_BYTES = 4096
_ABANDONED = 4
_IPC_PRIVATE = _IPC_RMID = 0

# A host has 4,096 segments by default, so small pieces share one.
_SHARED_BYTES = 4 << 20
_LARGEST_SHARER = 256 << 10
_ALIGNMENT = 64


class Segment:
    """System V shared memory. It has no file, and ends with its last mapping."""

    def __init__(self, size: int) -> None:
        libc = _libc.load()
        key = libc.shmget(_IPC_PRIVATE, _PREFIX_BYTES + size, 0o600)
        base = -1 if key < 0 else libc.shmat(key, None, 0)
        reason = os.strerror(ctypes.get_errno())
        if key >= 0:
            libc.shmctl(key, _IPC_RMID, None)
        if base == -1:
            raise MemoryError(
                f"The kernel refuses {size:,} bytes of shared memory: {reason}. See "
                "kernel.shmmax, kernel.shmmni and spark.executor.pyspark.memory."
            )
        cookie = struct.unpack("I", os.urandom(4))[0] % 0x7FFFFFFF + 1
        ctypes.c_int32.from_address(base).value = cookie
        self.name: int = cookie << 32 | key
        self.address: int = base + _PREFIX_BYTES
        self.size = size
        self.__array_interface__ = {
            "shape": (size,),
            "typestr": "|u1",
            "data": (self.address, False),
            "version": 3,
        }
        weakref.finalize(self, _free, base).atexit = False  # type: ignore[misc, unused-ignore]


def _free(base: int) -> None:
    ctypes.c_int32.from_address(base + _ABANDONED).value = 1
    _libc.load().shmdt(base)


class Arena:
    """Hands out pieces of segments. A segment is freed with the last array on it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._open: Segment | None = None
        self._used = 0

    def take(self, size: int) -> tuple[Segment, int]:
        """Returns a segment, and an offset in it."""
        if size > _LARGEST_SHARER:
            return Segment(size), 0
        with self._lock:
            if self._open is None or self._used + size > _SHARED_BYTES:
                self._open, self._used = Segment(_SHARED_BYTES), 0
            offset = self._used
            self._used += -(-size // _ALIGNMENT) * _ALIGNMENT
            return self._open, offset

    def let_go(self) -> None:
        """Keeps no segment alive by itself."""
        with self._lock:
            self._open = None


users_arena = Arena()
_users_segments: weakref.WeakValueDictionary[int, Segment] = weakref.WeakValueDictionary()

# A forked child must not hand out the same pieces as its parent.
_libc.after_fork(users_arena.__init__)  # type: ignore[misc]


def empty(
    shape: SupportsIndex | Sequence[SupportsIndex], dtype: npt.DTypeLike = float
) -> npt.NDArray[Any]:
    """As :func:`numpy.empty`, in memory that collectives use without a copy.

    So they do with any contiguous view of it, such as that of ``torch.from_numpy``.
    """
    kind = np.dtype(dtype)
    if kind.hasobject:
        raise TypeError("Shared memory cannot hold Python objects. Pass a numeric dtype.")
    lengths = tuple(operator.index(length) for length in np.atleast_1d(np.asarray(shape, object)))
    size = math.prod(lengths) * kind.itemsize
    if min(lengths, default=0) < 0 or size > sys.maxsize // 2:
        raise ValueError(f"An array cannot have the shape {lengths}.")
    segment, offset = users_arena.take(size)
    _users_segments[segment.name] = segment
    return np.ndarray(lengths, kind, np.asarray(segment).data, offset)


def locate(address: int) -> tuple[int, int] | None:
    """Returns the segment's name and the offset, if an address is in an array of :func:`empty`."""
    for reference in _users_segments.valuerefs():
        segment = reference()
        if segment is not None and 0 <= address - segment.address < segment.size:
            return segment.name, address - segment.address
    return None
