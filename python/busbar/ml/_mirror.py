"""Gives ``busbar.ml`` whatever else the installed ``pyspark.ml`` has."""

from __future__ import annotations

import importlib
import importlib.util
from collections.abc import Sequence
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, Callable

from pyspark.ml.torch import distributor

from busbar._distributor import TorchDistributor

_OWN = {"classification", "clustering", "feature", "recommendation", "regression"}
_OWN |= {"_install", "_mirror", "_wrapper"}


def rest_of(sparks: ModuleType) -> Callable[[str], Any]:
    """Returns a module's ``__getattr__``, which finds what it lacks in one of PySpark's."""

    def find(name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        found = getattr(sparks, name)
        if isinstance(found, ModuleType) and found.__name__ == f"{sparks.__name__}.{name}":
            return importlib.import_module(found.__name__.replace("pyspark", "busbar", 1))
        return TorchDistributor if found is distributor.TorchDistributor else found

    return find


def public_names(sparks: ModuleType) -> list[str]:
    return list(getattr(sparks, "__all__", [name for name in vars(sparks) if name[0] != "_"]))


class Finder(MetaPathFinder, Loader):
    """Makes each module of ``busbar.ml`` that has no file."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not name.startswith("busbar.ml.") or name.split(".")[2] in _OWN:
            return None
        sparks = importlib.util.find_spec(_sparks(name))
        if sparks is None:
            return None
        return ModuleSpec(name, self, is_package=sparks.submodule_search_locations is not None)

    def exec_module(self, module: ModuleType) -> None:
        sparks = importlib.import_module(_sparks(module.__name__))
        names = public_names(sparks)
        vars(module).update(
            __doc__=sparks.__doc__,
            __all__=names,
            __getattr__=rest_of(sparks),
            __dir__=lambda: names,
        )


def _sparks(name: str) -> str:
    return name.replace("busbar", "pyspark", 1)
