"""The few calls to CUDA's driver that PyTorch and CuPy do not share."""

from __future__ import annotations

import contextlib
import ctypes
import functools
from collections.abc import Iterator
from typing import Any

_LAZY_PEER_ACCESS = 1


class _Handle(ctypes.Structure):
    _fields_ = [("bytes", ctypes.c_ubyte * 64)]


@functools.cache
def _driver() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


def _call(function: str, *arguments: Any) -> None:
    status = getattr(_driver(), function)(*arguments)
    if status != 0:
        name = ctypes.c_char_p()
        _driver().cuGetErrorName(status, ctypes.byref(name))
        raise RuntimeError(f"{function} failed: {name.value.decode() if name.value else status}.")


def _device(ordinal: int) -> ctypes.c_int:
    device = ctypes.c_int()
    _call("cuDeviceGet", ctypes.byref(device), ordinal)
    return device


@functools.cache
def uuid(ordinal: int) -> str:
    found = ctypes.create_string_buffer(16)
    _call("cuDeviceGetUuid_v2", found, _device(ordinal))
    return found.raw.hex()


@contextlib.contextmanager
def _on(ordinal: int) -> Iterator[None]:
    context, device = ctypes.c_void_p(), _device(ordinal)
    _call("cuDevicePrimaryCtxRetain", ctypes.byref(context), device)
    _call("cuCtxPushCurrent_v2", context)
    try:
        yield
    finally:
        _call("cuCtxPopCurrent_v2", ctypes.byref(context))
        _call("cuDevicePrimaryCtxRelease_v2", device)


def map_memory(ordinal: int, handle: bytes) -> int:
    """Returns the address of another process's allocation. CUDA counts how often it is mapped."""
    address = ctypes.c_uint64()
    with _on(ordinal):
        opaque = _Handle.from_buffer_copy(handle)
        _call("cuIpcOpenMemHandle_v2", ctypes.byref(address), opaque, _LAZY_PEER_ACCESS)
    return address.value


def unmap_memory(ordinal: int, address: int) -> None:
    with _on(ordinal):
        _call("cuIpcCloseMemHandle", ctypes.c_uint64(address))
