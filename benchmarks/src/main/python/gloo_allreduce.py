"""Times PyTorch's Gloo allreduce on CUDA tensors, for bin/busbar bench gpu.

Arguments: the number of ranks, and then sizes in bytes. Prints the microseconds of a call for each.
"""

import os
import sys
import tempfile
import time

import torch
import torch.distributed as dist
from torch.multiprocessing import spawn


def run(rank: int, ranks: int, sizes: list[int], store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=ranks)
    for size in sizes:
        data = torch.zeros(size // 4, device="cuda")
        calls = 3 if size > 1 << 20 else 50
        dist.all_reduce(data)
        torch.cuda.synchronize()
        dist.barrier()
        start = time.perf_counter()
        for _ in range(calls):
            dist.all_reduce(data)
            torch.cuda.synchronize()
        if rank == 0:
            print((time.perf_counter() - start) * 1e6 / calls, flush=True)
    dist.destroy_process_group()


def main() -> None:
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    ranks, *sizes = (int(word) for word in sys.argv[1:])
    with tempfile.TemporaryDirectory() as folder:
        spawn(run, (ranks, sizes, os.path.join(folder, "store")), nprocs=ranks)


if __name__ == "__main__":
    main()
