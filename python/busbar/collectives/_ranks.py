"""Makes ranks of the partitions of an RDD or a DataFrame."""

from __future__ import annotations

import pickle
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, Callable, Literal, Optional, TypeVar, overload

from busbar.collectives._communicator import Communicator
from busbar.collectives._requests import Request
from busbar.collectives._results import pickled
from busbar.collectives._session import Session
from busbar.collectives._ticket import Ticket

if TYPE_CHECKING:
    from pyspark import RDD
    from pyspark.sql import DataFrame
    from pyspark.sql.types import StructType

T = TypeVar("T")
U = TypeVar("U")
Function = Callable[[Communicator, Iterable[T]], Optional[Iterable[U]]]
Batches = Literal["pandas", "arrow"]


def open() -> Communicator:
    """Returns this task's communicator, once every task of the stage has called this.

    It works in a barrier task, and in one of :func:`map_partitions`. The communicator is closed
    when the task ends, at the latest.
    """
    return Communicator(Session(Ticket.find(), Request.OPEN))


@overload
def map_partitions(rdd: RDD[T], function: Function[T, U]) -> RDD[U]: ...


@overload
def map_partitions(
    rdd: DataFrame, function: Function[Any, U], *, batches: Batches = ...
) -> RDD[U]: ...


@overload
def map_partitions(
    rdd: DataFrame,
    function: Function[Any, Any],
    schema: StructType | str,
    *,
    batches: Batches = ...,
) -> DataFrame: ...


def map_partitions(
    rdd: Any, function: Function[Any, Any], schema: Any = None, *, batches: Batches = "pandas"
) -> Any:
    """Runs ``function(comm, rows)`` on all partitions at once, also under dynamic allocation.

    It returns an RDD of what the ranks yield. That is kept as a shuffle's output is, so later
    actions read it without running the function again.

    From a DataFrame, each rank gets pandas DataFrames, or with ``batches="arrow"`` Arrow's record
    batches. With a ``schema`` it yields batches of that kind too, and the result is a DataFrame.
    """
    from pyspark import RDD

    def rank(rows: Iterable[Any]) -> Iterator[Any]:
        with open() as comm:
            results = function(comm, rows)
            yield from () if results is None else results

    if batches not in ("pandas", "arrow"):
        raise ValueError(f"batches must be 'pandas' or 'arrow', not {batches!r}.")
    if isinstance(rdd, RDD):
        if schema is not None:
            raise TypeError("A schema needs a DataFrame. For an RDD, call toDF on the result.")
        ranks = rdd.mapPartitions(rank)
        together = _together(rdd.context._jvm, ranks._jrdd, None)
        return RDD(together, rdd.context, ranks._jrdd_deserializer)
    if type(rdd).__module__.startswith("pyspark.sql.connect"):
        raise TypeError(
            "Over Spark Connect, call open() in mapInPandas or mapInArrow with barrier=True."
        )
    if not hasattr(rdd, "mapInPandas"):
        raise TypeError(f"map_partitions takes an RDD or a DataFrame, not a {type(rdd).__name__}.")
    if schema is not None:
        return _on_batches(rdd, rank, schema, batches)

    def as_pickles(frames: Iterable[Any]) -> Iterator[Any]:
        import pyarrow

        for result in rank(frames):
            batch = pyarrow.record_batch([[pickled(result)]], ["pickle"])
            yield batch if batches == "arrow" else batch.to_pandas()

    pickles = _on_batches(rdd, as_pickles, "pickle binary", batches)
    return pickles.rdd.map(lambda row: pickle.loads(row[0]))


def _on_batches(frame: Any, rank: Callable[[Any], Any], schema: Any, batches: Batches) -> Any:
    """Spark refuses barrier=True under dynamic allocation, so the plan's own RDD is made ranks."""
    from pyspark.sql import DataFrame

    spark = frame.sparkSession
    mapped = (frame.mapInArrow if batches == "arrow" else frame.mapInPandas)(rank, schema)._jdf
    serializer = spark._jvm.org.apache.spark.sql.execution.UnsafeRowSerializer(
        mapped.schema().size(), None
    )
    rows = _together(spark._jvm, mapped.queryExecution().toRdd().toJavaRDD(), serializer)
    result = spark._jsparkSession.internalCreateDataFrame(rows.rdd(), mapped.schema(), False)
    return DataFrame(result, spark)


def _together(jvm: Any, rows: Any, serializer: Any) -> Any:
    try:
        return jvm.io.busbar.collectives.spark.internal.python.PythonRanks.together(
            rows, serializer
        )
    except TypeError as missing:  # Py4J takes a class that it cannot find for a package.
        raise RuntimeError(
            "Busbar's jar is not on the driver's class path. Start Spark with busbar.configure."
        ) from missing
