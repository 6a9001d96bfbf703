"""The C library. Only a rank calls it, so a driver or a Connect client may run on any system."""

from __future__ import annotations

import ctypes
import functools
import os
import sys
from typing import Callable


@functools.cache
def load() -> ctypes.CDLL:
    if sys.platform != "linux":
        raise RuntimeError("Busbar's collectives need Linux in Python.")
    libc = ctypes.CDLL(None, use_errno=True)
    libc.shmget.argtypes = [ctypes.c_int, ctypes.c_size_t, ctypes.c_int]
    libc.shmat.argtypes = [ctypes.c_int, ctypes.c_void_p, ctypes.c_int]
    libc.shmat.restype = ctypes.c_ssize_t
    libc.shmdt.argtypes = [ctypes.c_void_p]
    return libc


@functools.cache
def load_nonblocking() -> ctypes.PyDLL:
    """For functions that return at once. Its calls keep the interpreter's lock, and are quicker."""
    return ctypes.PyDLL(None)


def after_fork(in_child: Callable[[], object]) -> None:
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=in_child)
