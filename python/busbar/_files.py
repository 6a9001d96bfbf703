"""Finds the jar and the launcher that the package carries, and the UCX of its environment."""

from __future__ import annotations

import os
import sys
from pathlib import Path

HOME = Path(__file__).resolve().parent / "_home"
LAUNCHER = HOME / "bin" / "busbar"


def jar() -> Path | None:
    """Returns Busbar's jar: the wheel's, or the one that this package was imported from."""
    archive = HOME.parent.parent
    if archive.suffix == ".jar":
        return archive
    return next(HOME.glob("busbar-[0-9]*.jar"), None)


def require_jar() -> Path:
    found = jar()
    if found is None:
        raise RuntimeError(
            f"The busbar package in {HOME.parent} has no jar. Install it with pip, or pass the jar "
            "to spark-submit with --jars."
        )
    return found


def ucx() -> str | None:
    """Returns the prefix of the conda environment, if it has UCX."""
    prefixes = (os.environ.get("CONDA_PREFIX"), sys.prefix)
    return next((p for p in prefixes if p and Path(p, "lib/libucp.so.0").exists()), None)
