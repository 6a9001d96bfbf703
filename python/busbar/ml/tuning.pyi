from pyspark.ml.tuning import *
