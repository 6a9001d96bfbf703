"""What map_partitions takes, and what may follow it."""

import pytest

from busbar.collectives import map_partitions


def total(comm, rows):
    yield comm.rank, comm.all_reduce_object(sum(rows))


def test_any_action_may_follow_and_the_ranks_run_once(spark, capsys):
    runs = spark.sparkContext.accumulator(0)

    def counted(comm, rows):
        runs.add(1)
        return total(comm, rows)

    totals = map_partitions(spark.sparkContext.range(10, numSlices=3), counted)
    assert totals.first() == (0, 45)
    assert totals.take(2) == [(0, 45), (1, 45)]
    assert totals.union(totals).coalesce(1).count() == 6
    totals.toDF(["rank", "total"]).show(1)
    assert "|   0|   45|" in capsys.readouterr().out
    assert runs.value == 3


def test_a_dataframe_gives_each_rank_pandas_batches_even_if_it_has_none(spark):
    pytest.importorskip("pyarrow")

    def centre(comm, frames):
        frames = list(frames)
        sums = comm.all_gather_objects(sum(frame.id.sum() for frame in frames))
        for frame in frames:
            yield frame.assign(share=frame.id / sum(sums), ranks=len(sums))

    table = spark.range(0, 9, 1, 3).where("id < 5")
    shares = map_partitions(table, centre, "id long, share double, ranks int")
    assert tuple(shares.first()) == (0, 0, 3)
    assert [tuple(row) for row in shares.collect()] == [(i, i / 10, 3) for i in range(5)]


@pytest.mark.parametrize("batches", ["pandas", "arrow"])
def test_without_a_schema_the_ranks_of_a_dataframe_yield_any_object(spark, batches):
    pytest.importorskip("pyarrow")

    def describe(comm, frames):
        frames = list(frames)
        yield {type(frames[0]).__name__: comm.all_reduce_object(sum(map(len, frames)))}

    found = map_partitions(spark.range(0, 9, 1, 2), describe, batches=batches).collect()
    assert found == [{"DataFrame" if batches == "pandas" else "RecordBatch": 9}] * 2
