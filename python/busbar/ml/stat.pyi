from pyspark.ml.stat import *  # noqa: F403
