"""All of :mod:`pyspark.ml.classification`, with Busbar's estimators in place of MLlib's."""

from pyspark.ml import classification as _pyspark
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
__all__ += [name for name in _mirror.public_names(_pyspark) if name not in __all__]
__getattr__ = _mirror.forward_to(_pyspark)


class LogisticRegression(OnBusbar, _pyspark.LogisticRegression):  # type: ignore[no-redef]
    """:class:`pyspark.ml.classification.LogisticRegression`, trained in one stage."""


class LinearSVC(OnBusbar, _pyspark.LinearSVC):  # type: ignore[no-redef]
    """:class:`pyspark.ml.classification.LinearSVC`, trained in one stage."""


class DecisionTreeClassifier(OnBusbar, _pyspark.DecisionTreeClassifier):  # type: ignore[no-redef]
    """:class:`pyspark.ml.classification.DecisionTreeClassifier`, trained in one stage."""


class RandomForestClassifier(OnBusbar, _pyspark.RandomForestClassifier):  # type: ignore[no-redef]
    """:class:`pyspark.ml.classification.RandomForestClassifier`, trained in one stage."""


class GBTClassifier(OnBusbar, _pyspark.GBTClassifier):  # type: ignore[no-redef]
    """:class:`pyspark.ml.classification.GBTClassifier`, trained in one stage."""
