"""Wraps the arrays of a call, and copies them to and from staging buffers where needed."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import sys
from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from busbar.collectives import _memory
from busbar.collectives._staging import Block, HostBlock, Staging
from busbar.collectives._types import Wire

#: A library's own copy may use several threads, but takes longer to start.
_MAX_MEMMOVE_BYTES = 256 << 10


class Operand:
    """An array in one call. Its elements travel in the order of their indices."""

    type_name: str
    itemsize: int
    size: int
    gpu: int | None = None
    _block: Block | None = None
    _cast: str | None = None
    #: Where the elements lie, if their bytes were copied as they are.
    _address = 0

    def __init__(self, data: Any, read: bool, written: bool) -> None:
        self._data = data
        self._read = read
        self._written = written

    def place(self, staging: Staging, wire: Wire) -> tuple[int, int, int]:
        """Returns the name, offset and count by which the executor finds the elements."""
        count = self.size * wire.units
        size = count * wire.unit_bytes
        address = self.address_for(wire)
        shared = _memory.locate(address) if address else None
        if shared is not None and shared[1] % wire.unit_bytes == 0:
            return shared[0], shared[1], count
        pool = staging.host if self.gpu is None else staging.pool_for(self.gpu)
        self._block = block = pool.take(size)
        self._cast = wire.cast
        if address and size <= _MAX_MEMMOVE_BYTES:
            self._address = address
            if self._read:
                ctypes.memmove(cast(HostBlock, block).address, address, size)
        elif self.size:
            self._prepare(block)
        return block.name, block.offset, count

    def finish(self, succeeded: bool) -> None:
        block, self._block = self._block, None
        if block is None:
            return
        if succeeded and self._written and self._address:
            ctypes.memmove(self._address, cast(HostBlock, block).address, self.size * self.itemsize)
        elif succeeded and self._written and self.size:
            self._fill(block)
        block.pool.give(block)

    def address_for(self, wire: Wire) -> int:
        """Returns where the elements lie as the executor would read them, or else 0."""
        return self._plain_address() if wire.cast is None and self.size else 0

    def _plain_address(self) -> int:
        return 0

    def _prepare(self, block: Block) -> None:
        raise NotImplementedError

    def _fill(self, block: Block) -> None:
        raise NotImplementedError


def _check_elements_differ(shape: Sequence[int], strides: Sequence[int]) -> None:
    if any(length > 1 and stride == 0 for length, stride in zip(shape, strides)) and all(shape):
        raise ValueError("This call writes to an array that repeats its elements. Pass a copy.")


@functools.lru_cache(maxsize=256)
def _describe(dtype: Any) -> tuple[str, Any]:
    """Returns a type's name, and the type in this machine's byte order."""
    if dtype.hasobject:
        raise TypeError("The array holds Python objects. Pass numbers, or use a call for objects.")
    return dtype.name, dtype if dtype.isnative else dtype.newbyteorder("=")


class _NumPy(Operand):
    def __init__(self, data: Any, read: bool, written: bool) -> None:
        super().__init__(data, read, written)
        self.type_name, self._dtype = _describe(data.dtype)
        self.itemsize = data.itemsize
        self.size = data.size
        if written:
            flags = data.flags
            if not flags.writeable:
                raise ValueError("This call writes to an array that is read-only. Pass a copy.")
            if not flags.c_contiguous:
                _check_elements_differ(data.shape, data.strides)

    def _plain_address(self) -> int:
        data = self._data
        plain = data.flags.c_contiguous and data.dtype.isnative
        return int(data.ctypes.data) if plain else 0

    def _prepare(self, block: Any) -> None:
        self._staged: Any = np.ndarray(self._data.shape, self._cast or self._dtype, block.bytes)
        if self._read:
            self._staged[...] = self._data

    def _fill(self, block: Block) -> None:
        self._data[...] = self._staged


class _Torch(Operand):
    def __init__(self, data: Any, read: bool, written: bool) -> None:
        torch = sys.modules["torch"]
        if data.layout != torch.strided or data.is_quantized or not (data.is_cpu or data.is_cuda):
            raise TypeError(
                f"Pass a dense tensor on the CPU or a CUDA device, not one of {data.dtype} with "
                f"{data.layout} on {data.device}."
            )
        super().__init__(data.detach(), read, written)
        self.type_name = str(data.dtype).removeprefix("torch.")
        self.itemsize = data.element_size()
        self.size = data.numel()
        self._stream = None
        if data.is_cuda:
            self.gpu = data.device.index
            self._stream = torch.cuda.current_stream(data.device)
        if written and not data.is_contiguous():
            _check_elements_differ(data.shape, data.stride())

    def _plain_address(self) -> int:
        data = self._data
        plain = data.is_cpu and data.is_contiguous() and not (data.is_conj() or data.is_neg())
        # A subclass may keep its elements elsewhere.
        return int(data.data_ptr()) if plain and type(data) is sys.modules["torch"].Tensor else 0

    def _prepare(self, block: Block) -> None:
        torch = sys.modules["torch"]
        if block.tensor is None and isinstance(block, HostBlock):
            block.tensor = torch.from_numpy(block.bytes)
        elif block.tensor is None:
            block.tensor = torch.as_tensor(block, device=self._data.device)
        dtype = self._data.dtype if self._cast is None else getattr(torch, self._cast)
        self._staged = block.tensor.view(dtype)[: self.size].view(self._data.shape)
        if self._read:
            self._copy(self._staged, self._data)

    def _fill(self, block: Block) -> None:
        self._copy(self._data, self._staged)

    def _copy(self, target: Any, source: Any) -> None:
        torch, stream = sys.modules["torch"], self._stream
        in_stream = contextlib.nullcontext() if stream is None else torch.cuda.stream(stream)
        # Only in this mode may every tensor be written, whichever mode it was made in.
        with torch.inference_mode(), in_stream:
            target.copy_(source)
        if stream is not None:
            stream.synchronize()


class _CuPy(Operand):
    def __init__(self, data: Any, read: bool, written: bool) -> None:
        super().__init__(data, read, written)
        self.type_name, _ = _describe(data.dtype)
        self.itemsize = data.itemsize
        self.size = data.size
        self.gpu = data.device.id
        with data.device:
            self._stream = sys.modules["cupy"].cuda.get_current_stream()
        if written:
            _check_elements_differ(data.shape, data.strides)

    def _prepare(self, block: Block) -> None:
        cupy = sys.modules["cupy"]
        with self._data.device, self._stream:
            raw = block.bytes if isinstance(block, HostBlock) else cupy.asarray(block)
            dtype = np.dtype(self._cast or self._data.dtype)
            self._staged = raw[: self.size * dtype.itemsize].view(dtype).reshape(self._data.shape)
            if self._read:
                on_host = isinstance(block, HostBlock)
                self._staged[...] = self._data.get() if on_host else self._data
                self._stream.synchronize()

    def _fill(self, block: Block) -> None:
        with self._data.device, self._stream:
            self._data[...] = sys.modules["cupy"].asarray(self._staged)
            self._stream.synchronize()


def operand_of(data: Any, read: bool, written: bool) -> Operand:
    if isinstance(data, np.ndarray):
        return _NumPy(np.asarray(data), read, written)
    # Whoever has one of their arrays has imported them.
    if isinstance(data, getattr(sys.modules.get("torch"), "Tensor", ())):
        return _Torch(data, read, written)
    if isinstance(data, getattr(sys.modules.get("cupy"), "ndarray", ())):
        return _CuPy(data, read, written)
    try:
        buffer = memoryview(data)
    except TypeError:
        raise TypeError(
            "Pass an array of NumPy, PyTorch or CuPy, or anything with the buffer protocol, not a "
            f"{type(data).__name__}. For other values, use the calls for objects."
        ) from None
    return _NumPy(np.asarray(buffer), read, written)
