from pyspark.ml.fpm import *  # noqa: F403
