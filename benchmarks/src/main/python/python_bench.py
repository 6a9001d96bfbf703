"""The Spark job of bin/busbar bench python. Arguments: the rounds, and "cpu", "ddp" or "gpu".

It prints "sample", the work, the variant and the microseconds of a call, with tabs between.
With the argument "mpi" it is one of mpi4py's ranks, and prints the microseconds for each size.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from typing import Any, Callable

import numpy as np

SIZES = {"8 B": 8, "8 KiB": 8 << 10, "1 MiB": 1 << 20, "64 MiB": 64 << 20}
WARM_UPS = 2
Sample = tuple[str, str, float]


def micros(call: Callable[[], object], calls: int, barrier: Callable[[], object]) -> float:
    call()
    barrier()
    start = time.perf_counter()
    for _ in range(calls):
        call()
    barrier()
    return (time.perf_counter() - start) * 1e6 / calls


def timed_sum(
    data: Any,
    all_reduce: Callable[[Any], object],
    barrier: Callable[[], object],
    most_calls: int = 20_000,
) -> float:
    """Times sums of zeros, and checks one of ones."""
    data[:] = 0
    calls = max(8, min(most_calls, (512 << 20) // data.nbytes))
    took = micros(lambda: all_reduce(data), calls, barrier)
    data[:] = 1
    all_reduce(data)
    if not bool((data == 2).all()):
        raise AssertionError("The sum is wrong.")
    return took


def mpi_rank() -> None:
    from mpi4py import MPI

    world = MPI.COMM_WORLD
    for size in SIZES.values():
        data = np.empty(size // 8)
        took = timed_sum(data, lambda a: world.Allreduce(MPI.IN_PLACE, a), world.Barrier)
        if world.rank == 0:
            print(took, flush=True)


def on_mpi(script: str) -> Iterator[Sample]:
    mpirun = os.path.join(os.path.dirname(sys.executable), "mpirun")
    options = [
        "-n",
        "2",
        "--allow-run-as-root",
        "--oversubscribe",
        "--mca",
        "pml",
        "ob1",
        "--mca",
        "btl",
        "self,sm",
    ]
    command = [mpirun, *options, sys.executable, script, "mpi"]
    printed = subprocess.run(command, check=True, stdout=subprocess.PIPE, timeout=300).stdout
    for name, took in zip(SIZES, printed.split()):
        yield f"NumPy, {name}", "mpi4py", float(took)


def on_cpu(variant: str, comm: Any) -> Iterator[Sample]:
    import torch
    import torch.distributed as dist

    import busbar

    for name, size in SIZES.items():
        work, data = f"NumPy, {name}", np.empty(size // 8)
        if variant == "gloo":
            tensor = torch.from_numpy(data)
            yield work, variant, timed_sum(tensor, dist.all_reduce, dist.barrier, 500)
        else:
            yield work, variant, timed_sum(data, comm.all_reduce, comm.barrier)
            shared = busbar.collectives.empty(size // 8)
            yield work, "busbar, shared", timed_sum(shared, comm.all_reduce, comm.barrier)


def ddp_step(dtype: Any, sends: bool, comm: Any) -> float:
    import torch
    from torch.distributed.algorithms.ddp_comm_hooks.debugging_hooks import noop_hook

    layers = torch.nn.Sequential(*(torch.nn.Linear(1024, 1024) for _ in range(16)))
    model = torch.nn.parallel.DistributedDataParallel(layers.to(dtype))
    if not sends:
        model.register_comm_hook(None, noop_hook)
    batch = torch.randn(1, 1024, dtype=dtype)

    def step() -> None:
        model(batch).square().mean().backward()

    step()  # DDP makes its buckets anew after the first.
    return micros(step, 10, comm.barrier)


def on_ddp(variant: str, comm: Any) -> Iterator[Sample]:
    """The communication of a step is its time beyond that of a step whose hook sends nothing."""
    import torch

    for dtype in (torch.float32, torch.bfloat16):
        whole = ddp_step(dtype, True, comm)
        yield f"a DDP step, {dtype}", variant, whole
        yield f"its communication, {dtype}", variant, whole - ddp_step(dtype, False, comm)


def on_gpu(variant: str, comm: Any) -> Iterator[Sample]:
    import torch
    import torch.distributed as dist

    def settle() -> None:
        torch.cuda.synchronize()
        comm.barrier()

    data = torch.empty(64 << 20, device="cuda")
    yield "CUDA, 256 MiB", variant, timed_sum(data, dist.all_reduce, settle)

    layers = torch.nn.Sequential(*(torch.nn.Linear(4096, 4096) for _ in range(4))).cuda()
    model = torch.nn.parallel.DistributedDataParallel(layers)
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-4)
    batch = torch.randn(256, 4096, device="cuda")

    def step() -> None:
        optimizer.zero_grad()
        model(batch).square().mean().backward()
        optimizer.step()

    step()  # DDP makes its buckets anew after the first.
    yield "a DDP step, 67 million parameters", variant, micros(step, 10, settle)


def rank(comm: Any, rounds: int, mode: str, folder: str, script: str) -> Iterator[Sample]:
    import torch.distributed as dist

    import busbar

    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    for round in range(-WARM_UPS, rounds):
        samples: list[Sample] = []
        for variant in ("busbar", "gloo")[:: 1 if round % 2 else -1]:
            if variant == "gloo":
                store = f"file://{folder}/{round}"
                dist.init_process_group("gloo", store, rank=comm.rank, world_size=2)
            else:
                busbar.torch.init_process_group()
            samples += {"cpu": on_cpu, "ddp": on_ddp, "gpu": on_gpu}[mode](variant, comm)
            dist.destroy_process_group()
        if comm.rank == 0 and round >= 0:
            yield from samples
            yield from on_mpi(script) if mode == "cpu" else ()
        comm.barrier()


def main() -> None:
    from pyspark.sql import SparkSession

    import busbar

    rounds, mode, script = int(sys.argv[1]), sys.argv[2], os.path.abspath(__file__)
    spark = SparkSession.builder.getOrCreate()
    with tempfile.TemporaryDirectory() as folder:
        ranks = busbar.collectives.map_partitions(
            spark.sparkContext.range(2, numSlices=2),
            lambda comm, rows: rank(comm, rounds, mode, folder, script),
        )
        for sample in ranks.collect():
            print("sample", *sample, sep="\t")


if __name__ == "__main__":
    mpi_rank() if sys.argv[1] == "mpi" else main()
