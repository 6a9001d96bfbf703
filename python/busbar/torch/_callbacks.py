"""Keeps the calls that futures' callbacks make in one order on all ranks.

A hook such as PowerSGD starts a call, and more in that call's callbacks, while DDP goes on to the
next bucket. So a thread's next call waits for the callbacks of its last future.
"""

from __future__ import annotations

import threading
from concurrent.futures import wait
from typing import Callable

from busbar.collectives import Work


class _State(threading.local):
    pending: threading.Event | None = None
    in_callback = False


_state = _State()


def await_earlier() -> None:
    """Returns once this thread's earlier callbacks have run. Their calls have deadlines."""
    if _state.pending is not None:
        _state.pending.wait()
        _state.pending = None


def run_after(work: Work, callbacks: Callable[[], object]) -> None:
    """Runs them once the call has ended, and before this thread's next call."""
    if _state.in_callback:
        wait([work])
        callbacks()
        return
    await_earlier()
    _state.pending = done = threading.Event()

    def run(_: object) -> None:
        _state.in_callback = True
        try:
            callbacks()
        finally:
            _state.in_callback = False
            done.set()

    work.add_done_callback(run)
