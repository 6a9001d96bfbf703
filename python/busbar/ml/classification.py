"""All of :mod:`pyspark.ml.classification`."""

from pyspark.ml import classification as _sparks
from pyspark.ml.classification import *

from busbar.ml import _mirror
from busbar.ml._wrapper import OnBusbar

__all__ = [
    "DecisionTreeClassifier",
    "GBTClassifier",
    "LinearSVC",
    "LogisticRegression",
    "RandomForestClassifier",
]
__all__ += [name for name in _mirror.public_names(_sparks) if name not in __all__]
__getattr__ = _mirror.rest_of(_sparks)


class LogisticRegression(OnBusbar, _sparks.LogisticRegression):  # type: ignore[no-redef]
    """:class:`pyspark.ml.classification.LogisticRegression`, trained in one stage."""


class LinearSVC(OnBusbar, _sparks.LinearSVC):  # type: ignore[no-redef]
    """:class:`pyspark.ml.classification.LinearSVC`, trained in one stage."""


class DecisionTreeClassifier(OnBusbar, _sparks.DecisionTreeClassifier):  # type: ignore[no-redef]
    """:class:`pyspark.ml.classification.DecisionTreeClassifier`, trained in one stage."""


class RandomForestClassifier(OnBusbar, _sparks.RandomForestClassifier):  # type: ignore[no-redef]
    """:class:`pyspark.ml.classification.RandomForestClassifier`, trained in one stage."""


class GBTClassifier(OnBusbar, _sparks.GBTClassifier):  # type: ignore[no-redef]
    """:class:`pyspark.ml.classification.GBTClassifier`, trained in one stage."""
