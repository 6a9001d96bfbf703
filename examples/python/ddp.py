"""Fits a line with DistributedDataParallel, on a rank for each partition."""

from collections.abc import Iterable, Iterator

import torch
from pyspark.sql import SparkSession
from torch.nn.parallel import DistributedDataParallel

import busbar


def train(rows: Iterable[int]) -> Iterator[float]:
    busbar.torch.init_process_group()
    x = torch.tensor([[row / 100] for row in rows])
    line = torch.nn.Linear(1, 1, bias=False)
    model = DistributedDataParallel(line)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.5)
    for _ in range(50):
        optimizer.zero_grad()
        torch.nn.functional.mse_loss(model(x), 3 * x).backward()
        optimizer.step()
    torch.distributed.destroy_process_group()
    yield round(line.weight.item(), 3)


spark = busbar.configure(SparkSession.builder).getOrCreate()
print("slopes", spark.sparkContext.range(100, numSlices=2).barrier().mapPartitions(train).collect())
