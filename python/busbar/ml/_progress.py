"""Shows a progress bar while a fit runs in a notebook."""

import html
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pyspark.ml.util import _jvm
from pyspark.sql.utils import is_remote

_INTERVAL_SECONDS = 0.5


def _bundle(text: str, done: int = 0, most: int = 0) -> dict[str, str]:
    """A bar without a value moves to and fro."""
    value = f' value="{done}" max="{most}"' if most else ""
    return {"text/plain": text, "text/html": f"<progress{value}></progress> {html.escape(text)}"}


@contextmanager
def progress_bar(uid: str) -> Iterator[None]:
    """Follows the fit of the estimator with this uid. Outside a notebook, it does nothing."""
    ipython: Any = sys.modules.get("IPython")
    if ipython is None or not hasattr(ipython.get_ipython(), "kernel") or is_remote():
        yield
        return
    tracker = _jvm().io.busbar.ml.internal.stage.FitTracker
    bar = ipython.display.display(_bundle(uid), raw=True, display_id=True)
    ended = threading.Event()

    def follow() -> None:
        while not ended.wait(_INTERVAL_SECONDS):
            fit = tracker.running(uid)
            if fit is not None:
                text = f"{uid}, trained by {fit.trainer()}: {fit.progress() or 'starting'}"
                bar.update(_bundle(text, fit.step(), fit.steps()), raw=True)

    follower = threading.Thread(target=follow, name="busbar-progress", daemon=True)
    follower.start()
    try:
        yield
    finally:
        ended.set()
        follower.join(timeout=10)
        bar.update({"text/plain": "", "text/html": ""}, raw=True)
