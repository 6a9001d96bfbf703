"""Clustering."""

from pyspark.ml import clustering

from busbar.ml._wrapper import OnBusbar

__all__ = ["KMeans"]


class KMeans(OnBusbar, clustering.KMeans):
    """:class:`pyspark.ml.clustering.KMeans`, trained in one barrier stage."""
