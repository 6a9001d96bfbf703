"""Classifiers."""

from pyspark.ml import classification

from busbar.ml._wrapper import OnBusbar

__all__ = ["LinearSVC", "LogisticRegression"]


class LogisticRegression(OnBusbar, classification.LogisticRegression):
    """:class:`pyspark.ml.classification.LogisticRegression`, trained in one barrier stage."""


class LinearSVC(OnBusbar, classification.LinearSVC):
    """:class:`pyspark.ml.classification.LinearSVC`, trained in one barrier stage."""
