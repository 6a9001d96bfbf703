"""What only a GPU has: streams, CuPy, and device memory that two processes share."""

import os
import signal

import numpy as np
import pytest

import cluster
from busbar.collectives import _cuda

pytestmark = pytest.mark.skipif(not cluster.HAS_GPU, reason="needs a GPU")


@pytest.mark.parametrize("async_op", [False, True])
def test_a_call_comes_after_the_work_in_the_callers_stream(on_ranks, async_op):
    def rank(comm):
        import torch

        with torch.cuda.stream(torch.cuda.Stream()):
            for round in range(1, 6):
                data = torch.zeros(round << 22, device="cuda")
                torch.cuda._sleep(100_000_000)
                data += round
                work = comm.all_reduce(data, async_op=async_op)
                assert work is None or work.wait() is None
                assert bool((data == comm.size * round).all())
        staging = comm._session._staging
        return len(staging._device._all), len(staging.host._all)

    assert on_ranks(rank, 4) == [(1, 0)] * 4


@pytest.mark.parametrize("other_gpu", [False, True])
def test_cupy_torch_and_numpy_meet_in_one_call(on_ranks, other_gpu):
    def rank(comm):
        import cupy
        import torch

        if other_gpu:
            comm._session._staging._executors_gpu = _cuda.uuid(0)[::-1]
        expected = np.arange(60_000).reshape(300, 200) % 50
        with cupy.cuda.Stream(non_blocking=True):
            for dtype in ("f2", "f8", "u1"):
                plain = expected.astype(dtype)
                data = [cupy.asarray(plain, order="F"), torch.tensor(plain).cuda(), plain][
                    comm.rank
                ]
                comm.all_reduce(data)
                assert data.tolist() == (3 * expected).tolist()
        return comm._session._staging._device is not None

    assert on_ranks(rank) == [not other_gpu, not other_gpu, False]


def test_the_executor_goes_on_after_a_worker_dies_with_its_memory_mapped(on_ranks):
    def rank(comm, dies):
        import torch

        comm.all_reduce(data := torch.ones(1 << 24, device="cuda"))
        if dies and comm.rank == 1:
            os.kill(os.getpid(), signal.SIGKILL)
        comm.all_reduce(data)
        return data[-1].item()

    with pytest.raises(Exception, match="Python worker exited unexpectedly|rank 1 "):
        on_ranks(lambda comm: rank(comm, True), 4)
    assert on_ranks(lambda comm: rank(comm, False), 4) == [16] * 4
