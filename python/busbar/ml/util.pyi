from pyspark.ml.util import *  # noqa: F403
