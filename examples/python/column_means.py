"""Takes the means of a table's columns with one allreduce."""

from collections.abc import Iterable

import numpy as np
from pyspark.sql import Row, SparkSession

import busbar
from busbar.collectives import Communicator


def means(comm: Communicator, rows: Iterable[Row]) -> list[list[float]]:
    sums = np.zeros(3)
    for row in rows:
        sums += (1, row.x, row.y)
    comm.all_reduce(sums)
    return [(sums[1:] / sums[0]).tolist()] if comm.rank == 0 else []


spark = busbar.configure(SparkSession.builder).getOrCreate()
table = spark.range(0, 1000, 1, 2).selectExpr("id AS x", "2 * id AS y")
print(busbar.collectives.map_partitions(table.rdd, means).collect()[0])
