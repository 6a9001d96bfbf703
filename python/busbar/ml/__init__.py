"""All of ``pyspark.ml``, with estimators that Busbar trains. Import from here in its place."""

import io
import sys
from typing import TYPE_CHECKING

import pyspark.ml

import busbar
from busbar._distributor import TorchDistributor
from busbar.ml import _mirror, classification, clustering, feature, recommendation, regression
from busbar.ml._install import install, uninstall

if TYPE_CHECKING:
    from pyspark.ml.base import *
    from pyspark.ml.pipeline import *

__all__ = ["TorchDistributor", "install", "uninstall"]
__all__ += ["classification", "clustering", "feature", "recommendation", "regression"]
__all__ += [name for name in pyspark.ml.__all__ if name not in __all__]
__getattr__ = _mirror.forward_to(pyspark.ml)
sys.meta_path.insert(0, _mirror.Finder())

# PySpark imports the wrapper of a saved stage by the name of its Java class, and a stage that Java
# or Scala has saved is in the package io.busbar.
for _module in (classification, clustering, feature, recommendation, regression):
    sys.modules[f"io.{_module.__name__}"] = _module
vars(io)["busbar"] = busbar
