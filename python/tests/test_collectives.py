"""Each call's result, for each kind of array."""

import array
import functools
import gc
import threading

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from busbar import collectives
from busbar.collectives import ReduceOp
from cluster import HAS_GPU

FOLDS = {
    "sum": np.add,
    "min": np.minimum,
    "max": np.maximum,
    "product": np.multiply,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
}


def numbers(rank, count, dtype=float):
    return ((np.arange(count) * 7 + rank * 3) % 11).astype(dtype)


def copies_made(comm):
    return len(comm._session._staging.host._all)


@pytest.mark.parametrize("async_op", [False, True])
def test_every_call_on_numbers(on_ranks, async_op):
    def check(comm, count, dtype):
        def call(method, *arguments, **options):
            work = method(*arguments, async_op=async_op, **options)
            assert (work.wait() if async_op else work) is None

        rank, size, last = comm.rank, comm.size, comm.size - 1
        each = [numbers(r, count, dtype) for r in range(size)]
        whole = np.concatenate(each)
        call(comm.barrier)
        call(comm.all_reduce, data := each[rank].copy())
        assert_array_equal(data, sum(each))
        call(comm.broadcast, data := each[rank].copy(), last)
        assert_array_equal(data, each[last])
        call(comm.reduce, data := each[rank].copy(), "max", last)
        assert_array_equal(data, np.max(each, 0) if rank == last else each[rank])
        call(comm.scan, data := each[rank].copy())
        assert_array_equal(data, sum(each[: rank + 1]))
        call(comm.all_gather, each[rank], data := np.zeros_like(whole))
        assert_array_equal(data, whole)
        call(comm.reduce_scatter, whole, data := np.zeros(count, dtype))
        assert_array_equal(data, size * each[rank])
        call(comm.gather, each[rank], data := np.zeros_like(whole) if rank == last else None, last)
        assert_array_equal(data, whole if rank == last else None)
        call(comm.scatter, whole if rank == 0 else None, data := np.zeros(count, dtype))
        assert_array_equal(data, each[rank])
        call(comm.all_to_all, whole + rank, data := np.zeros_like(whole))
        assert_array_equal(data, np.concatenate([each[rank] + r for r in range(size)]))
        sent = comm.send(each[rank], (rank + 1) % size, async_op=True)
        call(comm.receive, data := np.zeros(count, dtype), (rank - 1) % size)
        sent.wait()
        assert_array_equal(data, each[rank - 1])

        counts = [r * count for r in range(size)]
        uneven = np.repeat(np.arange(size), counts).astype(dtype)
        mine = np.full(counts[rank], rank, dtype)
        call(comm.all_gather, mine, data := np.zeros_like(uneven), counts)
        assert_array_equal(data, uneven)
        call(comm.gather, mine, data := np.zeros_like(uneven), counts=counts)
        assert_array_equal(data, uneven * (rank == 0))
        call(comm.scatter, uneven, data := np.zeros_like(mine), counts=counts)
        assert_array_equal(data, mine)
        call(comm.reduce_scatter, uneven, data := np.zeros_like(mine), counts=counts)
        assert_array_equal(data, size * mine)
        data = np.zeros(size * counts[rank], dtype)
        call(comm.all_to_all, uneven + rank, data, counts, [counts[rank]] * size)
        assert_array_equal(data, np.repeat(np.arange(size) + rank, counts[rank]))

    def rank(comm):
        for count in (0, 1, 1000, 300_000):
            for dtype in (np.float32, np.int16, np.complex128)[: 1 if count > 1000 else 3]:
                if count and dtype == np.complex128:
                    comm.all_gather(np.full(2, 1j * comm.rank), data := np.zeros(6, dtype))
                    assert_array_equal(data, [0, 0, 1j, 1j, 2j, 2j])
                elif dtype != np.complex128:
                    check(comm, count, dtype)
        return comm.rank, comm.size

    assert on_ranks(rank) == [(0, 3), (1, 3), (2, 3)]


def test_every_type_and_operator_gives_numpys_result(on_ranks):
    def rank(comm):
        cases = [(t, op) for t in "bBhHiIl?" for op in FOLDS]
        cases += [(t, op) for t in "efd" for op in ("sum", "min", "max", "product")]
        cases += [("L", "sum"), ("L", "xor"), ("F", "sum"), ("D", "sum"), (">f8", "sum")]
        for dtype, op in cases:
            sign = (
                1 if np.dtype(dtype).kind in "fc" else -23
            )  # Unsigned types then pass their half.
            each = [(numbers(r, 50, int) * sign).astype(dtype) for r in range(comm.size)]
            comm.all_reduce(data := each[comm.rank].copy(), op)
            assert_array_equal(data, functools.reduce(FOLDS[op], each), f"{op} of {dtype}")
        comm.all_reduce(data := np.full(2, comm.rank + 1j), ReduceOp.AVERAGE)
        assert_array_equal(data, [1 + 1j] * 2)
        return len(cases)

    assert on_ranks(rank) == [73] * 3


