"""Features."""

from pyspark.ml import feature

from busbar.ml._wrapper import OnBusbar

__all__ = ["PCA"]


class PCA(OnBusbar, feature.PCA):
    """:class:`pyspark.ml.feature.PCA`, trained in one barrier stage."""
