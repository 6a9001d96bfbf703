"""MLlib's estimators, trained by Busbar: import from ``busbar.ml`` in place of ``pyspark.ml``."""

import io
import sys

import busbar
from busbar.ml import classification, clustering, feature, regression

__all__ = ["classification", "clustering", "feature", "regression"]

# PySpark imports the wrapper of a saved stage by the name of its Java class, and a stage that Java
# or Scala has saved is in the package io.busbar.
for _name in __all__:
    sys.modules[f"io.busbar.ml.{_name}"] = sys.modules[f"busbar.ml.{_name}"]
vars(io)["busbar"] = busbar
