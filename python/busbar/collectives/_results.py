"""Fetches the results of asynchronous calls from the executor's ``AsyncResults``."""

from __future__ import annotations

import concurrent.futures
import itertools
import pickle
import threading
from collections.abc import Sequence
from typing import Any, Callable, NamedTuple, cast

import numpy as np

from busbar.collectives._requests import CollectiveError, Request, RequestBuffer
from busbar.collectives._staging import HostBlock, Pool
from busbar.collectives._work import Work

Merge = Callable[[Any, Any], Any]

#: Takes a call's parts, or None if it has failed, and returns its result.
Finish = Callable[["list[memoryview] | None"], Any]

_FAILED = 1
_MERGE = 2
_COPY = 3


def pickled(value: Any) -> bytes:
    from pyspark import cloudpickle  # It also takes the classes of a script or a notebook.

    data: bytes = cloudpickle.dumps(value)  # type: ignore[no-untyped-call]
    return data


def ask_with_parts(
    requests: RequestBuffer,
    pool: Pool,
    request: Request,
    words: Sequence[int],
    parts: Sequence[bytes],
) -> None:
    """Makes a request whose last words are an operand with these parts."""
    pieces = [np.array([len(parts), *map(len, parts)], np.int64).tobytes(), *parts]
    block = cast(HostBlock, pool.take(sum(map(len, pieces))))
    try:
        at = 0
        for piece in pieces:
            block.bytes.data[at : at + len(piece)] = piece
            at += len(piece)
        requests.ask(request, [*words, block.name, block.offset, at])
    finally:
        pool.give(block)


class _Pending(NamedTuple):
    work: Work
    finish: Finish
    #: Merges two objects or copies a piece, whichever the call asks for.
    serve: Callable[..., Any] | None


class AsyncResults:
    """Completes each call's Work, on a thread that starts with the first asynchronous call."""

    def __init__(self, requests: RequestBuffer, pool: Pool, hang_up: Callable[[], None]) -> None:
        self._requests = requests
        self._pool = pool
        self._hang_up = hang_up
        self._numbers = itertools.count(1)
        self._pending: dict[int, _Pending] = {}
        self._merge_failure: BaseException | None = None
        self.thread = threading.Thread(target=self._run, name="busbar-results", daemon=True)

    def start(
        self, ask: Callable[[int], None], finish: Finish, serve: Callable[..., Any] | None = None
    ) -> Work:
        """Has ``ask`` start a call under a number. One thread calls this at a time."""
        number, work = next(self._numbers), Work()
        self._pending[number] = _Pending(work, finish, serve)
        try:
            if number == 1:
                self.thread.start()
            ask(number)
        except BaseException:
            self._pending.pop(number, None)
            raise
        return work

    def is_idle(self) -> bool:
        return not self._pending

    def await_all(self) -> None:
        """Each call has its deadline on the executor, so this wait ends too."""
        concurrent.futures.wait([pending.work for pending in self._pending.copy().values()])

    def join(self) -> None:
        if self.thread.is_alive():
            self.thread.join()

    def fail_all(self, reason: str) -> None:
        """For when the thread has ended, and no call can start."""
        while self._pending:
            self._pending.popitem()[1].work.set_exception(CollectiveError(reason))

    def _run(self) -> None:
        try:
            while True:
                self._requests.ask(Request.NEXT)
                self._handle(*self._requests.words(4))
        except BaseException as error:  # noqa: BLE001
            self._requests.end(f"An asynchronous call could not be ended: {error!r}")
            self._hang_up()

    def _handle(self, number: int, kind: int, size: int, piece: int) -> None:
        if kind == _COPY:
            cast("Callable[[int], None]", self._pending[number].serve)(piece)
        elif kind == _FAILED:
            failure = CollectiveError(self._requests.text())
            failure.__cause__ = self._merge_failure
            self._end(number, None, failure)
        elif size == 0:
            self._end(number, [], None)
        else:
            block = cast(HostBlock, self._pool.take(size))
            self._requests.ask(Request.FETCH, [block.name, block.offset, size])
            parts = _parts_in(block)
            if kind == _MERGE:
                self._merge(cast(Merge, self._pending[number].serve), parts)
            else:
                self._end(number, parts, None)
            self._pool.give(block)

    def _end(self, number: int, parts: list[memoryview] | None, failure: Exception | None) -> None:
        work, finish, _ = self._pending[number]
        try:
            result = finish(parts)
        except Exception as error:  # noqa: BLE001
            failure = failure or error
        if failure is None:
            work.set_result(result)
        else:
            work.set_exception(failure)
        del self._pending[number]

    def _merge(self, merge: Merge, parts: list[memoryview]) -> None:
        try:
            merged = pickled(merge(*map(pickle.loads, parts)))
        except Exception as error:  # noqa: BLE001
            self._merge_failure = error
            self._requests.ask(Request.MERGE_FAILED, text=f"merge raised {error!r}")
        else:
            ask_with_parts(self._requests, self._pool, Request.MERGED, (), [merged])


def _parts_in(block: HostBlock) -> list[memoryview]:
    longs = block.bytes.view(np.int64)
    count = int(longs[0])
    bounds = list(itertools.accumulate(longs[1 : 1 + count].tolist(), initial=8 * (1 + count)))
    return [block.bytes.data[start:end] for start, end in zip(bounds, bounds[1:])]
