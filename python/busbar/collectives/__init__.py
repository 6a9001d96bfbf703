"""Collectives on NumPy, PyTorch and CuPy arrays, among the tasks of one stage."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Callable, TypeVar

from busbar.collectives._channel import Channel
from busbar.collectives._communicator import Communicator
from busbar.collectives._lane import CollectiveError, Request
from busbar.collectives._memory import empty
from busbar.collectives._ticket import Ticket
from busbar.collectives._types import ReduceOp
from busbar.collectives._work import Work

if TYPE_CHECKING:
    from pyspark import RDD

__all__ = [
    "CollectiveError",
    "Communicator",
    "ReduceOp",
    "Work",
    "empty",
    "map_partitions",
    "open",
]

T = TypeVar("T")
U = TypeVar("U")


def open() -> Communicator:
    """Returns this task's communicator, once every task of the stage has called this.

    It works in a barrier task, and in one of :func:`map_partitions`. The communicator is closed
    when the task ends, at the latest.
    """
    return Communicator(Channel(Ticket.find(), Request.OPEN))


def map_partitions(
    rdd: RDD[T], function: Callable[[Communicator, Iterable[T]], Iterable[U] | None]
) -> RDD[U]:
    """Runs ``function(comm, rows)`` on all partitions at once, also under dynamic allocation."""
    from pyspark import RDD

    if not isinstance(rdd, RDD):
        raise TypeError(
            f"map_partitions takes an RDD, not a {type(rdd).__name__}. Pass a DataFrame's rdd, or "
            "call open() in mapInPandas or mapInArrow with barrier=True."
        )

    def rank(rows: Iterable[T]) -> Iterable[U]:
        with open() as comm:
            results = function(comm, rows)
            yield from () if results is None else results

    ranks = rdd.mapPartitions(rank)
    jvm: Any = rdd.context._jvm
    try:
        together = jvm.io.busbar.collectives.internal.spark.python.PythonRanks.together(ranks._jrdd)
    except TypeError as missing:  # Py4J takes a class that it cannot find for a package.
        raise RuntimeError(
            "Busbar's jar is not on the driver's class path. Start Spark with busbar.configure."
        ) from missing
    return RDD(together, rdd.context, ranks._jrdd_deserializer)
