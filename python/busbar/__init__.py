"""Busbar for PySpark: :func:`configure`, and the modules ``collectives``, ``ml`` and ``torch``."""

import importlib
from typing import TYPE_CHECKING, Any

from busbar._configure import configure

if TYPE_CHECKING:
    from busbar import collectives as collectives
    from busbar import ml as ml
    from busbar import torch as torch

__version__ = "0.1.0"
__all__ = ["__version__", "configure"]


def __getattr__(name: str) -> Any:
    if name in ("collectives", "ml", "torch"):
        return importlib.import_module(f"busbar.{name}")
    raise AttributeError(f"module 'busbar' has no attribute {name!r}")
