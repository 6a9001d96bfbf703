"""Applications of their own: each way to start Spark."""

import os
import re

import pyspark
import pytest

from cluster import run, run_script

pytestmark = pytest.mark.slow

SPARK_HOME = pyspark.__path__[0]
PLUGIN = """
    import org.apache.spark.api.plugin.*;

    public class Mine implements SparkPlugin {
      public DriverPlugin driverPlugin() { System.err.println("Mine has started."); return null; }
      public ExecutorPlugin executorPlugin() { return null; }
    }
"""
LOG_OF_FITS = """
    appender.out.type = Console
    appender.out.name = out
    appender.out.target = SYSTEM_ERR
    rootLogger = warn, out
    logger.fits.name = io.busbar.ml
    logger.fits.level = info
"""
ON_BUSBAR = """
    import busbar, cluster, sys

    def check(spark):
        sc = spark.sparkContext
        ranks = busbar.collectives.map_partitions(
            sc.range(2, numSlices=2), lambda comm, rows: [comm.all_reduce_object(1)]
        )
        assert ranks.collect() == [2, 2]
        pairs = sc._jsc.parallelize([1]).zipWithIndex()
        shuffled = pairs.partitionBy(sc._jvm.org.apache.spark.HashPartitioner(1))
        handle = shuffled.rdd().dependencies().head().shuffleHandle()
        assert handle.getClass().getSimpleName() == "BusbarHandle" and shuffled.count() == 1
        return sc.getConf()
"""


@pytest.mark.parametrize("submitted", [False, True])
def test_the_users_own_settings_stay_wherever_they_are(tmp_path, submitted):
    jar, ucx = tmp_path / "my own.jar", os.environ["BUSBAR_TEST_UCX"]
    (tmp_path / "Mine.java").write_text(PLUGIN)
    run("javac", "-proc:none", "-cp", f"{SPARK_HOME}/jars/*", tmp_path / "Mine.java")
    run("jar", "cf", jar, "-C", tmp_path, "Mine.class")
    (tmp_path / "spark-defaults.conf").write_text(f"spark.executor.extraClassPath {tmp_path}\n")
    script = f"""{ON_BUSBAR}
    builder = busbar.configure(cluster.builder("local-cluster[2,1,1024]"))
    conf = check(builder.config("spark.plugins", "Mine").getOrCreate())
    assert conf.get("spark.busbar.ucx.home") == {ucx!r}
    assert "own.jar" in conf.get("spark.jars") and "busbar-" in conf.get("spark.jars")
    assert conf.get("spark.executor.extraClassPath").startswith({str(tmp_path)!r})
    """
    launcher = [f"{SPARK_HOME}/bin/spark-submit", "--jars", jar.as_uri()] if submitted else []
    arguments = f"--jars {jar.as_uri()} pyspark-shell"
    variables = {"SPARK_CONF_DIR": str(tmp_path), "PYSPARK_SUBMIT_ARGS": arguments}
    done = run_script(tmp_path, script, *launcher, CONDA_PREFIX=ucx, **variables)
    assert "Mine has started." in done.stderr and "Warning: Busbar" not in done.stderr


def test_a_running_session_gets_a_warning_whose_advice_works(tmp_path):
    script = f"""{ON_BUSBAR}
    import pytest
    spark = cluster.builder("local[2]").getOrCreate()
    with pytest.warns(UserWarning, match="spark.plugins.*cannot change now. Call spark.stop"):
        assert busbar.configure(cluster.builder("local[2]")).getOrCreate() is spark
    spark.stop()
    check(busbar.configure(cluster.builder("local[2]")).getOrCreate())
    """
    run_script(tmp_path, script)


def test_a_rank_frees_the_room_of_its_calls_in_a_full_container(tmp_path):
    script = """
    import busbar, cluster, numpy, time
    builder = cluster.builder("local-cluster[1,2,512]").config("spark.executor.memory", "512m")
    spark = busbar.configure(builder.config("spark.executor.memoryOverhead", "640m")).getOrCreate()

    def rank(comm, rows):
        kept = comm._session._staging.host._all
        comm.broadcast(numpy.ones(1 << 20))
        time.sleep(1)
        yield bool(kept)
        comm.barrier()
        ballast = numpy.ones(50 << 20)
        deadline = time.monotonic() + 20
        while any(block.size >= 8 << 20 for block in list(kept)) and time.monotonic() < deadline:
            time.sleep(0.1)
        yield any(block.size >= 8 << 20 for block in list(kept))
        comm.all_reduce(data := numpy.ones(1 << 20))
        yield data[-1] + ballast[-1]

    ranks = busbar.collectives.map_partitions(spark.sparkContext.range(2, numSlices=2), rank)
    assert ranks.collect() == [True, False, 3] * 2
    """
    run_script(tmp_path, script)


