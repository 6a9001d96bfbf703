"""Lets the processes that TorchDistributor starts reach their task's executor."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Callable
from unittest import mock

from pyspark.ml.torch import distributor

import busbar
from busbar.collectives import _ticket


class TorchDistributor(distributor.TorchDistributor):
    """PySpark's, whose processes can call :func:`busbar.torch.init_process_group`."""

    def _get_spark_task_function(self, *args: Any, **kwargs: Any) -> Callable[[Any], Any]:
        task = super()._get_spark_task_function(*args, **kwargs)
        return lambda batches: _with_ticket(task, batches)


def _with_ticket(task: Callable[[Any], Any], batches: Any) -> Iterator[Any]:
    # Spark puts shipped packages on the worker's path, but not on that of its children.
    path = filter(None, [os.environ.get("PYTHONPATH"), str(Path(busbar.__file__).parent.parent)])
    variables = {"PYTHONPATH": os.pathsep.join(path)}
    with contextlib.suppress(RuntimeError):  # The job may not use Busbar, and have it off.
        variables[_ticket.VARIABLE] = _ticket.Ticket.text()
    with mock.patch.dict(os.environ, variables):
        yield from task(batches)