def test_any_layout_and_any_buffer(on_ranks):
    def rank(comm):
        expected = np.arange(24.0).reshape(4, 6)
        padded = np.full((8, 6), -1.0)
        shared = collectives.empty((6, 4))
        for shift in range(4):
            data = [np.empty((4, 6)), np.empty((4, 6), order="F"), padded[::-2], shared.T][
                (comm.rank + shift) % 4
            ]
            data[...] = expected
            comm.all_reduce(data)
            assert_array_equal(data, 3 * expected)
        assert (padded[::2] == -1).all()

        comm.all_reduce(scalar := np.array(2.0))
        comm.all_reduce(plain := array.array("i", [comm.rank, 1]))
        comm.broadcast(text := b"abc" if comm.rank == 0 else bytearray(3))
        records = np.zeros(2, "i2,U3,M8[s]")
        records[0] = (comm.rank + 5, "né", 7)
        comm.broadcast(records, 1)
        return float(scalar), plain.tolist(), bytes(text), records[0].tolist()[:2]

    assert on_ranks(rank) == [(6.0, [3, 3], b"abc", (6, "né"))] * 3


def test_shared_arrays_are_not_copied_and_outlive_the_communicator(on_ranks):
    def rank(comm):
        whole = collectives.empty((comm.size, 200_000), np.float32)
        small = collectives.empty(3, "i8")
        whole[comm.rank], small[:] = comm.rank, 1
        comm.all_gather(whole[comm.rank], whole)
        comm.all_reduce(whole, async_op=True).wait()
        comm.all_reduce(small[1:], async_op=True).wait()  # A small blocking call always copies.
        copies = copies_made(comm)
        comm.all_reduce(np.ones(10_000))
        assert copies_made(comm) == copies + 1
        comm.close()
        gc.collect()
        return copies, whole[:, -1].tolist(), small.tolist()

    assert on_ranks(rank) == [(0, [0, 3, 6], [1, 3, 3])] * 3


def test_small_arrays_of_any_layout_share_one_room(on_ranks):
    def rank(comm):
        for count in [*range(300), 1, 32 << 10]:  # More kinds than it remembers.
            padded = np.full(2 * count, 100 + comm.rank, np.uint8)
            comm.all_reduce(padded[:: 2 if count % 2 else -2])
            assert_array_equal(padded[:: 2 if count % 2 else -2], 303 % 256)
            assert_array_equal(padded[:: -2 if count % 2 else 2], 100 + comm.rank)
        data = np.ones(1)
        comm.all_reduce(data)
        with pytest.raises(ValueError, match="operator is 0"):
            comm.all_reduce(data, 0)
        data.flags.writeable = False
        with pytest.raises(ValueError, match="read-only"):
            comm.all_reduce(data)
        return copies_made(comm), data[0]

    assert on_ranks(rank) == [(0, 3)] * 3


@pytest.mark.skipif(HAS_GPU, reason="a group with GPUs takes its arrays whole")
def test_a_large_array_goes_in_pieces_beside_ranks_that_have_theirs_whole(on_ranks):
    def rank(comm):
        piece = comm._session._piece_bytes // 4
        with pytest.raises(ValueError, match="XOR needs integers"):
            comm.all_reduce(np.ones(4 * piece, "f4") if comm.rank == 0 else np.ones(1), "xor")
        works = []
        for count, op in ((4 * piece, "sum"), (5 * piece + 1, "average"), (7 * piece - 1, "max")):
            padded = np.full(count + 2, -1, "f4")
            data = [padded[1:-1], collectives.empty(count, "f4"), padded[-2:0:-1]][comm.rank]
            data[:] = np.arange(count) + comm.rank
            works.append((comm.all_reduce(data, op, async_op=op != "sum"), op, data, padded))
        for work, op, data, padded in works:
            assert work is None or work.wait() is None
            start = np.arange(len(data))
            expected = {"sum": 3 * start + 3, "average": start + 1, "max": start + 2}
            assert_array_equal(data, expected[op])
            assert padded[0] == padded[-1] == -1
        return (
            max((block.size for block in comm._session._staging.host._all), default=0) / piece / 4
        )

    in_pieces, shared, whole = on_ranks(rank)
    assert (round(in_pieces), shared) == (2, 0)
    assert whole > 6