def test_ranks_run_and_are_retried_together_under_dynamic_allocation(tmp_path):
    script = f"""{ON_BUSBAR}
    import os, pyspark
    builder = cluster.builder("local-cluster[2,1,1024]")
    for key in ("enabled", "shuffleTracking.enabled"):
        builder.config("spark.dynamicAllocation." + key, "true")
    spark = busbar.configure(builder).getOrCreate()
    check(spark)

    def rank(comm, rows):
        if comm.rank == 1 and pyspark.TaskContext.get().attemptNumber() == 0:
            os._exit(1)
        yield comm.all_reduce_object(sum(rows))

    rows = spark.sparkContext.range(10, numSlices=2).map(lambda n: n + 1)
    assert busbar.collectives.map_partitions(rows, rank).map(str).collect() == ["55", "55"]

    def total(comm, frames):
        frame, = frames
        yield frame.assign(id=comm.all_reduce_object(frame.id.sum()))

    totals = busbar.collectives.map_partitions(spark.range(0, 4, 1, 2), total, "id long")
    assert totals.first().id == 6 and totals.rdd.take(1)[0].id == 6 and totals.count() == 4
    """
    run_script(tmp_path, script)


@pytest.mark.skipif(pyspark.__version__.startswith("3."), reason="needs Spark 4")
def test_over_spark_connect(tmp_path):
    pytest.importorskip("grpc")
    script = f"""
    import busbar, cluster, numpy, pandas, pyspark.ml.clustering, pytest
    from busbar.ml import Pipeline
    from busbar.ml.classification import LinearSVC, LogisticRegression
    from busbar.ml.clustering import KMeans
    from busbar.ml.feature import PCA
    from busbar.ml.linalg import Vectors
    from busbar.ml.regression import LinearRegression

    builder = cluster.builder("local[2]", "remote")
    builder.config("spark.connect.grpc.binding.address", "127.0.0.1")
    spark = busbar.configure(builder).getOrCreate()

    def count(frames):
        with busbar.collectives.open() as comm:
            comm.all_reduce(n := numpy.array([sum(map(len, frames))]))
        yield pandas.DataFrame(dict(n=n))

    counts = spark.range(0, 9, 1, 2).mapInPandas(count, "n long", barrier=True).collect()
    assert [row.n for row in counts] == [9, 9]

    rows = [(Vectors.dense(n % 7, n % 3), float(n % 7 + n % 5 > 5)) for n in range(200)]
    data = spark.createDataFrame(rows, ["features", "label"])
    ours = LogisticRegression(regParam=0.1).fit(data)
    sparks = pyspark.ml.classification.LogisticRegression(regParam=0.1).fit(data)
    assert list(ours.coefficients) == pytest.approx(list(sparks.coefficients), rel=1e-5)
    assert ours.summary.accuracy == sparks.summary.accuracy
    for other in (LinearSVC(maxIter=3), LinearRegression(), PCA(k=1, inputCol="features")):
        assert other.fit(data).transform(data).count() == 200
    Pipeline(stages=[KMeans(k=3)]).save({str(tmp_path / "saved")!r})
    (loaded,) = Pipeline.load({str(tmp_path / "saved")!r}).getStages()
    assert type(loaded) is KMeans and len(loaded.fit(data).clusterCenters()) == 3

    spark.conf.set("spark.connect.ml.backend.classes", "io.busbar.ml.ConnectBackend")
    pyspark.ml.clustering.KMeans().fit(data)
    """
    (tmp_path / "log4j2.properties").write_text(LOG_OF_FITS)
    log = run_script(tmp_path, script, SPARK_CONF_DIR=str(tmp_path)).stderr
    # A regression's summary is a stage of its own.
    assert len(set(re.findall(r"\w+ trained on 2 ranks", log))) == 6
    assert "Warning: Busbar" not in log
