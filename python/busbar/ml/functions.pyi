from pyspark.ml.functions import *  # noqa: F403
