from pyspark.ml.linalg import *  # noqa: F403
