"""All of :mod:`pyspark.ml.regression`, with Busbar's estimators in place of MLlib's."""

from pyspark.ml import regression as _pyspark
from pyspark.ml.regression import *

from busbar.ml import _mirror
from busbar.ml._wrapper import OnBusbar

__all__ = ["DecisionTreeRegressor", "GBTRegressor", "LinearRegression", "RandomForestRegressor"]
__all__ += [name for name in _mirror.public_names(_pyspark) if name not in __all__]
__getattr__ = _mirror.forward_to(_pyspark)


class LinearRegression(OnBusbar, _pyspark.LinearRegression):  # type: ignore[no-redef]
    """:class:`pyspark.ml.regression.LinearRegression`, trained in one stage."""


class DecisionTreeRegressor(OnBusbar, _pyspark.DecisionTreeRegressor):  # type: ignore[no-redef]
    """:class:`pyspark.ml.regression.DecisionTreeRegressor`, trained in one stage."""


class RandomForestRegressor(OnBusbar, _pyspark.RandomForestRegressor):  # type: ignore[no-redef]
    """:class:`pyspark.ml.regression.RandomForestRegressor`, trained in one stage."""


class GBTRegressor(OnBusbar, _pyspark.GBTRegressor):  # type: ignore[no-redef]
    """:class:`pyspark.ml.regression.GBTRegressor`, trained in one stage."""
