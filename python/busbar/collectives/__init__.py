"""Collectives on NumPy, PyTorch and CuPy arrays, among the tasks of one stage."""

from busbar.collectives._communicator import Communicator
from busbar.collectives._memory import empty
from busbar.collectives._ranks import map_partitions, open
from busbar.collectives._requests import CollectiveError
from busbar.collectives._types import ReduceOp
from busbar.collectives._work import Work

__all__ = [
    "CollectiveError",
    "Communicator",
    "ReduceOp",
    "Work",
    "empty",
    "map_partitions",
    "open",
]
