"""All of :mod:`pyspark.ml.regression`."""

from pyspark.ml import regression as _sparks
from pyspark.ml.regression import *

from busbar.ml import _mirror
from busbar.ml._wrapper import OnBusbar

__all__ = ["DecisionTreeRegressor", "GBTRegressor", "LinearRegression", "RandomForestRegressor"]
__all__ += [name for name in _mirror.public_names(_sparks) if name not in __all__]
__getattr__ = _mirror.rest_of(_sparks)


class LinearRegression(OnBusbar, _sparks.LinearRegression):  # type: ignore[no-redef]
    """:class:`pyspark.ml.regression.LinearRegression`, trained in one stage."""


class DecisionTreeRegressor(OnBusbar, _sparks.DecisionTreeRegressor):  # type: ignore[no-redef]
    """:class:`pyspark.ml.regression.DecisionTreeRegressor`, trained in one stage."""


class RandomForestRegressor(OnBusbar, _sparks.RandomForestRegressor):  # type: ignore[no-redef]
    """:class:`pyspark.ml.regression.RandomForestRegressor`, trained in one stage."""


class GBTRegressor(OnBusbar, _sparks.GBTRegressor):  # type: ignore[no-redef]
    """:class:`pyspark.ml.regression.GBTRegressor`, trained in one stage."""
