"""Staging buffers that the executor can map, for arrays that it cannot."""

from __future__ import annotations

import threading
from collections import defaultdict
from typing import Any, Callable

import numpy as np
import numpy.typing as npt

from busbar.collectives import _cuda
from busbar.collectives._memory import Arena
from busbar.collectives._requests import Request, RequestBuffer

_LEAST_BYTES = 4096


class Block:
    """Some bytes, on the host or on the GPU, which the executor knows by a name and an offset."""

    def __init__(self, pool: Pool, name: int, offset: int, size: int) -> None:
        self.pool = pool
        self.name = name
        self.offset = offset
        self.size = size
        #: The bytes as a PyTorch tensor, once that has been needed.
        self.tensor: Any = None

    def unmap(self) -> None:
        """Ends this process's use of it."""


class HostBlock(Block):
    def __init__(self, pool: Pool, arena: Arena, size: int) -> None:
        segment, offset = arena.take(size)
        super().__init__(pool, segment.name, offset, size)
        self.address = segment.address + offset
        self.bytes: npt.NDArray[np.uint8] = np.asarray(segment)[offset : offset + size]


class DeviceBlock(Block):
    def __init__(self, pool: Pool, requests: RequestBuffer, gpu: int, size: int) -> None:
        requests.ask(Request.ALLOCATE_DEVICE, [size])
        name, offset = requests.words(2)
        super().__init__(pool, name, 0, size)
        self._gpu = gpu
        self._mapping = _cuda.map_memory(gpu, bytes.fromhex(requests.text()))
        self.__cuda_array_interface__ = {
            "shape": (size,),
            "typestr": "|u1",
            "data": (self._mapping + offset, False),
            "version": 2,
        }

    def unmap(self) -> None:
        _cuda.unmap_memory(self._gpu, self._mapping)


class Pool:
    """Keeps blocks for later calls. Those that are too small go when a new one is needed."""

    def __init__(self, make: Callable[[Pool, int], Block], free: Callable[[Block], None]) -> None:
        self._make = make
        self._free = free
        self._lock = threading.Lock()
        self._idle: defaultdict[int, list[Block]] = defaultdict(list)
        self._all: set[Block] = set()

    def take(self, size: int) -> Block:
        if size <= _LEAST_BYTES:
            size = _LEAST_BYTES
        else:
            step = 1 << (size.bit_length() - 4)  # It wastes an eighth at most.
            size = -(-size // step) * step
        with self._lock:
            exact = self._idle.get(size)
            if exact:
                return exact.pop()
            larger = [other for other, idle in self._idle.items() if other > size and idle]
            if larger:
                return self._idle[min(larger)].pop()
        self.trim()
        block = self._make(self, size)
        with self._lock:
            self._all.add(block)
        return block

    def trim(self) -> None:
        """Frees the blocks that no call is using."""
        with self._lock:
            unused = [block for idle in self._idle.values() for block in idle]
            self._idle.clear()
            self._all.difference_update(unused)
        while unused:
            self._free(unused.pop())

    def give(self, block: Block) -> None:
        with self._lock:
            if block in self._all:
                self._idle[block.size].append(block)

    def close(self) -> None:
        with self._lock:
            blocks, self._all = self._all, set()
            self._idle.clear()
        for block in blocks:
            block.unmap()


class Staging:
    """A communicator's pools. Only the thread whose turn it is takes from the GPU's."""

    def __init__(self, requests: RequestBuffer, executors_gpu: str) -> None:
        self._requests = requests
        self._executors_gpu = executors_gpu
        self.arena = arena = Arena()
        self._device: Pool | None = None
        self.host = Pool(lambda pool, size: HostBlock(pool, arena, size), Block.unmap)

    def pool_for(self, gpu: int) -> Pool:
        """Returns the host's pool for a GPU that is not the executor's."""
        if _cuda.uuid(gpu) != self._executors_gpu:
            return self.host
        if self._device is None:
            requests = self._requests
            self._device = Pool(
                lambda pool, size: DeviceBlock(pool, requests, gpu, size), self._free
            )
        return self._device

    def close(self) -> None:
        self.arena.let_go()
        self.host.close()
        if self._device is not None:
            self._device.close()

    def _free(self, block: Block) -> None:
        block.unmap()
        self._requests.ask(Request.FREE_DEVICE, [block.name])
