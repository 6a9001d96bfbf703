"""All of :mod:`pyspark.ml.clustering`, with Busbar's estimators in place of MLlib's."""

from pyspark.ml import clustering as _pyspark
from pyspark.ml.clustering import *

from busbar.ml import _mirror
from busbar.ml._wrapper import OnBusbar

__all__ = ["KMeans"]
__all__ += [name for name in _mirror.public_names(_pyspark) if name not in __all__]
__getattr__ = _mirror.forward_to(_pyspark)


class KMeans(OnBusbar, _pyspark.KMeans):  # type: ignore[no-redef]
    """:class:`pyspark.ml.clustering.KMeans`, trained in one stage."""
