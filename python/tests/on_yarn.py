"""SQL, a fit and a collective, for YarnSuite. With "strike", a NodeManager dies under each."""

import sys
import threading
import time
from pathlib import Path

import numpy
import pyspark.ml.regression
from pyspark.ml.feature import VectorAssembler
from pyspark.sql import SparkSession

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


def strike_during(spark, work, is_wanted, delay):
    """Waits until both executors run a wanted stage."""
    tracker = spark.sparkContext.statusTracker()

    def watch():
        while not any(
            stage and stage.numActiveTasks == 2 and is_wanted(stage)
            for stage in map(tracker.getStageInfo, tracker.getActiveStageIds())
        ):
            time.sleep(0.1)
        time.sleep(delay)
        suffer(work)

    # A gang makes the cluster grow.
    busbar.collectives.map_partitions(spark.sparkContext.range(2, 4, 1, 2), lambda *_: []).count()
    threading.Thread(target=watch, daemon=True).start()


def sql(spark):
    rows = 3_000_000
    left = spark.range(0, rows, 1, 8).selectExpr("id", "sha2(string(id), 256) AS text")
    right = spark.range(0, rows, 1, 8).selectExpr("id", "id % 10 AS kind")
    strike_during(spark, "sql", lambda stage: stage.stageId > 2, 0)  # The join's.
    sums = left.hint("merge").join(right, "id").groupBy("kind").agg({"id": "sum", "text": "max"})
    found = sums.where("length(`max(text)`) = 64").select("kind", "sum(id)").collect()
    assert sorted(map(tuple, found)) == [(kind, sum(range(kind, rows, 10))) for kind in range(10)]


def fit(spark):
    columns = spark.range(0, 200_000, 1, 8).selectExpr(
        *(f"sin(id * {i}.1) AS x{i}" for i in range(1, 6)), "sin(id * 1.1) * sin(id * 2.1) AS label"
    )
    rows = VectorAssembler(inputCols=columns.columns[:5], outputCol="features").transform(columns)
    strike_during(spark, "fit", lambda stage: stage.numTasks == 2 and "fit" in stage.name, 2)
    model = busbar.ml.regression.GBTRegressor(maxIter=300, seed=1).fit(rows)
    assert isinstance(model, pyspark.ml.regression.GBTRegressionModel)
    error = model.transform(rows.sample(0.05)).selectExpr("avg(pow(prediction - label, 2))")
    assert (model.getNumTrees, error.first()[0] < 0.01) == (300, True)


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
