import os
import sys

import pytest
from pyspark import cloudpickle

import busbar
import cluster
from busbar import collectives

os.environ.update(
    SPARK_LOCAL_IP="127.0.0.1",
    SPARK_LOCAL_HOSTNAME="127.0.0.1",
    GLOO_SOCKET_IFNAME="lo",
    PYSPARK_PYTHON=sys.executable,
)


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    builder = cluster.builder().config("spark.local.dir", tmp_path_factory.mktemp("spark"))
    builder.config("spark.stage.maxConsecutiveAttempts", 1)  # Some tests' ranks always fail.
    if "BUSBAR_TEST_UCX" in os.environ:
        builder.config("spark.busbar.ucx.home", os.environ["BUSBAR_TEST_UCX"])
    if cluster.HAS_GPU:
        for role, amount in (("worker", 1), ("executor", 1), ("task", 0.5)):
            builder.config(f"spark.{role}.resource.gpu.amount", amount)
        script = cluster.CHECKOUT / "conf/find-gpus.sh"
        builder.config("spark.worker.resource.gpu.discoveryScript", script)
    session = busbar.configure(builder).getOrCreate()
    yield session
    session.stop()


@pytest.fixture(autouse=True)
def _ship_tests_by_value(request):
    cloudpickle.register_pickle_by_value(request.module)


@pytest.fixture
def on_ranks(spark):
    """Runs a function of a communicator on some ranks, and returns their results."""

    def run(function, size=3):
        rdd = spark.sparkContext.parallelize(range(size), size)
        return collectives.map_partitions(rdd, lambda comm, rows: [function(comm)]).collect()

    return run
