"""The handle of an asynchronous call."""

from __future__ import annotations

from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Callable

# A callback may wait for another call, so it must not run on the thread that ends calls.
_callbacks = ThreadPoolExecutor(64, "busbar-callback")


class Work(Future[Any]):
    """A future of an asynchronous call. Leave the call's arrays alone until it is done."""

    def __init__(self) -> None:
        super().__init__()
        self.set_running_or_notify_cancel()  # The other ranks count on it.

    def wait(self, timeout: float | None = None) -> Any:
        """As :meth:`result`: returns what the blocking call would, or raises its error."""
        return self.result(timeout)

    def is_completed(self) -> bool:
        """As :meth:`done`."""
        return self.done()

    def add_done_callback(self, fn: Callable[[Future[Any]], object]) -> None:
        """Calls ``fn(self)`` on another thread once the call has ended. It may wait for others."""

        def run(_: object) -> None:
            Future.add_done_callback(self, fn)  # At once, and it logs what fn raises.

        super().add_done_callback(lambda done: _callbacks.submit(run, done))
