"""Regression."""

from pyspark.ml import regression

from busbar.ml._wrapper import OnBusbar

__all__ = ["LinearRegression"]


class LinearRegression(OnBusbar, regression.LinearRegression):
    """:class:`pyspark.ml.regression.LinearRegression`, trained in one barrier stage."""
