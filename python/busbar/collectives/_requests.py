"""Requests to the executor through shared memory.

The Java classes ``RequestBuffer`` and ``WorkerRequest`` have the format.
"""

from __future__ import annotations

import ctypes
import enum
import os
import struct
from collections.abc import Sequence
from typing import Callable

import numpy as np

from busbar.collectives import _libc
from busbar.collectives._memory import Segment


class CollectiveError(RuntimeError):
    """A collective call failed. The message names the call, and the rank at fault."""


class Request(enum.IntEnum):
    OPEN = 1
    SPLIT = enum.auto()
    OPEN_NAMED = enum.auto()
    CLOSE = enum.auto()
    ABORT = enum.auto()
    ALLOCATE_DEVICE = enum.auto()
    FREE_DEVICE = enum.auto()
    BARRIER = enum.auto()
    ALL_REDUCE = enum.auto()
    BROADCAST = enum.auto()
    REDUCE = enum.auto()
    SCAN = enum.auto()
    ALL_GATHER = enum.auto()
    REDUCE_SCATTER = enum.auto()
    GATHER = enum.auto()
    SCATTER = enum.auto()
    ALL_TO_ALL = enum.auto()
    SEND = enum.auto()
    RECEIVE = enum.auto()
    BROADCAST_OBJECT = enum.auto()
    ALL_GATHER_OBJECTS = enum.auto()
    ALL_REDUCE_OBJECT = enum.auto()
    ALL_REDUCE_SPARSE = enum.auto()
    ALL_REDUCE_PIECES = enum.auto()
    NEXT = enum.auto()
    FETCH = enum.auto()
    MERGED = enum.auto()
    MERGE_FAILED = enum.auto()


NO_OPERAND = (0, 0, -1)

_REPLY_SEMAPHORE = 64
_CODE = 128
_TEXT_LENGTH = 136
_WORDS = 144
_TEXT = 256
_FAILURES = {-1: ValueError, -2: RuntimeError, -3: CollectiveError}
_LONGS = [struct.Struct(f"{count}q") for count in range(17)]


def encode(request: Request, words: Sequence[int], text_length: int = 0) -> bytes:
    try:
        return _LONGS[2 + len(words)].pack(request, text_length, *words)
    except struct.error as wrong:
        raise TypeError(f"A rank, color, key or length must be an integer: {wrong}.") from None


class RequestBuffer:
    """One request at a time. The executor answers each, unless :meth:`end` says that it is gone."""

    BYTES = 16 << 10

    def __init__(self, segment: Segment, offset: int, polls: int, hang_up: Callable[[], None]):
        self._memory = np.asarray(segment)[offset : offset + RequestBuffer.BYTES].data
        self._requests = ctypes.c_void_p(segment.address + offset)
        self._replies = ctypes.c_void_p(segment.address + offset + _REPLY_SEMAPHORE)
        self._polls = range(polls)
        self._hang_up = hang_up
        self._code = self._memory[_CODE : _CODE + 8].cast("q")
        self._libc = _libc.load()
        self._post = _libc.load_nonblocking().sem_post
        self._try_wait = _libc.load_nonblocking().sem_trywait
        self.ended: str | None = None
        for semaphore in (self._requests, self._replies):
            if self._libc.sem_init(semaphore, 1, 0) != 0:
                raise RuntimeError("This system has no semaphores that processes can share.")

    def ask(self, request: Request, words: Sequence[int] = (), text: str = "") -> None:
        """Returns when the reply has come, or raises what it says."""
        encoded = text.encode(errors="replace")[: RequestBuffer.BYTES - _TEXT] if text else b""
        if encoded:
            self._memory[_TEXT : _TEXT + len(encoded)] = encoded
        self.ask_encoded(encode(request, words, len(encoded)))

    def ask_encoded(self, request: bytes) -> None:
        """As :meth:`ask`, for what :func:`encode` has returned."""
        if self.ended:
            raise RuntimeError(self.ended)
        self._memory[_CODE : _CODE + len(request)] = request
        try:
            self._post(self._requests)
            self._await_reply()
        except BaseException:  # From a signal's handler. The reply would be taken for the next's.
            self.ended = "This communicator was interrupted in a call."
            self._hang_up()
            raise
        if self.ended:
            raise RuntimeError(self.ended)
        if self._code[0]:
            raise _FAILURES[self._code[0]](self.text())

    def words(self, count: int) -> tuple[int, ...]:
        return _LONGS[count].unpack_from(self._memory, _WORDS)

    def text(self) -> str:
        (length,) = _LONGS[1].unpack_from(self._memory, _TEXT_LENGTH)
        return str(self._memory[_TEXT : _TEXT + length], "utf-8", "replace")

    def end(self, reason: str) -> None:
        """Fails the request that waits, and all later ones. Any thread may call it."""
        self.ended = self.ended or reason
        self._post(self._replies)

    def _await_reply(self) -> None:
        replies = self._replies
        for _ in self._polls:
            os.sched_yield()
            if self._try_wait(replies) == 0:
                return
        while self._libc.sem_wait(replies) != 0:
            pass  # A signal came, and its handler runs now.