def test_objects_sparse_sums_and_splits(on_ranks):
    class Local:
        def __init__(self, value):
            self.value = value

    def rank(comm):
        large = comm.broadcast_object("x" * 5_000_000 if comm.rank == 1 else None, 1)
        gathered = comm.all_gather_objects(Local(comm.rank), async_op=True)
        words = comm.all_reduce_object("abcd"[comm.rank], lambda a, b: a + b)
        indices, values = comm.all_reduce_sparse(10**6, [comm.rank, 99], [1, 2])
        with comm.split(comm.rank % 2, -comm.rank) as half:
            halves = half.all_gather_objects(comm.rank)
        assert comm.broadcast_object(None) is None
        return (
            len(large),
            [each.value for each in gathered.result()],
            words,
            dict(zip(indices.tolist(), values.tolist())),
            halves,
        )

    common = (5_000_000, [0, 1, 2, 3], "abcd", {0: 1, 1: 1, 2: 1, 3: 1, 99: 8})
    assert on_ranks(rank, 4) == [(*common, [2, 0]), (*common, [3, 1])] * 2


def test_many_calls_at_once_and_callbacks_that_wait(on_ranks):
    def rank(comm):
        arrays = [np.full(1 + n * 37 % 5000, n) for n in range(300)]
        works = [comm.all_reduce(data, async_op=True) for data in arrays]
        comm.barrier()
        for n, work in enumerate(works):
            assert not work.cancel()
            work.wait()
            assert (arrays[n] == 3 * n).all()

        data, done = np.ones(1), threading.Event()

        def again(_):
            comm.all_reduce(data, async_op=True).wait()
            done.set()

        comm.all_reduce(data, async_op=True).add_done_callback(again)
        assert done.wait(30)
        unawaited = np.ones(100_000)
        comm.all_reduce(unawaited, async_op=True)
        comm.close()
        return data[0], unawaited[-1]

    assert on_ranks(rank) == [(9, 3)] * 3


def test_bad_arguments_are_named_and_the_communicator_goes_on(on_ranks):
    def rank(comm):
        data, frozen = np.ones(4), np.ones(4)
        frozen.flags.writeable = False
        repeated = np.lib.stride_tricks.as_strided(data, (4,), (0,))
        cases = {
            "read-only": lambda: comm.all_reduce(frozen),
            "that is read-only": lambda: comm.all_reduce(b"ab"),
            "repeats its elements": lambda: comm.all_reduce(repeated),
            "not a list": lambda: comm.all_reduce([1.0]),
            "Python objects": lambda: comm.broadcast(np.array([{}])),
            "SUM cannot reduce str": lambda: comm.all_reduce(np.array(["a"])),
            "MAX cannot reduce uint64": lambda: comm.all_reduce(np.ones(1, "u8"), "max"),
            "XOR needs integers": lambda: comm.all_reduce(data, "xor", async_op=True),
            "operator is 'mean'": lambda: comm.all_reduce(data, "mean"),
            "root is 2": lambda: comm.broadcast(data, 2),
            "root is -1": lambda: comm.broadcast_object(1, -1),
            "must be an integer": lambda: comm.broadcast(data, "0"),
            "one type": lambda: comm.all_gather(data, np.ones(8, "f4")),
            "equal blocks": lambda: comm.all_gather(data, np.ones(9)),
            "2 counts": lambda: comm.all_gather(data, np.ones(8), [4, 5]),
            "2 out_counts": lambda: comm.all_to_all(data, np.ones(4), [2, 2]),
            "ascend": lambda: comm.all_reduce_sparse(5, [3, 1], [1, 1]),
            "cannot have the shape": lambda: collectives.empty((2, -1)),
        }
        for message, call in cases.items():
            with pytest.raises((TypeError, ValueError), match=message):
                call()
        comm.all_reduce(data)
        comm.close()
        with pytest.raises(RuntimeError, match="closed"):
            comm.barrier()
        return data[0]

    assert on_ranks(rank, 2) == [2, 2]


def test_in_barrier_stages_of_rdds_and_data_frames(spark):
    def total(count):
        with collectives.open() as comm:
            comm.all_reduce(data := np.array([count]))
        return data

    def in_pandas(frames):
        import pandas

        yield pandas.DataFrame({"n": total(sum(map(len, frames)))})

    def in_arrow(batches):
        import pyarrow

        yield pyarrow.RecordBatch.from_pydict({"n": total(sum(map(len, batches)))})

    rows = spark.range(0, 1000, 1, 3)
    ranks = rows.rdd.barrier().mapPartitions(lambda part: total(len(list(part))).tolist())
    assert ranks.collect() == [1000] * 3
    assert [row.n for row in rows.mapInPandas(in_pandas, "n long", True).collect()] == [1000] * 3
    assert [row.n for row in rows.mapInArrow(in_arrow, "n long", True).collect()] == [1000] * 3
