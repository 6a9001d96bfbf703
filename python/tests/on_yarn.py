"""SQL, a fit and a collective, for YarnSuite. With "strike", a NodeManager dies under each."""

import sys
import threading
import time
from pathlib import Path

import numpy
import pyspark.ml.regression
from pyspark.ml.feature import VectorAssembler
from pyspark.sql import SparkSession, functions

import busbar.collectives
import busbar.ml.regression

SIGNALS, STRIKES = Path(sys.argv[1]), sys.argv[2] == "strike"


def suffer(work):
    """Asks the suite to kill a NodeManager, and waits until it has."""
    if STRIKES:
        (SIGNALS / f"strike-{work}").touch()
        deadline = time.monotonic() + 120
        while not (SIGNALS / f"struck-{work}").exists():
            assert time.monotonic() < deadline
            time.sleep(0.1)
    return 0


def sql(spark):
    rows = 3_000_000
    left = spark.range(0, rows, 1, 8).selectExpr("id", "sha2(string(id), 256) AS text")
    right = spark.range(0, rows, 1, 8).selectExpr("id", "id % 10 AS kind")
    pause = functions.udf(lambda _: suffer("sql"), "int")
    sums = left.hint("merge").join(right, "id").groupBy("kind").agg({"id": "sum", "text": "max"})
    found = sums.repartition(2).select("kind", sums["sum(id)"] + pause("max(text)")).collect()
    assert sorted(map(tuple, found)) == [(kind, sum(range(kind, rows, 10))) for kind in range(10)]


def fit(spark):
    columns = spark.range(0, 200_000, 1, 8).selectExpr(
        *(f"sin(id * {i}.1) AS x{i}" for i in range(1, 6)), "sin(id * 1.1) * sin(id * 2.1) AS label"
    )
    rows = VectorAssembler(inputCols=columns.columns[:5], outputCol="features").transform(columns)
    tracker = spark.sparkContext.statusTracker()

    def strike_the_ranks():
        while not any(
            stage and stage.numActiveTasks == stage.numTasks == 2 and "fit" in stage.name
            for stage in map(tracker.getStageInfo, tracker.getActiveStageIds())
        ):
            time.sleep(0.1)
        time.sleep(2)
        suffer("fit")

    if STRIKES:
        threading.Thread(target=strike_the_ranks, daemon=True).start()
    model = busbar.ml.regression.GBTRegressor(maxIter=200, seed=1).fit(rows)
    assert isinstance(model, pyspark.ml.regression.GBTRegressionModel)
    error = model.transform(rows.sample(0.05)).selectExpr("avg(pow(prediction - label, 2))")
    assert (model.getNumTrees, error.first()[0] < 0.01) == (200, True)


def collective(spark):
    def total(comm, rows):
        sums = numpy.full(100_000, float(sum(rows)))
        comm.barrier()
        suffer("collective")
        comm.all_reduce(sums)
        yield set(sums.tolist())

    rows = spark.sparkContext.range(11, numSlices=2)
    assert busbar.collectives.map_partitions(rows, total).collect() == [{55}, {55}]


with SparkSession.builder.config("spark.sql.shuffle.partitions", 8).getOrCreate() as session:
    works = (sql, fit, collective)
    for work in works:
        work(session)
    (SIGNALS / "done").write_text(" ".join(work.__name__ for work in works))
