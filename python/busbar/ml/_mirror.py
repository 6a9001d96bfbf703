"""Re-exports from ``busbar.ml`` everything in ``pyspark.ml`` that Busbar does not replace."""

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


def forward_to(original: ModuleType) -> Callable[[str], Any]:
    """Returns a module ``__getattr__`` that looks up missing names in a PySpark module."""

    def find(name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        found = getattr(original, name)
        if isinstance(found, ModuleType) and found.__name__ == f"{original.__name__}.{name}":
            return importlib.import_module(found.__name__.replace("pyspark", "busbar", 1))
        return TorchDistributor if found is distributor.TorchDistributor else found

    return find


def public_names(original: ModuleType) -> list[str]:
    return list(getattr(original, "__all__", [name for name in vars(original) if name[0] != "_"]))


class Finder(MetaPathFinder, Loader):
    """Creates the ``busbar.ml`` modules that have no file, as mirrors of PySpark's."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not name.startswith("busbar.ml.") or name.split(".")[2] in _OWN:
            return None
        original = importlib.util.find_spec(_pyspark_name(name))
        if original is None:
            return None
        return ModuleSpec(name, self, is_package=original.submodule_search_locations is not None)

    def exec_module(self, module: ModuleType) -> None:
        original = importlib.import_module(_pyspark_name(module.__name__))
        names = public_names(original)
        vars(module).update(
            __doc__=original.__doc__,
            __all__=names,
            __getattr__=forward_to(original),
            __dir__=lambda: names,
        )


def _pyspark_name(name: str) -> str:
    return name.replace("busbar", "pyspark", 1)
