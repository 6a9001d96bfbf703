"""All of :mod:`pyspark.ml.clustering`."""

from pyspark.ml import clustering as _sparks
from pyspark.ml.clustering import *

from busbar.ml import _mirror
from busbar.ml._wrapper import OnBusbar

__all__ = ["KMeans"]
__all__ += [name for name in _mirror.public_names(_sparks) if name not in __all__]
__getattr__ = _mirror.rest_of(_sparks)


class KMeans(OnBusbar, _sparks.KMeans):  # type: ignore[no-redef]
    """:class:`pyspark.ml.clustering.KMeans`, trained in one stage."""
